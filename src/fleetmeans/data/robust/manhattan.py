"""Questions about rows that centres answer by Manhattan distance."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.dense.source import source_of
from ...kernels.robust.manhattan import (
    LANES,
    TILE_CENTERS,
    LaneScratch,
    all_by_manhattan,
    nearest_by_manhattan,
)
from ..checks import (
    LARGEST_VALUE,
    as_centers,
    as_csr,
    as_dense,
    check_values,
    is_sparse,
    naming_rows,
    result_dtype,
)
from ..workers import PerWorker, Workers

_VALUES_AT_ONCE = 1 << 20
_WIDE, _WIDE_ROWS = 2048, 64


class ManhattanFinder:
    """Implements `Finder`. As every finder's, its `nearest` gives the squares of the distances.

    Sparse rows are made dense, a few at a time.
    """

    def __init__(self, centers: Any) -> None:
        self._count, self.width = centers.shape
        self._given = as_centers(centers, "cluster_centers_", False)

    @cached_property
    def _dense(self) -> np.ndarray:
        return as_dense(self._given).astype(np.float64, copy=False)

    def labels(self, X: Any, n_threads: int | None) -> np.ndarray:
        return self.closest(X, Workers(n_threads))[0]

    def nearest(self, X: Any, top: int, n_threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        workers = Workers(n_threads)
        if top == 1:
            labels, distances = self.closest(X, workers)
            return labels[:, None], np.square(distances)[:, None]

        def ranked(rows: np.ndarray, centers: np.ndarray) -> list[np.ndarray]:
            table = _table(rows, centers, workers)
            order = table.argsort(axis=1, kind="stable")[:, :top]
            return [order.astype(np.int32), np.square(np.take_along_axis(table, order, 1))]

        labels, squares = self._in_runs(X, ranked)
        return labels, squares

    def distances(self, X: Any, n_threads: int | None) -> np.ndarray:
        dtype, workers = (
            np.promote_types(result_dtype(X.dtype), self._given.dtype),
            Workers(n_threads),
        )
        return self._in_runs(
            X, lambda rows, centers: [_table(rows, centers, workers).astype(dtype)]
        )[0]

    def closest(self, X: Any, workers: Workers) -> list[np.ndarray]:
        """Each row's nearest centre, and its distance."""
        if is_sparse(X):
            return self._in_runs(X, partial(_closest, workers=workers))
        return _closest(X, self._dense, workers)

    def _in_runs(self, X: Any, answer: Callable[..., list[np.ndarray]]) -> list[np.ndarray]:
        results: list[np.ndarray] = []
        for start, rows, centers in self._runs(X):
            with naming_rows(None, start):
                pieces = answer(rows, centers)
            results = results or [np.empty((X.shape[0], *p.shape[1:]), p.dtype) for p in pieces]
            for result, piece in zip(results, pieces, strict=True):
                result[start : start + len(rows)] = piece
        return results

    def _runs(self, X: Any) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each run's first row, its dense rows, and the centres in the same columns."""
        if is_sparse(X):
            check_values(X)  # SciPy trusts the indices that it expands.
        if is_sparse(X) and self.width > _WIDE:
            # A column that is zero on both sides adds nothing, so leaving it out changes no digit.
            centers = as_csr(self._given)
            held = np.union1d(centers.indices, [0])
            for start in range(0, X.shape[0], _WIDE_ROWS):
                rows = X[start : start + _WIDE_ROWS]
                used = np.union1d(held, rows.indices)
                yield start, _in_columns(rows, used), _in_columns(centers, used)
            return
        step = ceil_div(_VALUES_AT_ONCE, self._count + self.width)
        for start in range(0, X.shape[0], step):
            yield start, as_dense(X[start : start + step]), self._dense


def _in_columns(rows: Any, columns: np.ndarray) -> np.ndarray:
    parts = rows.data.astype(np.float64), columns.searchsorted(rows.indices), rows.indptr
    return type(rows)(parts, (rows.shape[0], len(columns))).toarray()


def _closest(rows: np.ndarray, centers: np.ndarray, workers: Workers) -> list[np.ndarray]:
    room = ceil_div(len(rows), LANES) * LANES
    labels, distances = np.empty(room, np.int32), np.empty(room)
    _run(nearest_by_manhattan, rows, centers, workers, labels, distances)
    return [labels[: len(rows)], distances[: len(rows)]]


def _table(rows: np.ndarray, centers: np.ndarray, workers: Workers) -> np.ndarray:
    table = np.empty((len(rows), len(centers)))
    _run(all_by_manhattan, rows, centers, workers, table)
    return table


def _run(
    measure: Any, rows: np.ndarray, centers: np.ndarray, workers: Workers, *results: np.ndarray
) -> None:
    source, (count, width) = source_of(rows), centers.shape
    shapes = (LANES, width), (width, LANES), (count + TILE_CENTERS, LANES)
    scratches = PerWorker(lambda: LaneScratch(*(aligned(each, float) for each in shapes)))

    def task(worker: int, start: int, stop: int) -> None:
        measure(source, centers, *results, scratches[worker], start, stop)

    workers.run(task, len(rows), 3 + (width + 2) * (count + 10) / 25, LANES)
    if not results[-1].max() < LARGEST_VALUE / 2:
        check_values(rows)
