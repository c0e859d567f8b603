"""Clusters' sums with no atomics, so that they are the same on every run.

`moves` are sorted by cluster, and `starts` (clusters + 1,) says where each cluster's begin. They
are cut into runs of one length, so that a huge cluster is shared out. A row of a tile adds one run
in order, and then one cluster's runs in order. Totals are laid out as in `kernels.dense.sums`.
"""

import triton
import triton.language as tl

from ..dense import sums
from .encoding import ERROR, INFINITY, LENGTH, N_TERMS
from .source import read, tile_rows

WEIGHT, COUNT, CHURN, N_TALLIES = map(
    tl.constexpr, (sums.WEIGHT, sums.COUNT, sums.CHURN, sums.N_TALLIES)
)


@triton.jit(do_not_specialize=["n_runs", "run_length", "n_clusters"])
def sum_runs(
    values, row_stride, column_stride, norms, weights, terms, offsets, moves, starts, first_runs,
    owners, n_runs, run_length, n_clusters, partial,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write `partial` (runs, totals). A move is a row that joins, or -1 - row if it leaves.

    `owners` are the runs' clusters. Rows are summed less `offsets`. Churn takes the frame's unit
    as half of a typical length, which errs toward summing afresh.
    """
    n_blocks = tl.cdiv(WIDTH, COLUMNS)
    block, runs = tl.program_id(0) % n_blocks, tile_rows(tl.program_id(0) // n_blocks, ROWS)
    columns = block * COLUMNS + tl.arange(0, COLUMNS)
    owner = tl.load(owners + runs, runs < n_runs, other=n_clusters)
    used, inside = owner < n_clusters, (columns < WIDTH)[None, :]
    start = tl.load(starts + owner, used, other=0)
    start += (runs - tl.load(first_runs + owner, used, other=0)) * run_length
    length = tl.minimum(tl.load(starts + owner + 1, used, other=0) - start, run_length)
    length = tl.where(used, length, 0).to(tl.int32)
    offset = tl.load(offsets + columns[None, :], inside, other=0.0)
    total, mass = tl.zeros((ROWS, COLUMNS), tl.float64), tl.zeros((ROWS,), tl.float64)
    count, churn = tl.zeros((ROWS,), tl.int32), tl.zeros((ROWS,), tl.float64)
    for turn in range(tl.max(length)):
        live = turn < length
        move = tl.load(moves + start + turn, live, other=0)
        rows, weight = tl.where(move < 0, -1 - move, move), live.to(tl.float64)
        if weights is not None:
            weight = tl.load(weights + rows, live, other=0.0)
            live &= weight > 0
        # Spare lanes add row 0 with no weight: Triton 3.6 fails to compile a mask by `live` here.
        point = read(values, row_stride, column_stride, rows, columns, inside)
        if norms is not None:
            norm = tl.load(norms + rows, live, other=1.0)
            point = point / tl.where(norm == 0, 1.0, norm)[:, None]
        leaves = live & (move < 0)
        reach = tl.load(terms + rows * N_TERMS + LENGTH, leaves, other=0.0)
        is_wild = tl.load(terms + rows * N_TERMS + ERROR, leaves, other=0.0) == INFINITY
        churn += tl.where(leaves, weight * tl.where(is_wild, INFINITY, 1 + 2 * reach), 0.0)
        weight = tl.where(leaves, -weight, weight)
        total += (point - offset) * weight[:, None]
        mass += weight
        count += tl.where(leaves, -1, live.to(tl.int32))
    own = partial + runs * (WIDTH + N_TALLIES)
    tl.store(own[:, None] + columns[None, :], total, used[:, None] & inside)
    if block == 0:
        tl.store(own + WIDTH + WEIGHT, mass, used)
        tl.store(own + WIDTH + COUNT, count.to(tl.float64), used)
        tl.store(own + WIDTH + CHURN, churn, used)


@triton.jit(do_not_specialize=["n_clusters"])
def join_runs(
    partial, first_runs, n_clusters, totals,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write `totals` (clusters, WIDTH), where WIDTH includes the tallies."""
    n_blocks = tl.cdiv(WIDTH, COLUMNS)
    clusters = tile_rows(tl.program_id(0) // n_blocks, ROWS)
    columns = (tl.program_id(0) % n_blocks * COLUMNS + tl.arange(0, COLUMNS))[None, :]
    live = clusters < n_clusters
    first = tl.load(first_runs + clusters, live, other=0)
    length = (tl.load(first_runs + clusters + 1, live, other=0) - first).to(tl.int32)
    total = tl.zeros((ROWS, COLUMNS), tl.float64)
    for turn in range(tl.max(length)):
        mask = (turn < length)[:, None] & (columns < WIDTH)
        total += tl.load(partial + (first + turn)[:, None] * WIDTH + columns, mask, other=0.0)
    tl.store(totals + clusters[:, None] * WIDTH + columns, total, live[:, None] & (columns < WIDTH))
