"""Which cluster each row on a GPU belongs to, and the sums that follow from that."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ...kernels.dense.sums import N_TALLIES
from ...kernels.gpu.encoding import UP
from ..dense.partition import Members
from ..interface import Census, Far, Work
from ..store import UNKEPT, Store
from .groups import Groups
from .search import Search, table_bytes

if TYPE_CHECKING:
    from .rows import GpuRows

_BOUNDS_SHARE = 0.75  # of the GPU's memory, with the rows. The rest is for scratch and streaming.


class GpuMembers(Members):
    """A part that is streamed keeps only its labels between visits, and those on the host."""

    def __init__(
        self, rows: "GpuRows", centers: np.ndarray, algorithm: str, store: Store = UNKEPT
    ) -> None:
        self.rows, self.n_clusters, self._centers = rows, len(centers), centers
        self._gpu, self._store = rows.gpu, store
        self._is_streamed = store is not UNKEPT and not rows.values.stays
        self._wants_bounds = algorithm != "lloyd" and not self._is_streamed

    @cached_property
    def _search(self) -> Search:
        if not self._is_streamed:
            return self._store.recall("search", self._new_search)
        search = self._new_search()
        if "labels" in self._store:
            search.labels = self._gpu.send(self._kept_labels, torch.int32)
        return search

    @property
    def _kept_labels(self) -> np.ndarray:
        return self._store.array("labels", (self.rows.n_rows,), np.int32)

    def _new_search(self) -> Search:
        points, groups = self.rows.on_gpu.points, Groups(self._gpu, self.n_clusters)
        size = table_bytes(points.n_rows, self.n_clusters)
        if keeps_bounds := self._wants_bounds and self._gpu.claim(size, groups, _BOUNDS_SHARE):
            groups.make_compact(self._sent_centers(), points.frame)
        return Search(points, groups, keeps_bounds)

    def _sent_centers(self) -> torch.Tensor:
        return self._gpu.send(self._centers, torch.float64)

    def label(self, shifts: np.ndarray | None) -> torch.Tensor:
        drifts = None
        if shifts is not None:
            scaled = np.minimum(shifts * (self.rows.geometry.frame.unit * UP.value), 1e30)
            drifts = self._gpu.send(scaled, torch.float32)
        n_scored = self._search.run(self._sent_centers(), drifts)
        if self._is_streamed:
            self._kept_labels[:] = self._gpu.fetch(self._search.labels)[0]
        return n_scored

    def assign(self, shifts: np.ndarray | None, totals: np.ndarray) -> Work:
        labels, n_rows = self._search.labels, self.rows.n_rows
        old = None if shifts is None else labels.clone()
        n_scored, moves, n_moved = self.label(shifts), None, n_rows
        if old is not None:
            moved = (labels != old).nonzero()[:, 0]
            labels, moves = torch.cat([labels[moved], old[moved]]), torch.cat([moved, -1 - moved])
            n_moved = len(moved)
        if n_moved:
            changes, _ = self._gpu.fetch(self._totals(labels, moves), n_scored)
            torch.from_numpy(totals).add_(torch.from_numpy(changes))  # On several threads.
        is_bounded = self._search.keeps_bounds
        n_read = n_rows if shifts is None or not is_bounded else n_moved
        return Work("yinyang" if is_bounded else "lloyd", n_moved, int(n_scored), n_read)

    def _totals(self, clusters: torch.Tensor, moves: torch.Tensor | None) -> torch.Tensor:
        points, weights, offsets = self.rows.on_gpu
        return points.totals(self.n_clusters, clusters, moves, weights, offsets)

    def sums(self, wanted: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        gpu, labels = self._gpu, self._search.labels.clone()
        if len(rows):
            labels[gpu.send(rows, torch.int64)] = gpu.send(clusters, torch.int32)
        chosen = (gpu.send(wanted, torch.bool)[labels.clamp(min=0)] & (labels >= 0)).nonzero()[:, 0]
        if len(chosen) == 0:
            return np.zeros((np.count_nonzero(wanted), self.rows.width + N_TALLIES))
        totals = self._totals(labels[chosen], chosen)
        return totals[gpu.send(np.flatnonzero(wanted), torch.int64)].cpu().numpy()

    def _squares(self) -> torch.Tensor:
        return self._search.points.own_squares(self._sent_centers(), self._search.labels)

    def inertia(self) -> float:
        squares, weights = self._squares(), self.rows.on_gpu.weights
        total = (squares if weights is None else squares * weights).sum()
        return float(total) + self.rows.summary.zero_weight

    def farthest(self, count: int, noise: np.ndarray) -> Far:
        squares, labels, weights = self._squares(), self._search.labels, self.rows.on_gpu.weights
        is_off = squares > self._gpu.send(noise, torch.float64)[labels.clamp(min=0)]
        squares *= is_off if weights is None else is_off & (weights > 0)
        least = squares.topk(min(count, len(squares))).values[-1]
        rows = ((squares >= least) & (squares > 0)).nonzero()[:, 0]
        rows = rows[squares[rows].argsort(descending=True, stable=True)[:count]]
        return Far(*(part.cpu().numpy() for part in (rows, squares[rows], labels[rows])))

    def finish(self, shifts: np.ndarray) -> tuple[Any, Census]:
        n_scored = self.label(shifts)
        labels = self._search.labels.clamp(min=0)
        sizes = labels.bincount(minlength=self.n_clusters).cpu().numpy()
        return labels.cpu().numpy(), Census(self.inertia(), sizes, sizes, int(n_scored))

    def final_labels(self) -> np.ndarray:
        if self._is_streamed:
            return np.maximum(self._kept_labels, 0)
        return self._search.labels.clamp(min=0).cpu().numpy()
