"""Dense rows in parts. Each part is searched as rows in memory are, and only sums travel."""

import secrets
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import aligned
from ...kernels.dense.sums import N_TALLIES
from ..checks import as_dense, result_dtype
from ..dense.frame import Geometry, frame_sample, geometry_of
from ..dense.members import DenseMembers
from ..dense.panels import PackedCenters
from ..dense.partition import DensePartition, Members
from ..dense.rows import DenseRows
from ..dense.summary import Summary
from ..factory import dense_rows_kind
from ..interface import Census, Far, Work
from ..store import Store
from .part import Needs, Part
from .parts import Parts
from .passes import Passes, own_moves


class _Setup(NamedTuple):
    token: str
    spherical: bool
    geometry: Geometry
    n_clusters: int

    def rows(self, part: Part) -> Any:
        store = part.store("rows")
        if store.stamp != self.token:
            store.clear()
        store.stamp = None
        values, workers, kind = part.values, part.workers, dense_rows_kind(part.workers)
        rows = kind(
            values, part.weights, self.spherical, workers, self.geometry, store, self.n_clusters
        )
        store.stamp = self.token
        return rows

    def summary(self, part: Part) -> Summary:
        return self.rows(part).summary

    def members(
        self, algorithm: str, limit: int, part: Part, store: Store, packed: PackedCenters
    ) -> Members:
        if isinstance(rows := self.rows(part), DenseRows):
            return DenseMembers(rows, packed, algorithm, limit, store)
        from ..gpu.members import GpuMembers

        return GpuMembers(rows, packed.centers, algorithm, store)


class PartedDenseRows:
    """Implements `Rows`. A part is encoded on its first visit, while it is in memory anyway."""

    def __init__(self, parts: Parts, spherical: bool) -> None:
        self.n_rows, self.width = parts.shape
        self.dtype, self.spherical, self.workers = (
            result_dtype(parts.dtype),
            spherical,
            parts.workers,
        )
        self.geometry = geometry_of(parts.take(frame_sample(self.n_rows)).values, spherical)
        self._parts, self._setup = (
            parts,
            _Setup(secrets.token_hex(8), spherical, self.geometry, parts.budget.n_clusters),
        )

    @cached_property
    def summary(self) -> Summary:
        return self._parts.fold(self._setup.summary, Summary.joined, Needs(1, ("rows",)))

    def mean_variance(self) -> float:
        return self.summary.mean_variance()

    def partition(self, centers: Any, algorithm: str) -> DensePartition:
        own = aligned(centers.shape, np.float64)
        own[:] = as_dense(centers)
        opener = partial(self._setup.members, algorithm, self._parts.budget.part_bytes)
        members = _PartedMembers(self, Passes(self._parts, opener), own, self._parts.is_in_turn)
        return DensePartition(self, own, members)


class _Pass(NamedTuple):
    work: Work
    changes: np.ndarray | None  # None if they are already in the totals
    summary: Summary

    def joined(self, other: "_Pass") -> "_Pass":
        if (changes := self.changes) is not None:
            changes += other.changes
        return _Pass(self.work.joined(other.work), changes, self.summary.joined(other.summary))


class _PartedMembers(Members):
    def __init__(
        self, rows: PartedDenseRows, passes: Passes, centers: np.ndarray, shares_totals: bool
    ) -> None:
        self._rows, self.passes, self._centers = rows, passes, centers
        self._shares_totals, self._share_read = shares_totals, 1.0

    def assign(self, shifts: np.ndarray | None, totals: np.ndarray) -> Work:
        action = partial(_assign, shifts, totals if self._shares_totals else None)
        work, changes, self._rows.summary = self.passes.advance(
            self._fixed(), action, _Pass.joined, self._share_read
        )
        if changes is not None:
            totals += changes
        self._share_read = work.n_read / self._rows.n_rows
        return work

    def sums(self, wanted: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        action = partial(_sums, wanted, rows, clusters)
        return self.passes.ask(self._fixed(), action, np.add, float(wanted.mean()))

    def inertia(self) -> float:
        return self.passes.inertia(self._fixed())

    def farthest(self, count: int, noise: np.ndarray) -> Far:
        return self.passes.farthest(self._fixed(), count, noise)

    def finish(self, shifts: np.ndarray) -> tuple[Any, Census]:
        return self.passes.finish(self._fixed(), shifts)

    def _fixed(self) -> PackedCenters:
        return PackedCenters(self._centers.copy(), are_fixed=True)


def _assign(
    shifts: np.ndarray | None, totals: np.ndarray | None, members: DenseMembers, part: Part
) -> _Pass:
    if totals is not None:
        return _Pass(members.assign(shifts, totals), None, members.rows.summary)
    changes = np.zeros((members.n_clusters, part.width + N_TALLIES))
    return _Pass(members.assign(shifts, changes), changes, members.rows.summary)


def _sums(
    wanted: np.ndarray, rows: np.ndarray, clusters: np.ndarray, members: DenseMembers, part: Part
) -> np.ndarray:
    return members.sums(wanted, *own_moves(rows, clusters, part))
