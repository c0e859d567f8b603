"""Matching sparse rows through an index of their rarest terms, which misses no pair."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...data.parts.part import Needs, Part
from ...data.parts.parts import Parts
from ...data.sparse.matrix import SparseMatrix, zeros_by_term
from ...kernels.pairs.lists import Lists
from ...kernels.pairs.sparse import (
    TAIL_SLACK,
    Postings,
    UnitRows,
    match_sparse_rows,
    normalise_rows,
    write_tails,
)
from .matcher import Picked, batches_of

_SAMPLE_ROWS = 1000


class SparseMatcher:
    """Implements `Matcher`. A cell is a term."""

    is_exhaustive = True

    def __init__(self, parts: Parts, threshold: float) -> None:
        self._parts, self._threshold = parts, threshold
        parts.fold(_check, max, Needs())
        self._rarity, self.n_zero_rows = zeros_by_term(parts.shape[1], np.int32), 0
        for values in batches_of(parts, np.arange(len(parts))):
            rows = _canonical(values)
            np.add.at(self._rarity, rows.indices, np.int32(1))
            self.n_zero_rows += int(np.count_nonzero(np.diff(rows.indptr) == 0))
        used = np.flatnonzero(self._rarity)
        self._rarity[used[self._rarity[used].argsort(kind="stable")]] = np.arange(len(used))
        self._n_terms = max(len(used), 1)

    def prepared(self, values: Any) -> Any:
        rows = _canonical(values)
        normalise_rows(rows.indptr.astype(np.int64), rows.data)
        shape = rows.shape[0], self._n_terms
        rows = csr_array((rows.data, self._rarity[rows.indices], rows.indptr), shape)
        rows.sort_indices()
        return rows

    def n_shelves(self, n_loads: int) -> int:
        """A row is copied to a shelf for each indexed term, which only many loads repay."""
        if n_loads <= 4:
            return 1
        sample = self._parts[:: max(len(self._parts) // _SAMPLE_ROWS, 1)]
        n_indexed = len(self._indexed(_unit_rows(self.prepared(sample)))[0])
        copies = n_indexed // sample.shape[0] + 1
        return 1 if n_loads <= 4 * copies else n_loads * copies

    def shelves_of(
        self, values: Any, ranks: np.ndarray, n_shelves: int, are_targets: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        places, stored = self._indexed(_unit_rows(values))
        return places, values.indices[stored] % n_shelves

    def _indexed(self, rows: UnitRows) -> tuple[np.ndarray, np.ndarray]:
        """The row of each value that is indexed, and its place among all values."""
        stored = np.flatnonzero(rows.tails >= np.float64(self._threshold - TAIL_SLACK))
        return rows.starts.searchsorted(stored, "right") - 1, stored

    def match(
        self, queries: Picked, targets: Picked, lists: Lists, shelf: int, n_shelves: int
    ) -> None:
        indexed = _unit_rows(targets.values[targets.places])
        rows = indexed if queries is targets else _unit_rows(queries.values[queries.places])
        owners, stored = self._indexed(indexed)
        terms = indexed.terms[stored]
        order = np.flatnonzero(terms % n_shelves == shelf)
        order = order[terms[order].argsort(kind="stable")]
        starts = np.r_[0, np.bincount(terms[order], minlength=self._n_terms).cumsum()]
        owners = owners[order].astype(np.int32)
        postings = Postings(starts, owners, targets.ranks[owners], indexed.tails[stored[order]])

        def task(_: int, start: int, stop: int) -> None:
            match_sparse_rows(
                rows, queries.slots, indexed, postings, self._threshold, lists, start, stop
            )

        n_pairs = np.square(np.diff(starts), dtype=np.float64).sum() / len(targets.ranks)
        self._parts.workers.run(task, len(queries.ranks), 200 + 10 * n_pairs)


def _check(part: Part) -> int:
    SparseMatrix(part.values, False, part.workers).squared_lengths()
    return 0


def _canonical(values: Any) -> Any:
    """A float64 copy with no repeated term and no stored zero."""
    arrays = values.data.astype(np.float64), values.indices.copy(), values.indptr.copy()
    rows = csr_array(arrays, values.shape)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _unit_rows(values: Any) -> UnitRows:
    starts, terms = values.indptr.astype(np.int64), values.indices.astype(np.int32, copy=False)
    write_tails(rows := UnitRows(starts, terms, values.data, np.empty(len(terms), np.float32)))
    return rows
