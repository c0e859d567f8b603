"""Sparse rows prepared for fitting."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...kernels.sparse.measures import add_to_columns
from ..checks import as_centers, result_dtype
from ..store import UNKEPT, Store
from ..weights import set_aside, total_inertia
from ..workers import Workers
from .clusters import SparseCenters
from .matrix import SparseMatrix, zeros_by_term
from .members import SparseMembers
from .partition import SparsePartition
from .seeds import SparseSeedDistances


def sparse_points(values: Any, spherical: bool) -> Any:
    return as_centers(csr_array(values, dtype=np.float64), "X", spherical)


class SparseRows:
    """Implements `HeldRows` over a CSR matrix from `checks.as_matrix`, which it never changes."""

    def __init__(
        self,
        values: Any,
        weights: np.ndarray | None,
        spherical: bool,
        workers: Workers,
        store: Store = UNKEPT,
    ) -> None:
        self.n_rows, self.width = values.shape
        self.values, self.workers = values, workers
        self.dtype, self.spherical = result_dtype(values.dtype), spherical
        self.matrix = SparseMatrix(values, spherical, workers)
        self.squares = self.matrix.squared_lengths(store)
        zero_rows = np.flatnonzero((self.squares == 0) & spherical)
        self.weights, self.zero_weight = set_aside(zero_rows, weights, self.n_rows)
        self.all_weights = np.ones(self.n_rows) if self.weights is None else self.weights
        self.weighted_squares = total_inertia(self.squares, self.weights)
        positive = self.squares[self.squares > 0]
        some = np.sort(positive[:: len(positive) // 256 + 1])
        self.typical_length = math.sqrt(some[len(some) // 4]) if len(some) else 1.0

    def take(self, rows: np.ndarray) -> Any:
        return sparse_points(self.values[rows], self.spherical)

    def mean_variance(self) -> float:
        return self._mean_variance

    @cached_property
    def _mean_variance(self) -> float:
        square = self.column_sums()[1]
        return max(float(self.squares.mean()) - square / self.n_rows**2, 0.0) / self.width

    def column_sums(self) -> tuple[np.ndarray, float]:
        """Without weights, and their squared length."""
        sums, row = zeros_by_term(self.width, np.float64), self.matrix.scratches(0)[0].row
        square, step = 0.0, int(1e7 / (self.matrix.mean_length + 20)) + 1
        for start in range(0, self.n_rows, step):
            stop = min(start + step, self.n_rows)
            square += add_to_columns(self.matrix.source, sums, row, start, stop)
        return sums, square

    def seed_distances(self, n_trials: int, chosen: bool) -> SparseSeedDistances:
        return SparseSeedDistances(self, n_trials, chosen)

    def partition(self, centers: Any, algorithm: str) -> SparsePartition:
        members = SparseMembers(self, SparseCenters.of(centers), algorithm != "lloyd")
        return SparsePartition(self, members)
