"""Making a table of centres, growing its pools, and searching it."""

from typing import Any, Self

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.sparse.filling import count_terms, fill_table
from ...kernels.sparse.search import search_rows
from ...kernels.sparse.source import SparseSource, sparse_source
from ...kernels.sparse.table import (
    N_DENSE,
    N_LISTS,
    N_MEMBERS,
    N_POSTINGS,
    ROOM,
    SHADOW_BLOCK,
    START,
    Scratch,
    Table,
)
from ..checks import as_csr
from ..interface import Lesson
from ..workers import PerWorker
from .matrix import SparseMatrix, new_row, zeros_by_term

_POOLS = {
    N_DENSE: ("dense", "shadow"),
    N_LISTS: ("lists",),
    N_POSTINGS: ("posted_centers", "posted_values"),
    N_MEMBERS: ("members",),
}
# A table that learns starts with this many spare bytes in a pool. They cost nothing until written.
_SPARE = 1 << 22
# A few centres that learn are stored by centre, if a place for every term takes at most this.
_FEW_CENTERS, _MOST_BY_CENTER = 32, 1 << 28


def _lists_of(rooms: np.ndarray, n_spare: int) -> np.ndarray:
    """Empty lists with these rooms, one after another in a pool."""
    lists = np.zeros((len(rooms) + n_spare, 3), np.int64)
    lists[: len(rooms), START], lists[: len(rooms), ROOM] = rooms.cumsum() - rooms, rooms
    return lists


class TermTable:
    def __init__(
        self, source: SparseSource, step: int, lengths: np.ndarray, learns: bool = False
    ) -> None:
        """From checked centres: every `step`-th row of `source`, with these numbers of values."""
        n_centers, width, spare = len(lengths), source.width, _SPARE * learns
        padded = ceil_div(n_centers, SHADOW_BLOCK) * SHADOW_BLOCK
        # Measured on Zen 5: a list of a sixteenth of the centres is as slow as a row of them all.
        longest_list = n_centers // 16 if n_centers > 128 else 0
        places, row = zeros_by_term(width, np.int32), new_row(int(lengths.max()), width)
        terms = np.empty(min(width, int(lengths.sum())) + 1, np.int32)
        terms = terms[: count_terms(source, n_centers, step, places, terms, row)]
        is_dense = places[terms] > longest_list
        dense_terms, listed_terms = terms[is_dense], terms[~is_dense]
        lists = _lists_of(
            np.concatenate([[0], places[listed_terms]]), spare // 24 * (longest_list > 0)
        )
        member_lists = _lists_of(lengths if learns else lengths[:0], 0)
        n_postings, n_members = (
            int(part[:, ROOM].sum()) for part in (lists[: len(listed_terms) + 1], member_lists)
        )
        places[dense_terms], places[listed_terms] = (
            1 + np.arange(len(dense_terms)),
            -1 - np.arange(len(listed_terms)),
        )
        n_dense = min(len(dense_terms) + spare // (8 * n_centers), width) + 1
        spare_postings = spare // 8 * (longest_list > 0)
        by_center = (
            learns and n_centers <= _FEW_CENTERS and (8 * n_centers + 64) * width <= _MOST_BY_CENTER
        )
        self.arrays = Table(
            longest_list=longest_list,
            by_center=by_center,
            places=places,
            dense=aligned(
                (n_centers, width + 1) if by_center else (n_dense, n_centers), np.float64, np.zeros
            ),
            shadow=aligned(
                (width + 1 if by_center else n_dense, padded if n_centers > 16 else 16),
                np.uint16,
                np.zeros,
            ),
            lists=lists,
            posted_centers=np.empty(n_postings + spare_postings + 16, np.int32),
            posted_values=np.empty(n_postings + spare_postings + 16),
            member_lists=member_lists,
            members=np.empty(n_members + spare // 4, np.uint32),
            used=np.array([len(dense_terms) + 1, len(listed_terms) + 1, n_postings, n_members, 0]),
            wanted=np.zeros(len(_POOLS), np.int64),
            sum_squares=np.zeros(n_centers),
            scales=np.zeros(padded),
            squares=np.full(padded, 1e305),
            lengths=np.zeros(padded),
        )
        fill_table(self.arrays, source, step, row)

    @classmethod
    def of(cls, centers: Any, learns: bool = False) -> Self:
        rows = as_csr(centers)
        source = sparse_source(rows.indptr, rows.indices, rows.data, rows.shape[1], False)
        return cls(source, 1, np.diff(rows.indptr), learns)

    def grow(self) -> None:
        """Enlarge the pools that a kernel found too small."""
        larger: dict[str, Any] = {}
        for pool, names in _POOLS.items():
            if pool == N_DENSE and self.arrays.by_center:
                continue
            wanted, used = int(self.arrays.wanted[pool]), self.arrays.used[pool]
            for name in names:
                old = getattr(self.arrays, name)
                if wanted > len(old):
                    make = np.zeros if pool in (N_DENSE, N_LISTS) else np.empty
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
