"""Each cluster's sum and mean of sparse rows, brought up to date one cluster at a time."""

from typing import NamedTuple

import numpy as np

from ..arithmetic import divide, normalise
from ..arrays import F64_1D, F64_2D, I32_1D, I64_1D
from ..jit import helper, kernel
from .source import Row, SparseSource, prefetch_ahead, read_sparse_row

SUM, COUNT = range(2)


class Clusters(NamedTuple):
    """A run of entries for each cluster. A count of rows tells when an entry is truly zero."""

    starts: I64_1D
    stops: I64_1D
    terms: I32_1D
    sums: F64_1D
    counts: I32_1D
    means: F64_1D


class Changes(NamedTuple):
    """The rows that join and leave each cluster."""

    starts: I64_1D  # (clusters + 1,)
    rows: I64_1D
    weights: F64_1D  # negative for a row that leaves
    afresh: I32_1D  # (clusters,) 1 where the old sum is dropped and all members are listed
    totals: F64_1D  # (clusters,) the weight of each after the changes


@helper
def _accumulate(
    source: SparseSource, old: Clusters, changes: Changes, cluster: int, terms: np.ndarray,
    tally: np.ndarray, row: Row,
) -> int:  # fmt: skip
    """Sum into `tally`, where a term's COUNT is one more than its rows. List the terms."""
    n_terms = np.uint64(0)
    for at in range(
        old.starts[cluster], old.starts[cluster] if changes.afresh[cluster] else old.stops[cluster]
    ):
        term = terms[n_terms] = old.terms[at]
        tally[term, SUM], tally[term, COUNT] = old.sums[at], old.counts[at] + 1
        n_terms += np.uint64(1)
    last = changes.starts[cluster + 1]
    for change in range(changes.starts[cluster], last):
        prefetch_ahead(source, changes.rows, change, last)
        weight = changes.weights[change]
        step = 1.0 if weight > 0 else -1.0
        count, n_new = np.uint64(read_sparse_row(source, changes.rows[change], row)[0]), 0
        for at in range(count):
            term = row.terms[at]
            seen = tally[term, COUNT]
            n_new += seen == 0
            tally[term, SUM] += weight * row.values[at]
            tally[term, COUNT], row.values[at] = max(seen, 1.0) + step, seen
        # Apart from the loop above, whose loads would wait to learn where these stores go.
        for at in range(count if n_new else np.uint64(0)):
            terms[n_terms] = row.terms[at]
            n_terms += np.uint64(row.values[at] == 0)
    return int(np.int64(n_terms))


@helper
def _squared_shift(old: Clusters, new: Clusters, cluster: int, tally: np.ndarray) -> float:
    total = 0.0
    for at in range(new.starts[cluster], new.stops[cluster]):
        tally[new.terms[at], SUM] = new.means[at]
    for at in range(old.starts[cluster], old.stops[cluster]):
        total += (tally[old.terms[at], SUM] - old.means[at]) ** 2
        tally[old.terms[at], SUM] = 0
    for at in range(new.starts[cluster], new.stops[cluster]):
        total += tally[new.terms[at], SUM] ** 2
        tally[new.terms[at], SUM] = 0
    return total


@kernel
def update_clusters(
    source: SparseSource,
    old: Clusters,
    changes: Changes,
    new: Clusters,
    shifts: F64_1D,
    explained: F64_1D,
    tally: F64_2D,
    row: Row,
    start: int,
    stop: int,
) -> None:
    """Write clusters of `new` from its `starts`, each with one entry to spare.

    One with no mean keeps its old one, and no sum.

    `explained` is 2 S.c - W |c|^2 for the new sum and the old centre. `tally` is (width, 2) zeros.
    """
    for cluster in range(start, stop):
        first, weight = new.starts[cluster], changes.totals[cluster]
        n_terms = _accumulate(source, old, changes, cluster, new.terms[first:], tally, row)
        total = 0.0
        for at in range(old.starts[cluster], old.stops[cluster]):
            total += (2 * tally[old.terms[at], SUM] - weight * old.means[at]) * old.means[at]
        explained[cluster], last = total, first
        for at in range(first, first + n_terms):
            term, entry = new.terms[at], tally[new.terms[at]]
            new.terms[last], new.sums[last], new.counts[last] = term, entry[SUM], entry[COUNT] - 1
            last += entry[COUNT] > 1
            entry[SUM] = entry[COUNT] = 0
        divide(new.means[first:], new.sums[first:], weight, last - first)
        if weight == 0 or source.unit_length and normalise(new.means[first:], last - first) == 0:
            last = first
            for at in range(old.starts[cluster], old.stops[cluster]):
                new.terms[last], new.means[last] = old.terms[at], old.means[at]
                new.sums[last], new.counts[last], last = 0, 0, last + 1
            new.stops[cluster], shifts[cluster] = last, -1  # Its next sum must be made afresh.
            continue
        new.stops[cluster] = last
        shifts[cluster] = np.sqrt(_squared_shift(old, new, cluster, tally))
