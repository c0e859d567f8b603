"""Yinyang's bounds (Ding et al., ICML 2015), and the lists of rows that they leave in play.

Centres are put in an order, in which each has a place, and every GROUP places are a group. A cell
is one group and one SEGMENT of rows. Cells are numbered by segment and then group, so programs that
run together read the same codes. `lower` (cells, SEGMENT) bounds a row's distance to the group's
centres other than its own, and `upper` (rows,) its distance to the nearest centre. Both are
float32, in the frame's units. A row that is to have no label has a negative `upper`.
"""

import triton
import triton.language as tl

from .encoding import DOWN, ERROR, LENGTH, N_TERMS, SCALE, SQUARE, UP, root_above, slack
from .source import tile_rows

GROUP, SEGMENT = tl.constexpr(128), tl.constexpr(2048)


@triton.jit
def lower_to(bounds, distances, mask):
    """Floats that are not negative are in the order of their bits."""
    bits = bounds.to(tl.pointer_type(tl.int32), bitcast=True)
    tl.atomic_min(bits, distances.to(tl.int32, bitcast=True), mask, sem="relaxed")


@triton.jit(do_not_specialize=["n_rows"])
def follow_own(
    codes, terms, n_rows, center_codes, center_terms, places, drifts, labels, homes, upper,
    PADDED: tl.constexpr, STEP: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Renew `upper` where a row's centre has drifted, and write that centre's place to `homes`."""
    rows = tile_rows(tl.program_id(0), ROWS)
    label = tl.load(labels + rows, rows < n_rows, other=-1)
    home = tl.load(places + label, label >= 0, other=-1)
    tl.store(homes + rows, home, rows < n_rows)
    drift = tl.load(drifts + label, label >= 0, other=0.0)
    live, place = drift > 0, home.to(tl.int64)
    products = tl.zeros((ROWS, STEP), tl.int32)
    for first in range(0, PADDED, STEP):
        columns = first + tl.arange(0, STEP)[None, :]
        point = tl.load(codes + rows[:, None] * PADDED + columns, live[:, None], other=0)
        center = tl.load(center_codes + place[:, None] * PADDED + columns, live[:, None], other=0)
        products += point.to(tl.int32) * center.to(tl.int32)
    own, other = terms + rows * N_TERMS, center_terms + place * N_TERMS
    product = tl.sum(products, 1).to(tl.float32) * tl.load(other + SCALE, live)
    score = tl.load(other + SQUARE, live) - 2 * tl.load(own + SCALE, live) * product
    score += tl.load(own + SQUARE, live)
    error = slack(
        tl.load(own + ERROR, live), tl.load(own + LENGTH, live),
        tl.load(other + ERROR, live), tl.load(other + LENGTH, live),
    )  # fmt: skip
    # d(x, new c) <= d(x, old c) + drift
    bound = tl.minimum((tl.load(upper + rows, live) + drift) * UP, root_above(score + error))
    tl.debug_barrier()
    tl.store(upper + rows, bound, live)


@triton.jit(do_not_specialize=["n_rows", "n_groups"])
def list_rows(lower, upper, n_rows, n_groups, homes, group_drifts, lists, lengths, n_needed):
    """Write the rows of each cell that its bounds leave in play to int16 `lists` and `lengths`.

    If there are `group_drifts`, `lower` first follows them, and a row is counted in `n_needed` but
    not listed for the group that is its home: only `nominate` can leave its own centre out.
    """
    cell = tl.program_id(0)
    group, first = cell % n_groups, cell.to(tl.int64) * SEGMENT
    numbers, rows = tl.arange(0, SEGMENT), tile_rows(cell // n_groups, SEGMENT)
    live = rows < n_rows
    bound = tl.load(lower + first + numbers, live, other=0.0)
    if group_drifts is not None:
        drift = tl.load(group_drifts + group)
        if drift > 0:  # d(x, new c) >= d(x, old c) - drift
            bound = tl.maximum((bound - drift) * DOWN, 0.0)
            tl.debug_barrier()
            tl.store(lower + first + numbers, bound, live)
    # Past this, every centre of the group is farther than the nearest, and none even ties.
    needed = bound <= tl.load(upper + rows, live, other=-1.0)
    if group_drifts is not None:
        tl.store(n_needed + cell, tl.sum(needed.to(tl.int32)))
        needed &= tl.load(homes + rows, live, other=0) // GROUP != group
    ones = needed.to(tl.int32)
    tl.store(lists + first + tl.cumsum(ones, 0) - 1, numbers.to(tl.int16), needed)
    tl.store(lengths + cell, tl.sum(ones))
