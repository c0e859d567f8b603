"""A CSR matrix as the kernels see it, and the scratch that reading it takes."""

import mmap
from typing import Any

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.sparse.measures import measure_lengths
from ...kernels.sparse.source import Row, sparse_source
from ...kernels.sparse.table import SHADOW_BLOCK, Scratch
from ..checks import LARGEST_VALUE, check_values
from ..store import UNKEPT, Store
from ..workers import PerWorker, Workers


def zeros_by_term(width: int, dtype: Any) -> np.ndarray:
    """Zeros that take memory only where they are written, a small page at a time."""
    size = width * np.dtype(dtype).itemsize
    if size <= 1 << 22:
        return np.zeros(width, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)


def new_row(longest: int, width: int) -> Row:
    terms, values = aligned((longest + 16,), np.uint32), aligned((longest + 16,), np.float64)
    return Row(terms, values, zeros_by_term(width, np.int32))


def new_scratch(longest: int, width: int, n_centers: int) -> Scratch:
    room, padded = longest + 16, ceil_div(n_centers, SHADOW_BLOCK) * SHADOW_BLOCK
    return Scratch(
        row=new_row(longest, width),
        dense_places=np.empty(room, np.uint32),
        factors=np.empty(room, np.float32),
        listed=np.empty(room, np.uint32),
        olds=np.empty(room),
        rough=aligned((padded,), np.float32),
        scores=aligned((padded,), np.float64),
        candidates=np.empty(padded + SHADOW_BLOCK, np.uint32),
    )


class SparseMatrix:
    """Making one reads nothing of `values`, which comes from `checks.as_matrix`."""

    def __init__(self, values: Any, spherical: bool, workers: Workers) -> None:
        self.values, self.workers = values, workers
        self.n_rows, self.width = values.shape
        self._parts = values.indptr, values.indices, values.data
        self.source = sparse_source(*self._parts, self.width, spherical)
        self.mean_length = self.source.n_stored / self.n_rows

    def longest(self, rows: np.ndarray | None = None) -> int:
        starts = self.values.indptr
        lengths = starts[1:] - starts[:-1] if rows is None else starts[rows + 1] - starts[rows]
        return min(max(int(lengths.max(initial=0)), 0), self.source.n_stored)

    def scratches(self, n_centers: int) -> PerWorker[Scratch]:
        longest = self.longest()
        return PerWorker(lambda: new_scratch(longest, self.width, n_centers))

    def row_cost(self, n_centers: int) -> float:
        """About the nanoseconds that a row takes against a table."""
        return 50 + n_centers / 4 + self.mean_length * (2 + n_centers / 64)

    def check_squares(self, squares: np.ndarray, rows: np.ndarray | None = None) -> None:
        """A bad row shows in any squared distance from it."""
        if not squares.max(initial=0) < LARGEST_VALUE:
            suspects = np.flatnonzero(~(squares < LARGEST_VALUE))
            check_values(self.values, rows=suspects if rows is None else rows[suspects])

    def squared_lengths(self, store: Store = UNKEPT) -> np.ndarray:
        """Check every row on the way."""
        squares = store.array("squares", (self.n_rows,), np.float64)
        repeats = store.recall("repeats", lambda: self._measure(squares))
        self.source = self.source._replace(may_repeat=repeats)
        return squares

    def _measure(self, squares: np.ndarray) -> bool:
        scratches = self.scratches(0)

        def task(worker: int, start: int, stop: int) -> bool:
            return measure_lengths(self.source, squares, scratches[worker].row, start, stop)

        repeats = any(self.workers.run(task, self.n_rows, self.row_cost(0) / 2))
        self.check_squares(squares)
        return repeats
