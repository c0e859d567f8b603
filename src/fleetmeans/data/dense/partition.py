"""One run of Lloyd's algorithm on dense rows: its centres and sums. `Members` has the rest."""

import abc
import math
from typing import Any

import numpy as np

from ...kernels.dense.sums import CHURN, COUNT, N_TALLIES, WEIGHT, update_centers
from ..interface import NO_WORK, Census, Far, Work
from ..weights import LEAST_INERTIA, MOST_CHURN, check_some_direction
from .panels import PackedCenters

_NO_ROWS = np.empty(0, np.int64)


class Members(abc.ABC):
    """The rows' side of a run. It sees the partition's centres, which change in place.

    Sums are laid out as `kernels.dense.sums` says. `shifts` are how far the centres have moved
    since the last pass, and None before the first.
    """

    passes: Any = None  # where rows are in parts, and so a run can be resumed

    @abc.abstractmethod
    def assign(self, shifts: np.ndarray | None, totals: np.ndarray) -> Work:
        """Give each row its nearest centre, and bring `totals` up to date."""

    @abc.abstractmethod
    def sums(self, wanted: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """Fresh sums of the clusters in a mask, counting each of `rows` in the matching cluster."""

    @abc.abstractmethod
    def inertia(self) -> float:
        """Of the last pass's labels, about the centres as they are now."""

    @abc.abstractmethod
    def farthest(self, count: int, noise: np.ndarray) -> Far:
        """Of the rows whose squared distance is above their cluster's `noise`."""

    @abc.abstractmethod
    def finish(self, shifts: np.ndarray) -> tuple[Any, Census]:
        """A last pass, and its labels."""


class DensePartition:
    """Implements `Partition`. `rows` has a `geometry`, a `summary` and `workers`."""

    def __init__(self, rows: Any, centers: np.ndarray, members: Members) -> None:
        self.work = NO_WORK
        self._rows, self._centers, self._members = rows, centers, members
        self._totals = np.zeros((len(centers), rows.width + N_TALLIES))
        self._counts, self._weights, self._churn = (
            self._totals[:, rows.width + tally] for tally in (COUNT, WEIGHT, CHURN)
        )
        self._shifts: Any = None

    def assign(self) -> int:
        work = self._members.assign(self._shifts, self._totals)
        self.work = work.joined(self.work)
        check_some_direction(self._rows.summary.weight)
        worn = self._churn > MOST_CHURN * self._weights
        if worn.any():
            self._totals[worn] = self._members.sums(worn, _NO_ROWS, _NO_ROWS)
        return work.n_moved

    def empty_clusters(self) -> np.ndarray:
        return (self._counts == 0).nonzero()[0]

    def farthest_rows(self, count: int) -> Far:
        # A row is off its centre only if it is farther than a sum of that many rows can round.
        summed = self._centers - self._rows.geometry.offsets
        noise = np.square(2.0**-52 * (self._counts + 16)) * np.einsum("ij,ij->i", summed, summed)
        return self._members.farthest(count, noise)

    def update(self, far: Far | None, clusters: np.ndarray) -> tuple[float, float]:
        if far is None:
            inertia = self._inertia_from(self._move_centers(self._totals))
        else:
            # Labels and their sums change only in a pass, so that bounds stay true.
            inertia, totals = self._members.inertia(), self._totals.copy()
            changed = np.isin(np.arange(len(totals)), np.concatenate([far.labels, clusters]))
            totals[changed] = self._members.sums(changed, far.rows, clusters)
            self._move_centers(totals)
        return inertia, float(np.square(self._shifts).sum())

    def stay(self) -> float:
        self._shifts = np.zeros(len(self._centers))
        return self._members.inertia()

    def _move_centers(self, totals: np.ndarray) -> float:
        """Return by how much the inertia about the old centres is below that about the origin."""
        rows, (frame, _, offsets) = self._rows, self._rows.geometry
        shifts, explained = np.empty((2, len(totals)))

        def task(_: int, start: int, stop: int) -> None:
            update_centers(
                totals, offsets, frame.origin, rows.spherical, self._centers, shifts, explained,
                np.empty(rows.width), start, stop,
            )  # fmt: skip

        rows.workers.run(task, len(totals), 20 + rows.width)
        self._shifts = shifts
        return float(explained.sum())

    def _inertia_from(self, explained: float) -> float:
        summary, origin = self._rows.summary, self._rows.geometry.frame.origin
        about_origin = summary.weighted_squares
        terms = about_origin + math.sqrt(about_origin) * math.sqrt(
            summary.weight * float(origin @ origin)
        )
        if about_origin - explained > LEAST_INERTIA * terms or self._rows.spherical:
            return max(about_origin - explained, 0.0) + summary.zero_weight
        # About a mean, inertia is less than about any other point by weight times shift squared.
        return self._members.inertia() + float((self._weights * np.square(self._shifts)).sum())

    def finish(self) -> tuple[np.ndarray, Any, Census]:
        rounded = self._centers.astype(self._rows.dtype)
        if self._rows.dtype != np.float64:
            lost = self._centers - rounded
            self._shifts = self._shifts + np.sqrt(np.einsum("ij,ij->i", lost, lost))
            self._centers[:] = rounded
        return rounded, *self._members.finish(self._shifts)

    def snapshot(self) -> dict[str, Any]:
        labelled = self._members.passes.labelled.centers
        state = {"centers": self._centers, "totals": self._totals, "shifts": self._shifts}
        return state | {"labelled": labelled}

    def resume(self, snapshot: dict[str, Any]) -> None:
        self._totals[:], self._shifts = snapshot["totals"], snapshot["shifts"]
        self._members.passes.resume(PackedCenters(snapshot["labelled"], are_fixed=True))
