"""Which cluster each dense row in memory belongs to, and the sums that follow from that."""

from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ...kernels.arrays import BLOCK
from ...kernels.dense.counts import Moves
from ...kernels.dense.sums import N_TALLIES
from ..interface import Census, Far, Work
from ..store import UNKEPT, Store
from ..weights import farthest_of, sizes_of
from .choice import choose_search
from .measures import own_inertia
from .panels import PackedCenters
from .partition import Members
from .searches import NO_MOVES, Report, Search
from .totals import add_rows

if TYPE_CHECKING:
    from .rows import DenseRows


def _joined(listed: np.ndarray, reports: list[Report]) -> np.ndarray:
    pieces = [listed[report.moves] for report in reports]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


class DenseMembers(Members):
    def __init__(
        self,
        rows: "DenseRows",
        packed: PackedCenters,
        algorithm: str,
        bounds_limit: int | None,
        store: Store = UNKEPT,
    ) -> None:
        self.rows, self.n_clusters = rows, len(packed.centers)
        self._matrix, self._centers = rows.matrix, packed.centers
        self._search: Search = choose_search(rows.matrix, packed, algorithm, bounds_limit, store)
        self._labels, self._effort = self._search.labels, 1.0

    @cached_property
    def _moves(self) -> Moves:
        return Moves(np.empty(self.rows.n_rows, np.int64), np.empty(self.rows.n_rows, np.int32))

    def label(self, shifts: np.ndarray | None, moves: Moves = NO_MOVES) -> list[Report]:
        if shifts is not None:
            self._search.follow(shifts)
        task, cost = partial(self._search.run, moves), self._search.row_cost * self._effort
        reports = list(chain(*self._matrix.workers.run(task, self._matrix.n_rows, cost, BLOCK)))
        if self._search.algorithm != "lloyd":  # Bounds will save about as much in the next pass.
            n_scored = sum([report.n_scored for report in reports])
            self._effort = min(0.1 + n_scored / (self._matrix.n_rows * self.n_clusters), 1)
        return reports

    def assign(self, shifts: np.ndarray | None, totals: np.ndarray) -> Work:
        if shifts is None:
            reports, n_moved = self.label(None), self.rows.n_rows
            add_rows(self.rows, totals, self._labels)
        else:
            reports = self.label(shifts, self._moves)
            rows, old_labels = (_joined(listed, reports) for listed in self._moves)
            n_moved = len(rows)
            add_rows(self.rows, totals, self._labels, rows, old_labels)
        n_read = max(sum(report.n_read for report in reports), n_moved)
        return Work(
            self._search.algorithm,
            n_moved,
            sum(report.n_scored for report in reports),
            0 if shifts is not None and self._matrix.reads_codes else n_read,
        )

    def sums(self, wanted: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        labels = self._labels[: self.rows.n_rows].copy()
        labels[rows] = clusters
        totals = np.zeros((self.n_clusters, self.rows.width + N_TALLIES))
        add_rows(self.rows, totals, labels, np.flatnonzero(wanted[np.maximum(labels, 0)]))
        return totals[wanted]

    def inertia(self, squares: np.ndarray | None = None) -> float:
        weights = self.rows.kernel_weights
        inertia = own_inertia(self._matrix, self._centers, self._labels, weights, squares)
        return inertia + self.rows.summary.zero_weight

    def farthest(self, count: int, noise: np.ndarray) -> Far:
        squares, labels = np.empty(self.rows.n_rows), self._labels[: self.rows.n_rows]
        self.inertia(squares)
        squares[squares <= noise[np.maximum(labels, 0)]] = 0
        return farthest_of(squares, labels, self.rows.weights, count)

    def finish(self, shifts: np.ndarray) -> tuple[Any, Census]:
        n_scored = sum(report.n_scored for report in self.label(shifts))
        labels = self.final_labels()
        sizes = sizes_of(labels, self.n_clusters)
        return labels, Census(self.inertia(), sizes, sizes, n_scored)

    def final_labels(self) -> np.ndarray:
        self._labels[self._matrix.zero_rows] = 0
        return self._labels[: self.rows.n_rows]
