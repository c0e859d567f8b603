"""Making a table of centres, growing its pools, and searching it."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ...kernels.arrays import aligned, ceil_div
from ...kernels.sparse.learning import fill_table
from ...kernels.sparse.search import Scratch, search_rows
from ...kernels.sparse.source import SparseSource, sparse_source
from ...kernels.sparse.table import N_DENSE, N_LISTS, N_MEMBERS, N_POSTINGS, SHADOW_BLOCK, Table
from ..interface import Lesson
from ..workers import PerWorker
from .matrix import SparseMatrix, new_row, zeros_by_term

_POOLS = {
    N_DENSE: ("dense", "shadow"),
    N_LISTS: ("lists",),
    N_POSTINGS: ("posted_centers", "posted_values"),
    N_MEMBERS: ("members",),
}
# Pools start at up to this many bytes, which cost nothing until they are written.
_FIRST_POOL = 1 << 26


class TermTable:
    def __init__(self, n_centers: int, width: int, n_stored: int, keeps_members: bool) -> None:
        padded = ceil_div(n_centers, SHADOW_BLOCK) * SHADOW_BLOCK
        # Measured on Zen 5: a list of a sixteenth of the centres is as slow as a row of them all.
        longest_list = n_centers // 16 if n_centers > 64 else 0
        n_dense = min(width, n_stored // (longest_list + 1), _FIRST_POOL // (8 * n_centers)) + 1
        n_postings = min(4 * n_stored, _FIRST_POOL // 8) if longest_list else 0
        self.arrays = Table(
            longest_list=longest_list,
            places=zeros_by_term(width, np.int32),
            dense=aligned((n_dense, n_centers), np.float64),
            shadow=aligned((n_dense, padded), np.uint16),
            lists=np.zeros((min(width, n_postings) + 1, 3), np.int64),
            posted_centers=np.empty(n_postings + 16, np.int32),
            posted_values=np.empty(n_postings + 16),
            member_lists=np.zeros((n_centers if keeps_members else 0, 3), np.int64),
            members=np.empty(min(4 * n_stored, _FIRST_POOL // 4) * keeps_members + 1, np.int32),
            used=np.array([1, 1, 0, 0, 0]),
            wanted=np.zeros(len(_POOLS), np.int64),
            sum_squares=np.zeros(n_centers),
            scales=np.zeros(padded),
            squares=np.full(padded, 1e305),
            lengths=np.zeros(padded),
        )
        self.arrays.dense[0] = self.arrays.shadow[0] = 0

    @classmethod
    def of(cls, centers: Any, more_stored: int = 0) -> Self:
        """A table of checked centres. One that expects `more_stored` values can learn."""
        rows = centers if isinstance(centers, csr_array) else csr_array(centers)
        table = cls(
            rows.shape[0], rows.shape[1], rows.nnz + more_stored, keeps_members=more_stored > 0
        )
        source = sparse_source(rows.indptr, rows.indices, rows.data, rows.shape[1], False)
        table.fill(source, 1, int(np.diff(rows.indptr).max()))
        return table

    def fill(self, source: SparseSource, step: int, longest: int) -> None:
        row, done = new_row(longest, source.width), 0
        while (done := fill_table(self.arrays, source, step, row, done)) < len(
            self.arrays.sum_squares
        ):
            self.grow()

    def grow(self) -> None:
        """Enlarge the pools that a kernel found too small."""
        larger: dict[str, Any] = {}
        for pool, names in _POOLS.items():
            wanted, used = int(self.arrays.wanted[pool]), self.arrays.used[pool]
            for name in names:
                old = getattr(self.arrays, name)
                if wanted > len(old):
                    make = np.zeros if pool == N_LISTS else np.empty
                    larger[name] = aligned((2 * wanted, *old.shape[1:]), old.dtype, make)
                    larger[name][:used] = old[:used]
        self.arrays = self.arrays._replace(**larger)

    def search(
        self, matrix: SparseMatrix, rows: np.ndarray, measures: bool, scratches: PerWorker[Scratch]
    ) -> Lesson:
        """The nearest centres of these rows, with exact squares if `measures`. Checks the rows."""
        found = Lesson(np.empty(len(rows), np.int32), np.empty(len(rows)), np.empty(len(rows)))

        def task(worker: int, start: int, stop: int) -> None:
            search_rows(
                matrix.source, self.arrays, rows, measures, *found, scratches[worker], start, stop
            )

        matrix.workers.run(task, len(rows), matrix.row_cost(len(self.arrays.sum_squares)))
        matrix.check_squares(found.squares, rows)
        return found
