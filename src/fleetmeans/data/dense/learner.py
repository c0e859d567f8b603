"""Mini-batch learning on dense rows."""

from typing import Any

import numpy as np

from ...kernels.arrays import BLOCK, aligned
from ...kernels.dense.learning import Means, learn_batches
from ...kernels.dense.source import Source, source_of
from ...kernels.projection import Ball
from ..checks import LARGEST_VALUE, as_dense, check_values
from ..interface import Lesson
from ..memory import suit_lanes
from ..weights import zero_rows_of
from ..workers import PerWorker, Workers
from .choice import batch_search
from .encoded import Matrix, take
from .frame import choose_frame, large_offsets, spread_sample
from .measures import nearest_centers
from .panels import ALONE, PackedCenters
from .routing import LEAST_ROUTED, RoutedSearch
from .searches import NO_MOVES, BatchSearch
from .tile_search import TileSearch

# Nanoseconds. A batch that takes less without a filter does not repay the calls that one needs.
_LEAST_FILTERED = 60_000


class DenseLearner:
    def __init__(
        self, centers: Any, spherical: bool, ball: Ball, workers: Workers, may_miss: bool
    ) -> None:
        n_clusters, width = shape = centers.shape
        self.masses = np.zeros(n_clusters)
        self._means = Means(
            offsets=np.zeros(0),
            sums=aligned(shape, np.float64),
            masses=self.masses,
            centers=aligned(shape, np.float64),
            stale=np.full(n_clusters, ball.radius < np.inf, np.int32),
            shifts=np.zeros(n_clusters),
        )
        self._means.sums[:] = self._means.centers[:] = as_dense(centers)
        self._seeks_offsets = not spherical and ball.radius == np.inf
        self._spherical, self._ball, self._workers = spherical, ball, workers
        self._scratch = PerWorker(
            lambda: (aligned((2, width), np.float64), np.empty(BLOCK, np.int64))
        )
        self._distance_cost = 4 + width / 16
        self._routes = may_miss and n_clusters >= LEAST_ROUTED and not suit_lanes(*shape)
        self._bounds_runners_up, self._n_seen, self._renew_at = may_miss, 0, 0
        self._searching: tuple[Matrix, BatchSearch] | None = None

    def steps_at_once(self, batch_size: int) -> int:
        cost = batch_size * (len(self.masses) + 8) * self._distance_cost
        if cost >= _LEAST_FILTERED and batch_size >= 16:
            return 1
        return max(min(int(5 * _LEAST_FILTERED / cost), 4096 // batch_size), 2)

    def learn(self, values: np.ndarray, batches: np.ndarray, weights: np.ndarray) -> Lesson:
        size = batches.shape[1]
        self._find_offsets(values, batches.ravel())
        if self.steps_at_once(size) == 1:
            (rows,) = batches
            return self._learn_filtered(values, rows, weights)
        rows = batches.ravel()
        lesson = Lesson(np.zeros(len(rows), np.int32), np.ones(len(rows)), np.ones(len(rows)))
        if self._spherical:
            lesson.labels[zero_rows_of(values, rows)] = -1
        learn_batches(
            source_of(values, self._spherical, rows), weights, size, True, self._means, self._ball,
            self._spherical, *lesson, *self._scratch[0], 0, len(self.masses),
        )  # fmt: skip
        if not lesson.squares.max() < LARGEST_VALUE:
            check_values(values, rows=rows)
        return lesson

    def give(
        self, values: Any, clusters: np.ndarray, weights: np.ndarray, are_means: bool = False
    ) -> None:
        rows = as_dense(values)
        self._find_offsets(rows, np.arange(len(rows)))
        if self._routes:  # Centres that jump leave their groups.
            self._renew_at = 0
        self._absorb(
            source_of(rows, self._spherical and not are_means), clusters.astype(np.int32), weights
        )

    def mean_lengths(self, clusters: np.ndarray) -> np.ndarray:
        lengths, weighty = np.ones(len(clusters)), (self.masses[clusters] > 0) & self._spherical
        means = self._means.sums[clusters[weighty]] / self.masses[clusters[weighty], None]
        lengths[weighty] = np.linalg.norm(means, axis=1)
        return lengths

    def centers(self, clusters: np.ndarray) -> np.ndarray:
        return self._means.centers[clusters]

    def _find_offsets(self, values: np.ndarray, rows: np.ndarray) -> None:
        """Once, from where the first rows and the seeds agree."""
        if self._seeks_offsets:
            some, means = rows[spread_sample(len(rows), 8)], self._means
            check_values(values, rows=some)
            seeds = means.centers[spread_sample(len(means.centers), 8)]
            offsets = large_offsets(np.concatenate([take(source_of(values), some), seeds]))
            if offsets.any():
                self._means = means._replace(offsets=offsets)
                means.sums[:] -= offsets
            self._seeks_offsets = False

    def _learn_filtered(self, values: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Lesson:
        matrix, search = self._search_of(values, rows)
        search.forget()
        # A tile search's bounds on runners-up vary with its ranges, so threads must not set those.
        is_tiled = isinstance(search, TileSearch)
        piece = min(64 << (len(rows) // 1024).bit_length(), 1024) if is_tiled else 64

        def task(worker: int, start: int, stop: int) -> None:
            for first in range(start, stop, piece if is_tiled else stop):
                search.run(NO_MOVES, worker, first, min(first + piece, stop) if is_tiled else stop)

        self._workers.run(task, len(rows), search.row_cost, piece)
        labels = search.labels[: len(rows)].copy()
        labels[matrix.zero_rows] = -1
        squares = self._absorb(matrix.source, labels, weights)
        return Lesson(
            labels, squares, search.runners_up(squares) if self._bounds_runners_up else squares
        )

    def _search_of(self, values: np.ndarray, rows: np.ndarray) -> tuple[Matrix, BatchSearch]:
        is_stale = self._n_seen >= self._renew_at
        if self._searching and self._searching[0].n_rows == len(rows) and not is_stale:
            self._searching[0].select(values, rows)
            self._searching[1].follow(self._means.shifts)
        else:
            self._searching = None  # Frees the old before making the new.
            self._searching = self._new_search(values, rows)
            # Its choices go stale as centres drift, which they do ever more slowly.
            self._renew_at = (3 if self._routes else 10) * self._n_seen + 2 * len(self.masses)
        self._means.shifts[:], self._n_seen = 0, self._n_seen + len(rows)
        return self._searching

    def _new_search(self, values: np.ndarray, rows: np.ndarray) -> tuple[Matrix, BatchSearch]:
        """Choose a form, and routes, on a sample and in one thread, so that they are repeatable."""
        packed = PackedCenters(self._means.centers)
        some = rows[spread_sample(len(rows), 512 if self._routes else 128)]
        few = some[:: len(some) // 64 + 1]
        check_values(values, rows=few)
        frame, _ = choose_frame(take(source_of(values, self._spherical), few), are_rows=True)
        sample, exact = Matrix(values, self._spherical, frame, ALONE, some), 0.0
        if not suit_lanes(*packed.centers.shape):
            packed.panels(frame, self._workers)
            exact = float(nearest_centers(sample, packed, 1)[1].sum())
        matrix = Matrix(values, self._spherical, sample.encoding.frame, self._workers, rows)
        matrix.may_switch = False
        routed = RoutedSearch(matrix, packed.centers, sample, exact) if self._routes else None
        return matrix, routed if routed and routed.is_worthwhile else batch_search(matrix, packed)

    def _absorb(self, source: Source, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        n_clusters, squares = len(self.masses), np.ones(len(labels))
        cost = 4 * self._distance_cost * (len(labels) + min(len(labels), n_clusters))
        # Each thread looks at every label, which for narrow rows costs what it would save.
        is_shared = source.width >= 24 and self._workers.worth_sharing(cost)
        n_shares = min(self._workers.n_threads, n_clusters) if is_shared else 1

        def task(worker: int, start: int, stop: int) -> None:
            first, last = n_clusters * start // n_shares, n_clusters * stop // n_shares
            learn_batches(
                source, weights, len(labels), False, self._means, self._ball, self._spherical,
                labels, squares, squares, *self._scratch[worker], first, last,
            )  # fmt: skip

        self._workers.run(task, n_shares, cost / n_shares)
        return squares
