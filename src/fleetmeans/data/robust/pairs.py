"""Distances between rows that are in memory, a few candidates at a time. No table is kept."""

from typing import Any

import numpy as np

from ...kernels.arrays import aligned
from ...kernels.dense.encoding import FLOATS, Frame
from ...kernels.dense.panels import PANEL
from ...kernels.dense.tile import LIST_PADDING
from ...kernels.robust.swaps import RUN, BoundScratch, Service, add_changes, add_least_changes
from ..checks import is_sparse, with_dtype
from ..dense.encoded import NO_WEIGHTS, Matrix, take, words_in_row
from ..dense.frame import frame_sample, geometry_of
from ..dense.measures import all_distances, table_panels
from ..dense.panels import ALONE, PackedCenters
from ..queries import Query
from ..workers import Workers

_FLOAT64 = np.dtype(np.float64)


def distances_to(values: Any, points: Any, metric: str, workers: Workers) -> np.ndarray:
    """Float64, of shape (rows, points)."""
    return Query(with_dtype(points, _FLOAT64), metric, "distances")(values, workers.n_threads)[0]


def changes_of(distances: np.ndarray, service: Service, n_medoids: int) -> np.ndarray:
    """The change in loss for each medoid and each candidate that might take its place."""
    changes = aligned((n_medoids + 1, distances.shape[1]), np.float64, np.zeros)
    add_changes(distances, service, changes)
    return changes[:-1] + changes[-1]


class Pairs:
    """Checked rows under any metric. By cosine, none may be zero."""

    batch = 64  # how many candidates are worth measuring at once

    def __init__(self, values: Any, metric: str, workers: Workers) -> None:
        self.n_rows, self._values = values.shape[0], values
        self._metric, self._workers = metric, workers

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """From every row to these."""
        return distances_to(self._values, self._values[rows], self._metric, self._workers)

    def hopeful(self, rows: np.ndarray, service: Service, n_medoids: int) -> np.ndarray:
        """The candidates that might lower the loss, the likeliest first."""
        return rows

    def sharpen(self) -> None:
        """Called when `hopeful` has let too many through."""


class BoundedPairs(Pairs):
    """Dense Euclidean rows, where the 8-bit tile rules out most candidates."""

    batch = 16

    def __init__(self, values: np.ndarray, metric: str, workers: Workers) -> None:
        super().__init__(values, metric, workers)
        self._encode(geometry_of(values[frame_sample(len(values))], metric == "cosine").frame)

    def _encode(self, frame: Frame) -> None:
        self._matrix = Matrix(self._values, self._metric == "cosine", frame, self._workers)
        self._matrix.survey(NO_WEIGHTS, wants_codes=True)
        self._matrix.store_encoded(self._matrix.width)

    def sharpen(self) -> None:
        if (frame := self._matrix.encoding.frame).form != FLOATS:
            self._encode(frame._replace(form=FLOATS))

    def distances(self, rows: np.ndarray) -> np.ndarray:
        panels = table_panels(take(self._matrix.source, rows))
        return all_distances(self._matrix, panels, len(rows), _FLOAT64)

    def hopeful(self, rows: np.ndarray, service: Service, n_medoids: int) -> np.ndarray:
        if len(rows) == 0:
            return rows
        matrix, least = self._matrix, np.empty(len(rows))
        frame, sketch = matrix.encoding.frame, matrix.encoding.sketch(0)

        def task(_: int, start: int, stop: int) -> None:
            panels = PackedCenters(take(matrix.source, rows[start:stop])).panels(frame, ALONE)
            scratch = BoundScratch(
                np.arange(RUN + LIST_PADDING, dtype=np.uint32),
                aligned((RUN, PANEL), np.float32),
                np.empty(RUN, np.float32),
            )
            for panel, first in enumerate(range(start, stop, PANEL)):
                changes = aligned((n_medoids + 1, PANEL), np.float64, np.zeros)
                add_least_changes(frame, sketch, panels, panel, service, changes, scratch)
                best = changes[:-1].min(axis=0) + changes[-1]
                least[first : first + PANEL] = best[: stop - first]

        self._workers.run(task, len(rows), self.n_rows * (0.2 + words_in_row(frame) / 120), PANEL)
        return rows[least.argsort(kind="stable")[: np.count_nonzero(least < 0)]]


def pairs_of(values: Any, metric: str, workers: Workers) -> Pairs:
    kind = Pairs if is_sparse(values) or metric == "manhattan" else BoundedPairs
    return kind(values, metric, workers)
