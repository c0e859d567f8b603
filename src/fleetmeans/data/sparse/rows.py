"""Sparse rows prepared for fitting."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...kernels.sparse.measures import add_to_columns
from ..checks import as_centers, result_dtype
from ..weights import set_aside, total_inertia
from ..workers import Workers
from .matrix import SparseMatrix, zeros_by_term
from .partition import SparsePartition
from .seeds import SparseSeedDistances
from .table import TermTable


class SparseRows:
    """Implements `Rows` over a CSR matrix from `checks.as_matrix`, which it never changes."""

    def __init__(
        self, values: Any, weights: np.ndarray | None, spherical: bool, workers: Workers
    ) -> None:
        self.n_rows, self.width = values.shape
        self.values = values
        self.dtype, self.spherical = result_dtype(values.dtype), spherical
        self.matrix = SparseMatrix(values, spherical, workers)
        self.squares = self.matrix.squared_lengths()
        zero_rows = np.flatnonzero((self.squares == 0) & spherical)
        self.weights, self.zero_weight = set_aside(zero_rows, weights, self.n_rows)
        self.all_weights = np.ones(self.n_rows) if self.weights is None else self.weights
        self.weighted_squares = total_inertia(self.squares, self.weights)
        positive = self.squares[self.squares > 0]
        some = np.sort(positive[:: len(positive) // 256 + 1])
        self.typical_length = math.sqrt(some[len(some) // 4]) if len(some) else 1.0

    def take(self, rows: np.ndarray) -> Any:
        return as_centers(
            csr_array(self.matrix.values[rows], dtype=np.float64), "X", self.spherical
        )

    def subset(self, rows: np.ndarray, weights: np.ndarray) -> "SparseRows":
        return SparseRows(self.matrix.values[rows], weights, self.spherical, self.matrix.workers)

    def mean_variance(self) -> float:
        return self._mean_variance

    @cached_property
    def _mean_variance(self) -> float:
        sums, row = zeros_by_term(self.width, np.float64), self.matrix.scratches(0)[0].row
        square, step = 0.0, int(1e7 / (self.matrix.mean_length + 20)) + 1
        for start in range(0, self.n_rows, step):
            square += add_to_columns(
                self.matrix.source, sums, row, start, min(start + step, self.n_rows)
            )
        return max(float(self.squares.mean()) - square / self.n_rows**2, 0.0) / self.width

    def nearest(self, centers: Any) -> tuple[np.ndarray, np.ndarray]:
        scratches = self.matrix.scratches(centers.shape[0])
        found = TermTable.of(centers).search(self.matrix, np.arange(self.n_rows), True, scratches)
        return np.maximum(found.labels, 0), found.squares

    def seed_distances(self, n_trials: int, chosen: bool) -> SparseSeedDistances:
        return SparseSeedDistances(self, n_trials, chosen)

    def partition(self, centers: Any, algorithm: str, memory_limit: int | None) -> SparsePartition:
        return SparsePartition(self, centers, bounded=algorithm != "lloyd")
