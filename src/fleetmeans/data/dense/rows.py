"""Dense rows prepared for fitting."""

import numpy as np

from ...kernels.arrays import aligned
from ..checks import as_dense, check_values, result_dtype
from ..interface import SeedDistances
from ..memory import keeps_lanes
from ..store import UNKEPT, Store
from ..weights import set_aside
from ..workers import Workers
from .encoded import NO_WEIGHTS, Matrix, take
from .few_seeds import FewSeedDistances, are_few
from .frame import Geometry, frame_sample, geometry_of
from .members import DenseMembers
from .panels import PackedCenters
from .partition import DensePartition
from .seeds import DenseSeedDistances
from .summary import Summary


class DenseRows:
    """Implements `HeldRows` over a matrix from `checks.as_matrix`, which it never changes.

    Rows that are a part of a larger whole are given its `geometry`, and a store for their codes.
    `n_clusters`, if known, tells whether codes will be wanted, and so should be made at once.
    """

    bounds_limit: int | None = None

    def __init__(
        self,
        values: np.ndarray,
        weights: np.ndarray | None,
        spherical: bool,
        workers: Workers,
        geometry: Geometry | None = None,
        store: Store = UNKEPT,
        n_clusters: int = 0,
    ) -> None:
        self.n_rows, self.width = values.shape
        self.values, self.workers = values, workers
        self.dtype, self.spherical = result_dtype(values.dtype), spherical
        try:
            self.geometry = geometry or geometry_of(values[frame_sample(self.n_rows)], spherical)
        except ValueError:
            check_values(values)  # Finds the first bad row, by its own number.
            raise
        self.matrix = Matrix(values, spherical, self.geometry.frame, workers, store=store)
        self.weights, zero_weight = set_aside(self.matrix.zero_rows, weights, self.n_rows)
        self.kernel_weights = NO_WEIGHTS if self.weights is None else self.weights
        weight = self.n_rows if self.weights is None else float(self.weights.sum())
        wants_codes = not (n_clusters and keeps_lanes(n_clusters, self.width, values.itemsize))
        survey = self.matrix.survey(self.kernel_weights, wants_codes)
        self.summary = Summary(*survey, self.n_rows, weight, zero_weight)

    def take(self, rows: np.ndarray) -> np.ndarray:
        return take(self.matrix.source, rows)

    def mean_variance(self) -> float:
        return self.summary.mean_variance()

    def seed_distances(self, n_trials: int, chosen: bool) -> SeedDistances:
        kind = FewSeedDistances if are_few(self.matrix, n_trials) else DenseSeedDistances
        return kind(self.matrix, self.kernel_weights, n_trials)

    def partition(self, centers: np.ndarray, algorithm: str) -> DensePartition:
        own = aligned(centers.shape, np.float64)
        own[:] = as_dense(centers)
        members = DenseMembers(self, PackedCenters(own), algorithm, self.bounds_limit)
        return DensePartition(self, own, members)
