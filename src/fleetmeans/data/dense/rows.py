"""Dense rows prepared for fitting."""

import math

import numpy as np

from ...kernels.arrays import aligned
from ...kernels.dense.source import source_of
from ..checks import LARGEST_VALUE, as_dense, check_values, result_dtype
from ..weights import set_aside
from ..workers import Workers
from .choice import choose_search
from .encoded import NO_WEIGHTS, Matrix, take
from .frame import choose_frame, large_offsets, spread_sample
from .measures import nearest_centers
from .panels import PackedCenters
from .partition import DensePartition
from .seeds import DenseSeedDistances


class DenseRows:
    """Implements `Rows` over a matrix from `checks.as_matrix`, which it never changes."""

    def __init__(
        self, values: np.ndarray, weights: np.ndarray | None, spherical: bool, workers: Workers
    ) -> None:
        self.n_rows, self.width = values.shape
        self.values = values
        self.dtype, self.spherical = result_dtype(values.dtype), spherical
        sample = take(
            source_of(values, spherical),
            spread_sample(self.n_rows, 128 if self.n_rows > 10_000 else 32),
        )
        if not np.abs(sample).max() <= LARGEST_VALUE:
            check_values(values)
        frame, self.typical_length = choose_frame(sample, are_rows=True)
        self.offsets = large_offsets(sample)
        self.matrix = Matrix(values, spherical, frame, workers)
        self.weights, self.zero_weight = set_aside(self.matrix.zero_rows, weights, self.n_rows)
        self.kernel_weights = NO_WEIGHTS if self.weights is None else self.weights
        self.survey = self.matrix.survey(self.kernel_weights)
        total_weight = self.n_rows if self.weights is None else float(self.weights.sum())
        self.origin_moment = math.sqrt(total_weight * float(np.square(frame.origin).sum()))

    def take(self, rows: np.ndarray) -> np.ndarray:
        return take(self.matrix.source, rows)

    def subset(self, rows: np.ndarray, weights: np.ndarray) -> "DenseRows":
        return DenseRows(self.matrix.values[rows], weights, self.spherical, self.matrix.workers)

    def mean_variance(self) -> float:
        mean_offset = self.survey.offsets / self.n_rows
        variance = self.survey.squares / self.n_rows - float(np.square(mean_offset).sum())
        return max(variance, 0.0) / self.width

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, squares = nearest_centers(
            self.matrix, PackedCenters(np.array(as_dense(centers), np.float64)), 1
        )
        return labels[:, 0], squares[:, 0]

    def seed_distances(self, n_trials: int, chosen: bool) -> DenseSeedDistances:
        return DenseSeedDistances(self.matrix, self.kernel_weights, n_trials)

    def partition(
        self, centers: np.ndarray, algorithm: str, memory_limit: int | None
    ) -> DensePartition:
        own = aligned(centers.shape, np.float64)
        own[:] = as_dense(centers)
        return DensePartition(
            self, own, choose_search(self.matrix, PackedCenters(own), algorithm, memory_limit)
        )
