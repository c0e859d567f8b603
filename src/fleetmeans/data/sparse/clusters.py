"""Sparse centres while they are iterated: their sums, their means, and a table to search."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...kernels.arrays import starts_of
from ...kernels.sparse.source import sparse_source
from ...kernels.sparse.sums import Changes, Clusters, update_clusters
from ..checks import as_csr, with_dtype
from ..workers import PerWorker
from .matrix import SparseMatrix, new_row, zeros_by_term
from .table import TermTable


def _new_clusters(starts: np.ndarray, room: int) -> Clusters:
    terms, counts = np.empty(room, np.int32), np.empty(room, np.int32)
    return Clusters(starts, starts.copy(), terms, np.empty(room), counts, np.empty(room))


class SparseCenters:
    """Never changed once made. Only their means are pickled, as a CSR array."""

    def __init__(self, clusters: Clusters, width: int) -> None:
        self.count, self._clusters, self._width = len(clusters.starts), clusters, width

    @classmethod
    def of(cls, centers: Any) -> "SparseCenters":
        rows = with_dtype(as_csr(centers), np.dtype(np.float64))
        starts = rows.indptr.astype(np.int64)
        clusters = _new_clusters(starts[:-1], 0)._replace(
            stops=starts[1:], terms=rows.indices.astype(np.int32), means=rows.data
        )
        return cls(clusters, rows.shape[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseCenters.of, (self.means(),)

    @cached_property
    def table(self) -> TermTable:
        clusters = self._clusters
        edges = np.stack([clusters.starts, clusters.stops], axis=1).ravel()  # Odd rows are gaps.
        source = sparse_source(edges, clusters.terms, clusters.means, self._width, False)
        return TermTable(source._replace(may_repeat=False), 2, clusters.stops - clusters.starts)

    def means(self) -> Any:
        return self._as_csr(self._clusters.means)

    def sums(self) -> Any:
        return self._as_csr(self._clusters.sums)

    def rounded(self, dtype: np.dtype) -> tuple["SparseCenters", Any]:
        """These centres with their means rounded, and those means in `dtype`."""
        clusters, means = self._clusters, np.empty_like(self._clusters.means)
        for run in map(slice, clusters.starts, clusters.stops):
            means[run] = clusters.means[run].astype(dtype)
        centers = SparseCenters(clusters._replace(means=means), self._width)
        return centers, with_dtype(centers.means(), dtype)

    def _as_csr(self, values: np.ndarray) -> Any:
        clusters = self._clusters
        runs = list(map(slice, clusters.starts, clusters.stops))
        parts = (np.concatenate([part[run] for run in runs]) for part in (values, clusters.terms))
        starts = starts_of(clusters.stops - clusters.starts)
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_array((*parts, narrow), (self.count, self._width))

    def updated(
        self, matrix: SparseMatrix, changes: Changes
    ) -> tuple["SparseCenters", np.ndarray, np.ndarray]:
        """The new centres, with the shifts and explained inertia of `update_clusters`."""
        old, width, starts = self._clusters, self._width, matrix.values.indptr
        lengths = starts[changes.rows + 1] - starts[changes.rows]
        n_read = np.diff(starts_of(lengths)[changes.starts])
        rooms = np.minimum(old.stops - old.starts + n_read, width) + 1
        new = _new_clusters(rooms.cumsum() - rooms, int(rooms.sum()))
        shifts, explained = np.empty((2, self.count))
        longest = int(lengths.max(initial=0))
        scratches = PerWorker(
            lambda: (zeros_by_term(2 * width, np.float64).reshape(-1, 2), new_row(longest, width))
        )

        def task(worker: int, start: int, stop: int) -> None:
            tally, row = scratches[worker]
            update_clusters(
                matrix.source, old, changes, new, shifts, explained, tally, row, start, stop
            )

        matrix.workers.run(task, self.count, (3 * n_read.sum() + 8 * rooms.sum()) / self.count + 50)
        return SparseCenters(new, width), shifts, explained
