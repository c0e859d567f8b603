"""Filling a new table with centres, which are every `step`-th row of a source."""

import numpy as np

from ..arrays import I32_1D
from ..jit import kernel
from .source import Row, SparseSource, read_sparse_row
from .table import LENGTH, SIGNED, START, Table, plus, set_dense, set_scale


@kernel
def count_terms(
    source: SparseSource, n_centers: int, step: int, counts: I32_1D, terms: I32_1D, row: Row
) -> int:
    """Count the centres that hold each term, and list the terms. Return how many there are."""
    n_terms = np.uint64(0)
    for center in range(n_centers):
        for at in range(np.uint64(read_sparse_row(source, center * step, row)[0])):
            term = terms[n_terms] = row.terms[at]
            n_terms += np.uint64(counts[term] == 0)
            counts[term] += 1
    return int(np.int64(n_terms))


@kernel
def fill_table(table: Table, source: SparseSource, step: int, row: Row) -> None:
    """Each term must have its place, and each list its room."""
    for center in range(len(table.sum_squares)):
        count, table.sum_squares[center], signed = read_sparse_row(source, center * step, row)
        table.used[SIGNED] |= signed
        set_scale(table, center, 1.0)
        for at in range(np.uint64(count)):
            place, value = table.places[row.terms[at]], plus(0.0, row.values[at])
            if place > 0:
                set_dense(table, place, center, value)
            else:
                entry = table.lists[np.uint32(-place)]
                end = np.uint64(entry[START] + entry[LENGTH])
                table.posted_centers[end], table.posted_values[end] = center, value
                entry[LENGTH] += 1
        for at in range(count if len(table.member_lists) else 0):
            table.members[table.member_lists[center, START] + at] = row.terms[at]
            table.member_lists[center, LENGTH] = count
