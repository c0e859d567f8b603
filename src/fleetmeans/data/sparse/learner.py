"""Mini-batch learning on sparse rows."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...kernels.arrays import starts_of
from ...kernels.projection import Ball
from ...kernels.sparse.learning import export_centers, learn_sparse_batches
from ...kernels.sparse.table import LENGTH, Scratch
from ..checks import as_csr
from ..interface import Lesson
from ..weights import zero_rows_of
from ..workers import PerWorker, Workers
from .matrix import SparseMatrix, new_scratch
from .table import TermTable

_LEAST_SHARED = 128  # A batch of fewer rows is searched by the thread that learns from it.
# A step rewrites most of a small table, and moving that between cores costs what they would save.
_LEAST_SHARED_BY_CENTER = 2048


class SparseLearner:
    def __init__(self, centers: Any, spherical: bool, ball: Ball, workers: Workers) -> None:
        n_clusters, self._width = centers.shape
        self.masses = np.zeros(n_clusters)
        self._stale = np.full(n_clusters, ball.radius < np.inf, np.int32)
        self._table = TermTable.of(centers, learns=True)
        self._spherical, self._ball, self._workers = spherical, ball, workers
        self._longest, self._scratches = -1, PerWorker[Scratch](self._new_scratch)
        self._spare = np.empty((2, 0))

    def steps_at_once(self, batch_size: int) -> int:
        return 1 if batch_size >= _LEAST_SHARED else 1024 // batch_size

    def learn(self, values: Any, batches: np.ndarray, weights: np.ndarray) -> Lesson:
        rows = batches.ravel()
        matrix = self._matrix(values, rows, self._spherical)
        if self._table.arrays.by_center and len(rows) < _LEAST_SHARED_BY_CENTER:
            matrix.workers = Workers(1)
        if len(batches) == 1:
            lesson = self._table.search(matrix, rows, False, self._scratches)
            self._absorb(matrix, rows, weights, len(rows), lesson, len(rows))
            return lesson
        lesson = Lesson(np.empty(len(rows), np.int32), np.empty(len(rows)), np.empty(len(rows)))
        self._absorb(matrix, rows, weights, batches.shape[1], lesson, 0)
        matrix.check_squares(lesson.squares, rows)
        return lesson

    def give(
        self, values: Any, clusters: np.ndarray, weights: np.ndarray, are_means: bool = False
    ) -> None:
        rows, unused = np.arange(len(clusters)), np.empty(0)
        lesson = Lesson(clusters.astype(np.int32), unused, unused)
        matrix = self._matrix(as_csr(values), rows, self._spherical and not are_means)
        self._absorb(matrix, rows, weights, len(rows), lesson, len(rows))

    def centers(self, clusters: np.ndarray) -> Any:
        starts = starts_of(self._table.arrays.member_lists[clusters, LENGTH])
        terms, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
        export_centers(self._table.arrays, clusters, terms, values)
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        centers = csr_array((values, terms, narrow), (len(clusters), self._width))
        if self._spherical and not (values.all() and np.diff(starts).all()):
            # Rows that cancel are equally far from every direction, so the first column's will do.
            lost = zero_rows_of(centers)
            centers = centers + csr_array((np.ones(len(lost)), (lost, 0 * lost)), centers.shape)
        return centers

    def nearest(self, values: Any) -> tuple[np.ndarray, np.ndarray] | None:
        """As a finder of the float64 `centers` would give, with no second table to be made."""
        if self._spherical and not (self._table.arrays.sum_squares > 0).all():
            return None
        rows = np.arange(values.shape[0])
        matrix = self._matrix(values, rows, self._spherical)
        labels, squares, _ = self._table.search(matrix, rows, True, self._scratches)
        return np.maximum(labels, 0), squares

    def mean_lengths(self, clusters: np.ndarray) -> np.ndarray:
        masses, squares = self.masses[clusters], self._table.arrays.sum_squares[clusters]
        weighty = (masses > 0) & self._spherical
        return np.divide(
            np.sqrt(np.maximum(squares, 0)), masses, np.ones(len(masses)), where=weighty
        )

    def _new_scratch(self) -> Scratch:
        return new_scratch(self._longest, self._width, len(self.masses))

    def _matrix(self, values: Any, rows: np.ndarray, unit_length: bool) -> SparseMatrix:
        matrix = SparseMatrix(values, unit_length, self._workers)
        if (longest := matrix.longest(rows)) > self._longest:
            self._longest = 2 * longest
            self._scratches.clear()
        return matrix

    def _absorb(
        self, matrix: SparseMatrix, rows: np.ndarray, weights: np.ndarray, batch_size: int,
        lesson: Lesson, n_labelled: int,
    ) -> None:  # fmt: skip
        done, grouped = 0, self._table.arrays.by_center and n_labelled > 0
        if grouped:
            order = lesson.labels.astype(np.int8).argsort(kind="stable")
            rows, weights, lesson = (
                rows[order],
                weights[order],
                lesson._replace(labels=lesson.labels[order]),
            )
        while done < len(rows):
            self._table.grow()
            longest = int(self._table.arrays.member_lists[:, LENGTH].max()) + self._longest
            if longest > self._spare.shape[1]:
                self._spare = np.empty((2, 4 * longest + 65_536))
            done, n_labelled = learn_sparse_batches(
                matrix.source, rows, weights, batch_size, self._table.arrays, self.masses,
                self._stale, self._ball, self._spherical, grouped, *lesson,
                self._scratches[0], self._spare, done, n_labelled,
            )  # fmt: skip
