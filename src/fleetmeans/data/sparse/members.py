"""Which cluster each sparse row in memory belongs to, and which rows join and leave each sum."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...kernels.arrays import starts_of
from ...kernels.sparse.search import TIE
from ...kernels.sparse.sums import Changes
from ..interface import Census, Far, Lesson, Work
from ..store import UNKEPT, Store
from ..weights import MOST_CHURN, farthest_of, sizes_of, total_inertia
from .clusters import SparseCenters
from .matrix import SparseMatrix

if TYPE_CHECKING:
    from .rows import SparseRows


class SparseMembers:
    """The partition replaces `centers` as they move. `shifts` are since the last pass."""

    passes: Any = None

    def __init__(
        self, rows: "SparseRows", centers: SparseCenters, bounded: bool, store: Store = UNKEPT
    ) -> None:
        self.centers, self._rows, self._matrix, self._bounded = centers, rows, rows.matrix, bounded
        self._labels = store.array("labels", (rows.n_rows,), np.int32, -1)
        self._gaps = store.array("gaps", (rows.n_rows,), np.float64, 0)
        self._summed = np.full(rows.n_rows, -1, np.int32)  # the cluster whose sum holds each row
        self.churn = np.full(centers.count, np.inf)

    @cached_property
    def _scratches(self) -> Any:
        return self._matrix.scratches(self.centers.count)

    def label(self, shifts: np.ndarray | None) -> Work:
        """Sets `weights`, of each cluster. With no `shifts`, every row is searched."""
        if shifts is None:
            self._gaps[:] = 0
        else:
            next_most, most = np.sort(np.append(shifts, 0))[-2:]
            losses = (shifts + np.where(shifts == most, next_most, most)) * (1 + 1e-9)
            self._gaps -= losses.take(self._labels)
        rows = np.flatnonzero(self._gaps <= 0)
        labels, squares, runners_up = self._search(rows, measures=False)
        searched = slice(None) if len(rows) == len(self._gaps) else rows
        n_moved = int(np.count_nonzero(labels != self._labels[searched]))
        self._labels[searched] = labels
        self.weights = self._weights_of(self._labels)
        if self._bounded:
            self._gaps[searched] = np.sqrt(runners_up, runners_up) - np.sqrt(squares, squares)
        algorithm = "hamerly" if self._bounded else "lloyd"
        return Work(algorithm, n_moved, len(rows) * self.centers.count, len(self._gaps))

    def _search(self, rows: np.ndarray | None, measures: bool) -> Lesson:
        rows = np.arange(self._rows.n_rows) if rows is None else rows
        found = self.centers.table.search(self._matrix, rows, measures, self._scratches)
        np.maximum(found.labels, 0, out=found.labels)
        return found

    def _weights_of(self, labels: np.ndarray) -> np.ndarray:
        if self._rows.weights is None:
            return sizes_of(labels, self.centers.count).astype(np.float64)
        return np.bincount(labels, self._rows.weights, self.centers.count)

    def farthest(self, count: int) -> Far:
        squares = self._search(None, measures=True).squares
        squares[squares <= 2 * TIE * self._rows.squares] = 0
        return farthest_of(squares, self._labels, self._rows.weights, count)

    def inertia(self) -> float:
        squares = self._search(None, measures=True).squares
        return total_inertia(squares, self._rows.weights) + self._rows.zero_weight

    def finish(self, shifts: None = None) -> tuple[Any, Census]:
        """The census has no inertia: sums give that more quickly."""
        n_scored, sizes = self.label(shifts).n_scored, sizes_of(self._labels, self.centers.count)
        return self._labels, Census(0.0, sizes, self.weights, n_scored)

    def final_labels(self) -> np.ndarray:
        return self._labels

    def changes(self, rows: np.ndarray, clusters: np.ndarray) -> tuple[SparseMatrix, Changes]:
        """What the sums must take in, counting each of `rows` in the matching cluster."""
        members, count = self._labels.copy(), self.centers.count
        members[rows] = clusters
        totals, weights, old = self._weights_of(members), self._rows.all_weights, self._summed
        moved = np.flatnonzero((members != old) & (weights > 0))
        left = moved[old[moved] >= 0]
        wear = weights[left] * (1 + np.sqrt(self._rows.squares[left]) / self._rows.typical_length)
        self.churn += np.bincount(old[left], wear, count)
        afresh = self.churn > MOST_CHURN * totals
        self.churn[afresh], self._summed = 0, members
        left, joined = left[~afresh[old[left]]], moved[~afresh[members[moved]]]
        if afresh.any():
            joined = np.concatenate([joined, np.flatnonzero(afresh[members] & (weights > 0))])
        clusters = np.concatenate([members[joined], old[left]])
        order = clusters.astype(np.min_scalar_type(count)).argsort(kind="stable")
        return self._matrix, Changes(
            starts=starts_of(np.bincount(clusters, minlength=count)),
            rows=np.concatenate([joined, left])[order],
            weights=np.concatenate([weights[joined], -weights[left]])[order],
            afresh=afresh.astype(np.int32),
            totals=totals,
        )
