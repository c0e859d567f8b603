"""Questions about dense rows that a fitted model answers: labels, neighbours and distances."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.counts import WILD
from ...kernels.dense.ranking import RANK_ROWS, rank_rows
from ...kernels.dense.source import source_of
from ..checks import as_centers, as_dense, check_values, naming_rows, result_dtype
from ..weights import zero_rows_of
from ..workers import Workers
from .encoded import Encoding, Matrix
from .frame import choose_frame, spread_sample
from .layout import by_rows, is_by_columns
from .measures import (
    all_distances,
    nearest_centers,
    nearest_labels,
    rank_scratch,
    table_panels,
    undirected,
)
from .panels import PackedCenters

# Hardware follows this many columns at once. Wider rows are copied, so many bytes for each thread.
_MOST_STREAMS, _COPIED_AT_ONCE = 16, 1 << 22


class _FewRows(threading.local):
    """Each thread's arguments for ranking a few rows, which take longer to make than to use."""

    def __init__(self) -> None:
        self.top = 0

    def prepare(self, finder: "DenseFinder", top: int) -> None:
        self.rows = np.empty((RANK_ROWS, finder.width))
        self.labels = np.empty((RANK_ROWS, top), np.int32)
        self.squares = np.empty((RANK_ROWS, top))
        scratch = rank_scratch(*finder.packed.centers.shape)
        panels = finder.packed.panels(finder.frame, Workers(None))
        self.counts, self.top = scratch.counts, top
        self.arguments = (
            source_of(self.rows, finder.spherical), finder.frame,
            Encoding(finder.frame, RANK_ROWS, stored=False).sketch(0), finder.packed.centers,
            panels, self.labels, self.squares, scratch, 0,
        )  # fmt: skip


class DenseFinder:
    """Implements `Finder` with its own copy of the centres."""

    def __init__(self, centers: Any, spherical: bool) -> None:
        self.width, self.spherical, self._dtype = centers.shape[1], spherical, centers.dtype
        own = aligned(centers.shape, np.float64)
        own[:] = as_centers(as_dense(centers), "cluster_centers_", spherical)
        self.frame, _ = choose_frame(own[spread_sample(len(own), 64)])
        self.packed = PackedCenters(own)
        self._few = _FewRows()

    def labels(self, X: np.ndarray, n_threads: int | None) -> np.ndarray:
        if len(X) > RANK_ROWS:
            return self._ask(X, n_threads, lambda matrix: (nearest_labels(matrix, self.packed),))[0]
        if self.spherical:
            return self.nearest(X, 1, n_threads)[0][:, 0]
        return self._rank_few(X, 1).labels[: len(X), 0].copy()

    def nearest(
        self, X: np.ndarray, top: int, n_threads: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        if len(X) > RANK_ROWS:
            labels, squares = self._ask(
                X, n_threads, lambda matrix: nearest_centers(matrix, self.packed, top)
            )
            return labels, squares
        few = self._rank_few(X, top)
        labels, squares = few.labels[: len(X)].copy(), few.squares[: len(X)].copy()
        return undirected(labels, squares, zero_rows_of(X)) if self.spherical else (labels, squares)

    def distances(self, X: np.ndarray, n_threads: int | None) -> np.ndarray:
        matrix = self._matrix(X, n_threads)
        check_values(matrix.values)
        dtype = np.promote_types(result_dtype(X.dtype), result_dtype(self._dtype))
        distances = all_distances(matrix, self._table_panels, len(self.packed.centers), dtype)
        distances[matrix.zero_rows] = 1
        return distances

    @cached_property
    def _table_panels(self) -> np.ndarray:
        return table_panels(self.packed.centers)

    def _matrix(self, X: np.ndarray, n_threads: int | None) -> Matrix:
        return Matrix(X, self.spherical, self.frame, Workers(n_threads))

    def _ask(
        self, X: np.ndarray, n_threads: int | None, ask: Callable[[Matrix], tuple[np.ndarray, ...]]
    ) -> tuple[np.ndarray, ...]:
        if not is_by_columns(X) or X.shape[1] <= _MOST_STREAMS:
            return ask(self._matrix(X, n_threads))
        workers = Workers(n_threads)
        step = min(
            ceil_div(workers.n_threads * _COPIED_AT_ONCE, X[0].nbytes * BLOCK) * BLOCK, len(X)
        )
        room, answers = np.empty((step, self.width), X.dtype), []
        for first in range(0, len(X), step):
            with naming_rows(None, first):
                rows = by_rows(X[first : first + step], workers, room)
                answers.append(ask(self._matrix(rows, n_threads)))
        return tuple(map(np.concatenate, zip(*answers, strict=True)))

    def _rank_few(self, X: np.ndarray, top: int) -> _FewRows:
        few = self._few
        if few.top != top:
            few.prepare(self, top)
        few.rows[: len(X)] = X
        rank_rows(*few.arguments, len(X))
        if few.counts[WILD]:
            few.counts[WILD] = 0
            check_values(X)
        return few
