"""Sparse rows in parts. Centres travel sparse, and so do the sums that come back."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...kernels.arrays import starts_of
from ...kernels.sparse.sums import Changes
from ..checks import result_dtype
from ..interface import Census, Far, Work
from ..sparse.clusters import SparseCenters
from ..sparse.matrix import SparseMatrix
from ..sparse.members import SparseMembers
from ..sparse.partition import SparsePartition
from ..sparse.rows import SparseRows
from ..store import Store
from .part import Needs, Part
from .parts import Parts
from .passes import Passes, own_moves

_NO_ROWS = np.empty(0, np.int64)


def _added(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(mine + theirs for mine, theirs in zip(left, right, strict=True))


def _rows_of(spherical: bool, part: Part) -> SparseRows:
    store = part.store("rows")
    if store.stamp != spherical:
        store.clear()
    store.stamp = None
    rows = SparseRows(part.values, part.weights, spherical, part.workers, store)
    store.stamp = spherical
    return rows


def _moments(spherical: bool, part: Part) -> tuple[float, float, float]:
    rows = _rows_of(spherical, part)
    return float(rows.squares.sum()), rows.weighted_squares, rows.zero_weight


def _column_sums(spherical: bool, part: Part) -> Any:
    rows = _rows_of(spherical, part)
    sums = rows.column_sums()[0]
    terms = np.unique(rows.values.indices) if rows.width > 1 << 22 else np.flatnonzero(sums)
    return csr_array((sums[terms], terms, [0, len(terms)]), (1, rows.width))


def _members(
    spherical: bool, bounded: bool, part: Part, store: Store, centers: SparseCenters
) -> SparseMembers:
    return SparseMembers(_rows_of(spherical, part), centers, bounded, store)


class PartedSparseRows:
    """Implements `Rows`."""

    def __init__(self, parts: Parts, spherical: bool) -> None:
        self.n_rows, self.width = parts.shape
        self.dtype, self.spherical, self._parts = result_dtype(parts.dtype), spherical, parts
        moments = parts.fold(partial(_moments, spherical), _added, Needs())
        self._squares, self.weighted_squares, self.zero_weight = moments

    def mean_variance(self) -> float:
        return self._mean_variance

    @cached_property
    def _mean_variance(self) -> float:
        sums = self._parts.fold(partial(_column_sums, self.spherical), csr_array.__add__, Needs())
        square = float(np.square(sums.data / self.n_rows).sum())
        return max(self._squares / self.n_rows - square, 0.0) / self.width

    def partition(self, centers: Any, algorithm: str) -> SparsePartition:
        passes = Passes(self._parts, partial(_members, self.spherical, algorithm != "lloyd"))
        members = _PartedMembers(self._parts, passes, SparseCenters.of(centers), self.spherical)
        return SparsePartition(self, members)


class _Sums(NamedTuple):
    values: Any  # a CSR array with a row for each cluster
    weights: np.ndarray

    def joined(self, other: "_Sums") -> "_Sums":
        return _Sums(*_added(self, other))


def _sums(rows: np.ndarray, clusters: np.ndarray, members: SparseMembers, part: Part) -> _Sums:
    matrix, changes = members.changes(*own_moves(rows, clusters, part))
    nothing = SparseCenters.of(csr_array((members.centers.count, part.width)))
    sums = nothing.updated(matrix, changes)[0].sums()
    sums.sort_indices()  # Or adding two of them would take memory for every column.
    return _Sums(sums, changes.totals)


def _assign(shifts: np.ndarray | None, members: SparseMembers, part: Part) -> tuple[Work, _Sums]:
    return members.label(shifts), _sums(_NO_ROWS, _NO_ROWS, members, part)


def _joined(left: tuple[Work, _Sums], right: tuple[Work, _Sums]) -> tuple[Work, _Sums]:
    return left[0].joined(right[0]), left[1].joined(right[1])


class _PartedMembers:
    """As `SparseMembers`, but each cluster's sum is made afresh and joins it as one row."""

    def __init__(
        self, parts: Parts, passes: Passes, centers: SparseCenters, spherical: bool
    ) -> None:
        self.passes, self.centers, self.churn = passes, centers, np.empty(centers.count)
        self._workers, self._spherical = parts.workers, spherical
        self._sums: _Sums | None = None

    def label(self, shifts: np.ndarray | None) -> Work:
        work, sums = self.passes.advance(self.centers, partial(_assign, shifts), _joined, 1)
        self._sums, self.weights = sums, sums.weights
        return work

    def farthest(self, count: int) -> Far:
        return self.passes.farthest(self.centers, count)

    def inertia(self) -> float:
        return self.passes.inertia(self.centers)

    def finish(self) -> tuple[Any, Census]:
        self._sums = None
        return self.passes.finish(self.centers, None)

    def changes(self, rows: np.ndarray, clusters: np.ndarray) -> tuple[SparseMatrix, Changes]:
        sums = self._sums
        if sums is None or len(rows):
            sums = self.passes.ask(self.centers, partial(_sums, rows, clusters), _Sums.joined)
        # As means with their weights, so that no sum is too large to be read as a row.
        weights = sums.weights
        if self._spherical:  # Then a row is scaled to length 1 as it is read.
            weights = np.sqrt(sums.values.power(2).sum(axis=1))
        joining = np.flatnonzero(weights)
        lengths = np.diff(sums.values.indptr)
        means = sums.values.data / np.where(weights > 0, weights, 1).repeat(lengths)
        values = csr_array((means, sums.values.indices, sums.values.indptr), sums.values.shape)
        return SparseMatrix(values, self._spherical, self._workers), Changes(
            starts=starts_of(weights > 0),
            rows=joining,
            weights=weights[joining],
            afresh=np.ones(len(weights), np.int32),
            totals=sums.weights,
        )
