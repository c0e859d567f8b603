"""One run of Lloyd's algorithm on sparse rows. Centres are sparse too."""

from typing import Any

import numpy as np

from ..interface import NO_WORK, Census, Far
from ..weights import LEAST_INERTIA, check_some_direction
from .clusters import SparseCenters

_LEAST_FINAL_INERTIA = 1e-2
_NO_ROWS = np.empty(0, np.int64)


class SparsePartition:
    """Implements `Partition`, with `SparseMembers` or their like for rows in parts."""

    def __init__(self, rows: Any, members: Any) -> None:
        self.work, self._rows, self._members = NO_WORK, rows, members
        self._shifts: np.ndarray | None = None

    def assign(self) -> int:
        work = self._members.label(self._shifts)
        self.work = work.joined(self.work)
        check_some_direction(self._members.weights.sum())
        return work.n_moved

    def empty_clusters(self) -> np.ndarray:
        return np.flatnonzero(self._members.weights == 0)

    def farthest_rows(self, count: int) -> Far:
        return self._members.farthest(count)

    def stay(self) -> float:
        self._shifts = np.zeros(self._members.centers.count)
        return self._members.inertia()

    def update(self, far: Far | None, clusters: np.ndarray) -> tuple[float, float]:
        members = self._members
        changes = members.changes(_NO_ROWS if far is None else far.rows, clusters)
        centers, shifts, explained = members.centers.updated(*changes)
        inertia = self._inertia_from(explained, LEAST_INERTIA) if far is None else members.inertia()
        members.centers, members.churn[shifts < 0] = centers, np.inf
        self._shifts = np.maximum(shifts, 0)
        return inertia, float(np.square(self._shifts).sum())

    def _inertia_from(self, explained: np.ndarray, least_share: float) -> float:
        inertia = self._rows.weighted_squares - float(explained.sum())
        if inertia < least_share * self._rows.weighted_squares:
            return self._members.inertia()
        return inertia + self._rows.zero_weight

    def finish(self) -> tuple[Any, Any, Census]:
        members = self._members
        members.centers, rounded = members.centers.rounded(self._rows.dtype)
        labels, census = members.finish()
        explained = members.centers.updated(*members.changes(_NO_ROWS, _NO_ROWS))[2]
        inertia = self._inertia_from(explained, _LEAST_FINAL_INERTIA)
        return rounded, labels, census._replace(inertia=inertia)

    def snapshot(self) -> dict[str, Any]:
        centers, labelled = self._members.centers.means(), self._members.passes.labelled.means()
        return {"centers": centers, "shifts": self._shifts, "labelled": labelled}

    def resume(self, snapshot: dict[str, Any]) -> None:
        self._shifts = snapshot["shifts"]
        self._members.passes.resume(SparseCenters.of(snapshot["labelled"]))
