"""Elkan's search."""

import numpy as np

from ...kernels.dense.counts import (
    N_COUNTS,
    Moves,
)
from ...kernels.dense.elkan import search_elkan
from ...kernels.dense.tile import LANES
from ..store import Store
from .encoded import Matrix
from .searches import (
    Report,
    drifts_of,
    in_whole_vectors,
    report_of,
)


class ElkanSearch:
    """A bound for each row and centre, and float64 distances one at a time."""

    algorithm = "elkan"

    def __init__(self, matrix: Matrix, centers: np.ndarray, store: Store) -> None:
        self.labels = store.array("labels", (in_whole_vectors(matrix.n_rows),), np.int32, 0)
        self.row_cost = len(centers) * matrix.row_cost
        self._matrix, self._centers = matrix, centers
        self._drifts = np.zeros(in_whole_vectors(len(centers)), np.float32)
        self._upper = store.array("upper", (matrix.n_rows,), np.float32, np.inf)
        self._lower = store.array("lower", (matrix.n_rows, len(self._drifts)), np.float32, 0)

    def follow(self, shifts: np.ndarray) -> None:
        self._drifts[: len(shifts)] = drifts_of(shifts, self._matrix.unit)

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        matrix, listed = self._matrix, np.empty(len(self._drifts) + LANES, np.uint32)
        counts = np.zeros(N_COUNTS, np.int64)
        search_elkan(
            matrix.source, matrix.unit, self._centers, self._drifts, self.labels,
            self._upper, self._lower, moves, matrix.vectors[worker], listed, counts, start, stop,
        )  # fmt: skip
        return [report_of(counts, start)]
