"""One run of Lloyd's algorithm on sparse rows. Centres are sparse too."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from ...kernels.sparse.search import TIE
from ...kernels.sparse.source import sparse_source
from ...kernels.sparse.sums import Changes, Clusters, update_clusters
from ..checks import with_dtype
from ..interface import Lesson
from ..weights import MOST_CHURN, farthest_of, total_inertia
from ..workers import PerWorker
from .matrix import as_csr, zeros_by_term
from .table import TermTable

if TYPE_CHECKING:
    from .rows import SparseRows

# Sums for inertia that cancel to less than this share of their terms are measured instead.
_LEAST_INERTIA, _LEAST_FINAL_INERTIA = 1e-7, 1e-2


def _new_clusters(starts: np.ndarray, room: int) -> Clusters:
    terms, counts = np.empty(room, np.int32), np.empty(room, np.int32)
    return Clusters(starts, starts.copy(), terms, np.empty(room), counts, np.empty(room))


class SparsePartition:
    def __init__(self, rows: "SparseRows", centers: Any, bounded: bool) -> None:
        self.algorithm, self.n_scored = "hamerly" if bounded else "lloyd", 0
        self._rows, self._matrix, self._bounded = rows, rows.matrix, bounded
        first, self._n_clusters = (
            with_dtype(as_csr(centers), np.dtype(np.float64)),
            centers.shape[0],
        )
        starts = first.indptr.astype(np.int64)
        self._clusters = _new_clusters(starts[:-1], 0)._replace(
            stops=starts[1:], terms=first.indices.astype(np.int32), means=first.data
        )
        self._table: TermTable | None = TermTable.of(first)
        self._scratches = self._matrix.scratches(self._n_clusters)
        width = rows.width
        self._tallies = PerWorker(lambda: zeros_by_term(2 * width, np.float64).reshape(-1, 2))
        self._labels = np.full(rows.n_rows, -1, np.int32)
        self._summed = self._labels.copy()  # the cluster whose sum holds each row
        self._gaps = np.zeros(rows.n_rows)
        self._churn = np.full(self._n_clusters, np.inf)
        self._lengths = np.diff(self._matrix.values.indptr)

    def assign(self) -> int:
        rows = np.flatnonzero(self._gaps <= 0)
        labels, squares, runners_up = self._search(rows, measures=False)
        self.n_scored += len(rows) * self._n_clusters
        searched = slice(None) if len(rows) == len(self._gaps) else rows
        n_moved = np.count_nonzero(labels != self._labels[searched])
        self._labels[searched] = labels
        self._totals = self._weights_of(self._labels)
        if self._bounded:
            self._gaps[searched] = np.sqrt(runners_up, runners_up) - np.sqrt(squares, squares)
        return int(n_moved)

    def _search(self, rows: np.ndarray | None, measures: bool) -> Lesson:
        rows = np.arange(self._rows.n_rows) if rows is None else rows
        self._table = self._table or self._new_table()
        found = self._table.search(self._matrix, rows, measures, self._scratches)
        np.maximum(found.labels, 0, out=found.labels)
        return found

    def _weights_of(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, self._rows.weights, self._n_clusters).astype(np.float64)

    def empty_clusters(self) -> np.ndarray:
        return np.flatnonzero(self._totals == 0)

    def farthest_rows(self, count: int) -> np.ndarray:
        squares = self._search(None, measures=True).squares
        squares[squares <= 2 * TIE * self._rows.squares] = 0
        return farthest_of(squares, self._rows.weights, count)

    def stay(self) -> float:
        squares = self._search(None, measures=True).squares
        return total_inertia(squares, self._rows.weights) + self._rows.zero_weight

    def update(self, rows: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
        members = self._labels.copy()
        members[rows] = clusters
        totals = self._weights_of(members) if len(rows) else self._totals
        shifts, explained = self._update_clusters(self._changes(members, totals))
        inertia = self.stay() if len(rows) else self._inertia_from(explained, _LEAST_INERTIA)
        self._table = None
        *_, next_most, most = 0, *np.sort(shifts)[-2:]
        self._gaps -= ((shifts + np.where(shifts == most, next_most, most)) * (1 + 1e-9))[
            self._labels
        ]
        return inertia, float(np.square(shifts).sum())

    def _inertia_from(self, explained: np.ndarray, least_share: float) -> float:
        inertia = self._rows.weighted_squares - float(explained.sum())
        if inertia < least_share * self._rows.weighted_squares:
            return self.stay()
        return inertia + self._rows.zero_weight

    def _changes(self, members: np.ndarray, totals: np.ndarray) -> Changes:
        weights, old = self._rows.all_weights, self._summed
        moved = np.flatnonzero((members != old) & (weights > 0))
        left = moved[old[moved] >= 0]
        wear = weights[left] * (1 + np.sqrt(self._rows.squares[left]) / self._rows.typical_length)
        self._churn += np.bincount(old[left], wear, self._n_clusters)
        afresh = self._churn > MOST_CHURN * totals
        self._churn[afresh], self._summed = 0, members
        left, joined = left[~afresh[old[left]]], moved[~afresh[members[moved]]]
        if afresh.any():
            joined = np.concatenate([joined, np.flatnonzero(afresh[members] & (weights > 0))])
        clusters = np.concatenate([members[joined], old[left]])
        order = clusters.astype(np.min_scalar_type(self._n_clusters)).argsort(kind="stable")
        return Changes(
            starts=np.r_[0, np.bincount(clusters, minlength=self._n_clusters).cumsum()],
            rows=np.concatenate([joined, left])[order],
            weights=np.concatenate([weights[joined], -weights[left]])[order],
            afresh=afresh.astype(np.int32),
            totals=totals,
        )

    def _update_clusters(self, changes: Changes) -> tuple[np.ndarray, np.ndarray]:
        old, matrix = self._clusters, self._matrix
        n_read = np.diff(np.r_[0, self._lengths[changes.rows].cumsum()][changes.starts])
        rooms = np.minimum(old.stops - old.starts + n_read, matrix.width) + 1
        new = _new_clusters(rooms.cumsum() - rooms, int(rooms.sum()))
        shifts, explained = np.empty((2, self._n_clusters))

        def task(worker: int, start: int, stop: int) -> None:
            update_clusters(
                matrix.source, old, changes, new, shifts, explained, self._tallies[worker],
                self._scratches[worker].row, start, stop,
            )  # fmt: skip

        cost = (3 * n_read.sum() + 8 * rooms.sum()) / self._n_clusters + 50
        matrix.workers.run(task, self._n_clusters, cost)
        self._clusters, self._churn[shifts < 0] = new, np.inf
        return np.maximum(shifts, 0), explained

    def _new_table(self) -> TermTable:
        clusters, width = self._clusters, self._rows.width
        lengths = clusters.stops - clusters.starts
        edges = np.stack(
            [clusters.starts, clusters.stops], axis=1
        ).ravel()  # Odd rows are the gaps.
        source = sparse_source(edges, clusters.terms, clusters.means, width, False)
        return TermTable(source._replace(may_repeat=False), 2, lengths)

    def finish(self) -> tuple[Any, np.ndarray, float]:
        clusters, dtype = self._clusters, self._rows.dtype
        runs = list(map(slice, clusters.starts, clusters.stops))
        for run in runs:
            clusters.means[run] = clusters.means[run].astype(dtype)
        terms, means = (
            np.concatenate([part[run] for run in runs]) for part in (clusters.terms, clusters.means)
        )
        starts = np.r_[0, (clusters.stops - clusters.starts).cumsum()]
        centers = csr_array((means.astype(dtype), terms, starts), (len(runs), self._rows.width))
        self._table, self._gaps[:] = None, 0
        self.assign()
        explained = self._update_clusters(self._changes(self._labels, self._totals))[1]
        return centers, self._labels, self._inertia_from(explained, _LEAST_FINAL_INERTIA)
