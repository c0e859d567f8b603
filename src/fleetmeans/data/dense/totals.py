"""The clusters' sums of rows, added in an order that the number of threads does not change."""

import numpy as np

from ...kernels.dense.sums import CHURN, COUNT, N_TALLIES, WEIGHT, move_rows
from ..weights import MOST_CHURN
from ..workers import Workers
from .encoded import Matrix

_ALL_ROWS, _NO_LABELS = np.empty(0, np.int64), np.empty(0, np.int32)


class Totals:
    def __init__(
        self,
        matrix: Matrix,
        weights: np.ndarray,
        offsets: np.ndarray,
        typical_length: float,
        n_clusters: int,
    ) -> None:
        self._matrix, self._weights, self._typical_length = matrix, weights, typical_length
        self._offsets = offsets if offsets.any() else offsets[:0]
        self.table = np.zeros((n_clusters, matrix.width + N_TALLIES))
        self.counts = self.table[:, matrix.width + COUNT]
        self.weights = self.table[:, matrix.width + WEIGHT]
        self._churn = self.table[:, matrix.width + CHURN]

    def add_all(self, labels: np.ndarray) -> None:
        self._apply(labels, _ALL_ROWS, _NO_LABELS, self._matrix.n_rows)

    def move(self, labels: np.ndarray, rows: np.ndarray, old_labels: np.ndarray) -> None:
        """Take in that `rows` have left `old_labels` for their `labels`."""
        if len(rows) == 0:
            return
        self._apply(labels, rows, old_labels, len(rows))
        worn = self._churn > MOST_CHURN * self.weights
        if worn.any():
            self.table[worn] = 0
            members = np.flatnonzero(worn[labels[: self._matrix.n_rows]])
            self._apply(labels, members, _NO_LABELS, len(members))

    def _apply(self, labels: np.ndarray, rows: np.ndarray, old: np.ndarray, count: int) -> None:
        """Share out the moves where each share dwarfs a table of sums, and else the clusters."""
        matrix, n_clusters = self._matrix, len(self.table)
        n_parts = min(max(count // (4096 + 128 * n_clusters), 1), 64)
        tables = [self.table, *np.zeros((n_parts - 1, *self.table.shape))]
        cost = 2 * matrix.row_cost * count
        n_ranges = _cluster_ranges(matrix.workers, cost, n_parts, n_clusters)

        def task(worker: int, start: int, stop: int) -> None:
            for part, share in (divmod(piece, n_ranges) for piece in range(start, stop)):
                move_rows(
                    matrix.source, self._weights, labels, rows, old, matrix.origin, self._offsets,
                    self._typical_length, tables[part], matrix.vectors[worker],
                    count * part // n_parts, count * (part + 1) // n_parts,
                    n_clusters * share // n_ranges, n_clusters * (share + 1) // n_ranges,
                )  # fmt: skip

        n_pieces = n_parts * n_ranges
        matrix.workers.run(task, n_pieces, cost / n_pieces)
        for table in tables[1:]:
            self.table += table


def _cluster_ranges(workers: Workers, cost: float, n_parts: int, n_clusters: int) -> int:
    if not workers.worth_sharing(cost) or n_parts >= 2 * workers.n_threads:
        return 1
    return min(workers.n_threads, n_clusters)
