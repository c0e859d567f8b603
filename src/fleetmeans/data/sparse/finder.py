"""Questions about sparse rows that a fitted model answers: labels, neighbours and distances."""

from typing import Any

import numpy as np

from ...kernels.sparse.measures import measure_squares, rank_sparse_rows
from ..checks import as_centers, as_matrix, check_values, is_sparse, result_dtype
from ..interface import Lesson
from ..workers import Workers
from .matrix import SparseMatrix
from .table import TermTable


class SparseFinder:
    def __init__(self, centers: Any, spherical: bool) -> None:
        self._n_centers, self.width = centers.shape
        self._spherical, self._dtype = spherical, result_dtype(centers.dtype)
        if spherical or not is_sparse(centers):
            centers = as_centers(centers, "cluster_centers_", spherical)
        else:  # The table needs no sorted terms, and sorting takes longer than a small query.
            check_values(centers := as_matrix(centers, "cluster_centers_"), "cluster_centers_")
        self._table = TermTable.of(centers)

    def labels(self, X: Any, n_threads: int | None) -> np.ndarray:
        return self._search(X, False, n_threads).labels

    def nearest(self, X: Any, top: int, n_threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        if top == 1:
            found = self._search(X, True, n_threads)
            return found.labels[:, None], found.squares[:, None]
        matrix, zero_rows = self._checked(X, n_threads)
        labels, squares = np.empty((matrix.n_rows, top), np.int32), np.empty((matrix.n_rows, top))
        scratches, table = matrix.scratches(self._n_centers), self._table.arrays

        def task(worker: int, start: int, stop: int) -> None:
            rank_sparse_rows(matrix.source, table, labels, squares, scratches[worker], start, stop)

        matrix.workers.run(task, matrix.n_rows, (4 + top) * matrix.row_cost(self._n_centers))
        labels[zero_rows], squares[zero_rows] = np.arange(top), 1
        return labels, squares

    def distances(self, X: Any, n_threads: int | None) -> np.ndarray:
        matrix, zero_rows = self._checked(X, n_threads)
        dtype = np.promote_types(result_dtype(X.dtype), self._dtype)
        distances = np.empty((matrix.n_rows, self._n_centers), dtype)
        scratches, step = matrix.scratches(0), 32_768 // self._n_centers + 1

        def task(worker: int, start: int, stop: int) -> None:
            for first in range(start, stop, step):
                last = min(first + step, stop)
                part = np.empty((last - first, self._n_centers))
                measure_squares(
                    matrix.source, self._table.arrays, part, scratches[worker].row, first, last
                )
                np.sqrt(part, out=distances[first:last])

        matrix.workers.run(task, matrix.n_rows, 4 * matrix.row_cost(self._n_centers))
        distances[zero_rows] = 1
        return distances

    def _search(self, X: Any, measures: bool, n_threads: int | None) -> Lesson:
        matrix = SparseMatrix(X, self._spherical, Workers(n_threads))
        rows, scratches = np.arange(matrix.n_rows), matrix.scratches(self._n_centers)
        found = self._table.search(matrix, rows, measures, scratches)
        np.maximum(found.labels, 0, out=found.labels)
        return found

    def _checked(self, X: Any, n_threads: int | None) -> tuple[SparseMatrix, np.ndarray]:
        """The matrix, and a mask of its rows that have no direction where rows need one."""
        matrix = SparseMatrix(X, self._spherical, Workers(n_threads))
        return matrix, (matrix.squared_lengths() == 0) & self._spherical
