"""Each row's nearest centre in three steps, of which the first two run on int8 tensor cores.

`score` finds only the least score in each group, which takes four instructions a score. `nominate`
scores again the one or two groups that are then left to a row, and names the centres that may win.
`settle` measures those in float64. `bounds.py` describes cells and bounds.
"""

import triton
import triton.language as tl

from .bounds import GROUP, SEGMENT, lower_to
from .encoding import (
    ERROR,
    INFINITY,
    LENGTH,
    N_TERMS,
    SCALE,
    SQUARE,
    root_above,
    root_below,
    slack,
)
from .source import squared_distances, tile_rows

# A row's rivals are listed in words: a first place, and a bit for each of WORD places from there.
# Close centres have close places, so they share words. With too many, every centre is a rival.
WORD, MOST_WORDS = tl.constexpr(32), tl.constexpr(32)


@triton.jit
def _scores(
    codes, terms, rows, center_codes, places, scales, squares,
    PADDED: tl.constexpr, STEP: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """|c|^2 - 2 x.c by the codes, of shape (ROWS, GROUP). Both operands run along the columns."""
    products = tl.zeros((ROWS, GROUP), tl.int32)
    for first in range(0, PADDED, STEP):
        columns = first + tl.arange(0, STEP)
        left = tl.load(codes + rows[:, None] * PADDED + columns[None, :])
        right = tl.load(center_codes + places[None, :] * PADDED + columns[:, None])
        products = tl.dot(left, right, products, out_dtype=tl.int32)
    factors = -2 * tl.load(terms + rows * N_TERMS + SCALE)
    return tl.fma(products.to(tl.float32) * scales[None, :], factors[:, None], squares[None, :])


@triton.jit(do_not_specialize=["n_rows", "n_groups"])
def score(
    codes, terms, n_rows, center_codes, center_terms, n_groups, lists, lengths, lower, upper,
    PADDED: tl.constexpr, STEP: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write `lower` and reduce `upper` for a cell's listed rows; with no `lists`, for them all."""
    cell = tl.program_id(0)
    first_row, first = (cell // n_groups).to(tl.int64) * SEGMENT, cell.to(tl.int64) * SEGMENT
    if lists is None:
        length = tl.minimum(n_rows - first_row, SEGMENT).to(tl.int32)
    else:
        length = tl.load(lengths + cell)
    places = tile_rows(cell % n_groups, GROUP)
    other = center_terms + places * N_TERMS
    scales, squares = tl.load(other + SCALE), tl.load(other + SQUARE)
    # One error for the whole group keeps it out of the work for each score.
    most_error, most_length = tl.max(tl.load(other + ERROR)), tl.max(tl.load(other + LENGTH))
    for start in range(0, length, ROWS):
        numbers = start + tl.arange(0, ROWS)
        live = numbers < length
        # Spare lanes score the segment's first row, so that the loads of codes need no mask.
        if lists is None:
            numbers = tl.where(live, numbers, 0)
        else:
            numbers = tl.load(lists + first + numbers, live, other=0).to(tl.int32)
        rows = first_row + numbers
        scores = _scores(
            codes, terms, rows, center_codes, places, scales, squares, PADDED, STEP, ROWS
        )
        own = terms + rows * N_TERMS
        least = tl.min(scores, 1) + tl.load(own + SQUARE)
        error = slack(tl.load(own + ERROR), tl.load(own + LENGTH), most_error, most_length)
        tl.store(lower + first + numbers, root_below(least - error), live)
        # `upper` only falls, so a stale reading of it costs no more than a needless atomic.
        bound = root_above(least + error)
        lower_to(upper + rows, bound, live & (bound < tl.load(upper + rows)))


@triton.jit(do_not_specialize=["n_groups", "n_centers"])
def nominate(
    codes, terms, center_codes, center_terms, n_groups, n_centers, homes, lists, lengths,
    lower, upper, rivals, n_words,
    PADDED: tl.constexpr, STEP: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Add the centres that may beat a listed row's own to `rivals` (rows, MOST_WORDS, 2).

    They come in no fixed order. `lower` is written for the rest of the group.
    """
    cell = tl.program_id(0)
    first_row, first = (cell // n_groups).to(tl.int64) * SEGMENT, cell.to(tl.int64) * SEGMENT
    first_place, lanes = cell % n_groups * GROUP, tl.arange(0, GROUP)
    places = first_place.to(tl.int64) + lanes
    other = center_terms + places * N_TERMS
    scales, squares = tl.load(other + SCALE), tl.load(other + SQUARE)
    errors, center_lengths = tl.load(other + ERROR)[None, :], tl.load(other + LENGTH)[None, :]
    real = (places < n_centers)[None, :]
    length = tl.load(lengths + cell)
    for start in range(0, length, ROWS):
        numbers = start + tl.arange(0, ROWS)
        live = numbers < length
        numbers = tl.load(lists + first + numbers, live, other=0).to(tl.int32)
        rows = first_row + numbers
        own = terms + rows * N_TERMS
        scores = _scores(
            codes, terms, rows, center_codes, places, scales, squares, PADDED, STEP, ROWS
        )
        scores += tl.load(own + SQUARE)[:, None]
        error = slack(
            tl.load(own + ERROR)[:, None], tl.load(own + LENGTH)[:, None], errors, center_lengths
        )
        highest = tl.min(tl.where(real, scores + error, INFINITY), 1)
        limit = tl.minimum(tl.load(upper + rows), root_above(highest))
        others = real & (lanes[None, :] != (tl.load(homes + rows) - first_place)[:, None])
        lowest = scores - error
        # A centre whose interval lies wholly above another's cannot be nearest.
        contends = others & (lowest <= (limit * limit)[:, None])
        rest = tl.min(tl.where(others & ~contends, lowest, INFINITY), 1)
        tl.store(lower + first + numbers, root_below(rest), live)

        bits = tl.where(contends, (1 << lanes % WORD)[None, :], 0)
        for word in tl.static_range(GROUP // WORD):
            marks = tl.sum(tl.where((lanes // WORD == word)[None, :], bits, 0), 1)
            has_some = live & (marks != 0)
            slot = tl.atomic_add(n_words + rows, 1, has_some, sem="relaxed")
            fits, entry = has_some & (slot < MOST_WORDS), rivals + (rows * MOST_WORDS + slot) * 2
            tl.store(entry, first_place + word * WORD, fits)
            tl.store(entry + 1, marks, fits)


@triton.jit(do_not_specialize=["n_rows", "n_centers", "n_groups"])
def settle(
    values, row_stride, column_stride, norms, n_rows, centers, n_centers, n_groups, places, order,
    frame, rivals, n_words, labels, squares, lower, upper,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write `labels`, `squares` and `upper` for rows with rivals. Each loser goes into `lower`."""
    rows = tile_rows(tl.program_id(0), ROWS)
    count = tl.load(n_words + rows, rows < n_rows, other=0)
    contested, crowded = count > 0, count > MOST_WORDS
    count = tl.where(crowded, (n_centers + WORD - 1) // WORD, count)
    if tl.max(count) > 0:
        own, unit = tl.load(labels + rows, contested, other=-1), tl.load(frame + WIDTH)
        bounds = lower + rows // SEGMENT * n_groups * SEGMENT + rows % SEGMENT
        label, least = tl.full((ROWS,), -1, tl.int32), tl.full((ROWS,), INFINITY, tl.float64)
        word, first = tl.zeros((ROWS,), tl.int32), tl.zeros((ROWS,), tl.int32)
        waiting, own_is_due = tl.zeros((ROWS,), tl.int32), own >= 0
        while tl.max(((waiting != 0) | (word < count)).to(tl.int32)) > 0:
            takes, entry = (waiting == 0) & (word < count), rivals + (rows * MOST_WORDS + word) * 2
            listed = takes & ~crowded
            first = tl.where(takes, word * WORD, first)
            first = tl.where(listed, tl.load(entry, listed, other=0), first)
            waiting = tl.where(takes, tl.load(entry + 1, listed, other=-1), waiting)
            word += takes.to(tl.int32)
            bit = tl.where(own_is_due, 0, waiting & -waiting)
            waiting ^= bit
            # A power of two's exponent says which bit it is.
            place = first + (bit.to(tl.float32).to(tl.int32, bitcast=True) >> 23 & 255) - 127
            rival = tl.load(order + place, (bit != 0) & (place < n_centers), other=-1)
            rival = tl.where(own_is_due, own, tl.where(rival == own, -1, rival))
            own_is_due = tl.zeros((ROWS,), tl.int1)
            live = rival >= 0
            square = squared_distances(
                values, row_stride, column_stride, norms, rows, centers, rival, live,
                WIDTH, COLUMNS, ROWS,
            )  # fmt: skip
            wins = live & ((square < least) | ((square == least) & (rival < label)))
            loser = tl.where(wins, label, rival)
            lost = (tl.where(wins, least, square) * unit * unit).to(tl.float32)
            group = tl.load(places + loser, loser >= 0, other=0) // GROUP
            lower_to(bounds + group.to(tl.int64) * SEGMENT, root_below(lost), loser >= 0)
            label, least = tl.where(wins, rival, label), tl.where(wins, square, least)
        tl.debug_barrier()
        tl.store(labels + rows, label, contested)
        tl.store(squares + rows, least, contested)
        tl.store(upper + rows, root_above((least * unit * unit).to(tl.float32)), contested)
