"""The search for rows of one column, whose time grows with the logarithm of k."""

import numpy as np

from ...kernels.dense.counts import N_COUNTS, Moves
from ...kernels.dense.line import LINE_ROWS, search_line
from ..checks import LARGEST_VALUE
from ..store import UNKEPT, Store
from .encoded import Matrix
from .searches import Report, check_if_wild, in_whole_vectors, report_of


class LineSearch:
    algorithm = "lloyd"

    def __init__(self, matrix: Matrix, centers: np.ndarray, store: Store = UNKEPT) -> None:
        self.labels = store.array("labels", (in_whole_vectors(matrix.n_rows),), np.int32, 0)
        self.row_cost = matrix.row_cost + len(centers).bit_length() / 2
        self._matrix, self._centers = matrix, centers
        self.follow(np.zeros(0))

    def follow(self, shifts: np.ndarray) -> None:
        self._points, owners = np.unique(self._centers[:, 0], return_index=True)
        self._owners = owners.astype(np.int32)

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        counts = np.zeros(N_COUNTS, np.int64)
        search_line(
            self._matrix.source, self._points, self._owners, LARGEST_VALUE, self.labels, moves,
            np.empty((LINE_ROWS, 1)), np.empty(LINE_ROWS, np.int64), counts, start, stop,
        )  # fmt: skip
        check_if_wild(self._matrix, counts, start, stop)
        return [report_of(counts, start)]
