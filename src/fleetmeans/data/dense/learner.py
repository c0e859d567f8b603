"""Mini-batch learning on dense rows."""

from functools import partial
from typing import Any

import numpy as np

from ...kernels.arrays import aligned
from ...kernels.dense.learning import Means, learn_batches
from ...kernels.dense.source import Source, source_of
from ...kernels.projection import Ball
from ..checks import LARGEST_VALUE, as_dense, check_values
from ..interface import Lesson
from ..workers import PerWorker, Workers
from .encoded import Matrix, take, zero_rows_of
from .frame import choose_frame, spread_sample
from .panels import PackedCenters
from .searches import NO_MOVES, BatchSearch, batch_search

# Nanoseconds. A batch that takes less without a filter does not repay the calls that one needs.
_LEAST_FILTERED = 60_000


class DenseLearner:
    def __init__(self, centers: Any, spherical: bool, ball: Ball, workers: Workers) -> None:
        n_clusters, width = shape = centers.shape
        self.masses = np.zeros(n_clusters)
        self._means = Means(
            sums=aligned(shape, np.float64),
            masses=self.masses,
            centers=aligned(shape, np.float64),
            stale=np.full(n_clusters, ball.radius < np.inf, np.int32),
            shifts=np.zeros(n_clusters),
        )
        self._means.centers[:] = as_dense(centers)
        self._spherical, self._ball, self._workers = spherical, ball, workers
        self._scratch = PerWorker(lambda: aligned((2, width), np.float64))
        self._distance_cost = 4 + width / 16
        self._searching: tuple[Matrix, BatchSearch] | None = None

    def steps_at_once(self, batch_size: int) -> int:
        cost = batch_size * (len(self.masses) + 8) * self._distance_cost
        if cost >= _LEAST_FILTERED and batch_size >= 16:
            return 1
        return max(min(int(5 * _LEAST_FILTERED / cost), 4096 // batch_size), 2)

    def learn(self, values: np.ndarray, batches: np.ndarray, weights: np.ndarray) -> Lesson:
        size = batches.shape[1]
        if self.steps_at_once(size) == 1:
            weights = weights.reshape(batches.shape)
            lessons = [
                self._learn_filtered(values, *pair) for pair in zip(batches, weights, strict=True)
            ]
            return (
                lessons[0]
                if len(lessons) == 1
                else Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
            )
        rows = batches.ravel()
        lesson = Lesson(np.zeros(len(rows), np.int32), np.ones(len(rows)), np.ones(len(rows)))
        if self._spherical:
            lesson.labels[zero_rows_of(values, rows)] = -1
        learn_batches(
            source_of(values, self._spherical, rows), weights, size, True, self._means, self._ball,
            *lesson, self._scratch[0], 0, len(self.masses),
        )  # fmt: skip
        if not lesson.squares.max() < LARGEST_VALUE:
            check_values(values, rows=rows)
        return lesson

    def give(self, values: Any, clusters: np.ndarray, weights: np.ndarray) -> None:
        rows = as_dense(values)
        self._absorb(source_of(rows, self._spherical), clusters.astype(np.int32), weights)

    def centers(self, clusters: np.ndarray) -> np.ndarray:
        return self._means.centers[clusters]

    def _learn_filtered(self, values: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Lesson:
        matrix, search = self._search_of(values, rows)
        search.forget()
        self._workers.run(partial(search.run, NO_MOVES), len(rows), search.row_cost, 64)
        labels = search.labels[: len(rows)].copy()
        labels[matrix.zero_rows] = -1
        squares = self._absorb(matrix.source, labels, weights)
        return Lesson(labels, squares, search.runners_up(squares))

    def _search_of(self, values: np.ndarray, rows: np.ndarray) -> tuple[Matrix, BatchSearch]:
        centers, shifts = self._means.centers, self._means.shifts
        if self._searching and self._searching[0].n_rows == len(rows):
            self._searching[0].select(values, rows)
            self._searching[1].follow(shifts)
        else:
            sample = rows[spread_sample(len(rows), 64)]
            check_values(values, rows=sample)
            frame, _ = choose_frame(take(source_of(values, self._spherical), sample), are_rows=True)
            matrix = Matrix(values, self._spherical, frame, self._workers, rows)
            self._searching = matrix, batch_search(matrix, PackedCenters(centers))
        shifts[:] = 0
        return self._searching

    def _absorb(self, source: Source, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        n_clusters, squares = len(self.masses), np.ones(len(labels))
        cost = 4 * self._distance_cost * (len(labels) + min(len(labels), n_clusters))
        n_shares = (
            min(self._workers.n_threads, n_clusters) if self._workers.worth_sharing(cost) else 1
        )

        def task(worker: int, start: int, stop: int) -> None:
            first, last = n_clusters * start // n_shares, n_clusters * stop // n_shares
            learn_batches(
                source, weights, len(labels), False, self._means, self._ball, labels,
                squares, squares, self._scratch[worker], first, last,
            )  # fmt: skip

        self._workers.run(task, n_shares, cost / n_shares)
        return squares
