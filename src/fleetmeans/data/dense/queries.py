"""Questions about dense rows that a fitted model answers: labels, neighbours and distances."""

import numpy as np

from ...kernels.arrays import aligned
from ...kernels.dense.direct import rank_directly
from ...kernels.dense.source import source_of
from ..checks import LARGEST_VALUE, check_values, result_dtype, unit_centers
from ..workers import Workers
from .encoded import Matrix, take, zero_rows_of
from .frame import choose_frame, spread_sample
from .measures import all_distances, nearest_centers, nearest_labels

_CENTERS = "cluster_centers_"


class DenseQueries:
    """Both matrices come from `checks.as_matrix` and have one width."""

    def __init__(
        self, values: np.ndarray, centers: np.ndarray, spherical: bool, workers: Workers
    ) -> None:
        self._values, self._spherical, self._workers = values, spherical, workers
        self._centers = unit_centers(centers, _CENTERS) if spherical else centers
        # Measured on Zen 5: packing the centres costs as much as a dozen rows, after a fixed start.
        self._few = (len(values) - 12) * len(centers) * (values.shape[1] + 24) < 1_000_000

    def labels(self) -> np.ndarray:
        if self._few:
            return self.nearest(1)[0][:, 0]
        return nearest_labels(*self._prepared())

    def nearest(self, top: int) -> tuple[np.ndarray, np.ndarray]:
        labels, squares = (
            self._directly(top) if self._few else nearest_centers(*self._prepared(), top)
        )
        if self._spherical:
            zero_rows = zero_rows_of(self._values)
            labels[zero_rows], squares[zero_rows] = np.arange(top), 1
        return labels, squares

    def distances(self) -> np.ndarray:
        self._check()
        dtype = result_dtype(np.result_type(result_dtype(self._values.dtype), self._centers.dtype))
        source = source_of(self._values, self._spherical)
        distances = all_distances(source, self._centers, dtype, self._workers)
        if self._spherical:
            distances[zero_rows_of(self._values)] = 1
        return distances

    def _check(self) -> None:
        check_values(self._values)
        check_values(self._centers, _CENTERS)

    def _directly(self, top: int) -> tuple[np.ndarray, np.ndarray]:
        shape = len(self._values), top
        labels, squares = np.empty(shape, np.int32), np.empty(shape)
        rows, centers = source_of(self._values, self._spherical), source_of(self._centers)
        if (
            not rank_directly(rows, centers, labels, squares, np.empty((2, rows.width)))
            < LARGEST_VALUE
        ):
            self._check()
        return labels, squares

    def _prepared(self) -> tuple[Matrix, np.ndarray]:
        check_values(self._centers, _CENTERS)
        centers = aligned(self._centers.shape, np.float64)
        centers[:] = self._centers
        sample = take(
            source_of(self._values, self._spherical), spread_sample(len(self._values), 16)
        )
        frame, _ = choose_frame(centers[spread_sample(len(centers), 32)], sample)
        return Matrix(self._values, self._spherical, frame, self._workers), centers
