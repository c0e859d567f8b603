"""Dense rows prepared for fitting on a GPU."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from ..checks import as_dense, check_values, result_dtype
from ..dense.frame import Geometry, frame_sample, geometry_of
from ..dense.partition import DensePartition
from ..dense.summary import Summary
from ..factory import as_points
from ..store import UNKEPT, Store
from ..workers import Workers
from .array import names_for, wrapped
from .members import GpuMembers
from .names import device_of, gpu_named
from .points import Points, frame_on
from .seeds import GpuSeedDistances


class Resident(NamedTuple):
    points: Points
    weights: Any  # a tensor that is 0 for a row with no direction; None if all are 1
    offsets: torch.Tensor


class GpuRows:
    """Implements `HeldRows`, as `DenseRows` does. Only rows that stay keep codes in the store."""

    def __init__(
        self,
        values: Any,
        weights: np.ndarray | None,
        spherical: bool,
        workers: Workers,
        geometry: Geometry | None = None,
        store: Store = UNKEPT,
        n_clusters: int = 0,
    ) -> None:
        self.values, self.workers, self._given_weights = wrapped(values), workers, weights
        self.gpu = gpu_named(names_for(values, device_of(workers))[0])
        self.n_rows, self.width = values.shape
        self.dtype, self.spherical = result_dtype(values.dtype), spherical
        try:
            self.geometry = geometry or geometry_of(values[frame_sample(self.n_rows)], spherical)
        except ValueError:
            check_values(values)  # Finds the first bad row, by its own number.
            raise
        self._store = store
        self.summary = store.recall("summary", self._summary)

    @cached_property
    def weights(self) -> np.ndarray | None:
        """0 for a row with no direction."""
        if self.summary.zero_weight:
            return self.on_gpu.weights.cpu().numpy()
        return self._given_weights

    @cached_property
    def on_gpu(self) -> Resident:
        return (self._store if self.values.stays else UNKEPT).recall("resident", self._encoded)

    def _encoded(self) -> Resident:
        gpu, given = self.gpu, self._given_weights
        frame = frame_on(gpu, self.geometry.frame)
        points = Points(gpu, self.values.tensor(gpu, self.workers), frame, self.spherical)
        weights = None if given is None else gpu.send(given, torch.float64)
        if points.norms is not None:
            directed = (points.norms != 0).double()
            weights = directed if weights is None else weights * directed
        return Resident(points, weights, gpu.send(self.geometry.offsets, torch.float64))

    def _summary(self) -> Summary:
        """Also checks the values."""
        (points, weights, _), given = self.on_gpu, self._given_weights
        one_cluster = self.gpu.empty(self.n_rows, torch.int32).zero_()
        offsets = points.totals(1, one_cluster, None, None, points.frame)[0, : self.width]
        sums = [points.squares.sum()]
        if weights is not None:
            sums += [(points.squares * weights).sum(), weights.sum()]
        if points.norms is not None:
            lost = (points.norms == 0).double()
            sums.append((lost if given is None else lost * self.gpu.send(given, lost.dtype)).sum())
        faults, offsets_found, found = self.gpu.fetch(points.faults, offsets, torch.stack(sums))
        if faults[0]:
            check_values(self.values)
        squares, *rest = found.tolist()
        weighted, weight, zero_weight = (*rest, 0.0)[:3] if rest else (squares, self.n_rows, 0.0)
        return Summary(offsets_found.copy(), squares, weighted, self.n_rows, weight, zero_weight)

    def take(self, rows: np.ndarray) -> np.ndarray:
        return as_points(self.values[rows], "cosine" if self.spherical else "euclidean")

    def mean_variance(self) -> float:
        return self.summary.mean_variance()

    def seed_distances(self, n_trials: int, chosen: bool) -> GpuSeedDistances:
        return GpuSeedDistances(self.on_gpu.points, self.weights, n_trials, self.workers)

    def partition(self, centers: Any, algorithm: str) -> DensePartition:
        own = np.array(as_dense(centers), np.float64, order="C")
        return DensePartition(self, own, GpuMembers(self, own, algorithm))
