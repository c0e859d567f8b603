"""Settling the rows that a tile search leaves in doubt, and the scratch that lists them."""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import squared_distance_fetching
from ..arrays import F32_1D, F32_2D, F64_1D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes, count_bits, lowest_bit
from ..jit import helper, inlined
from ..vectors import (
    I64,
    Value,
    Variable,
    constant,
    emitted,
    loop,
)
from .ages import lower_to
from .counts import READ, WASTED
from .encoding import DOWN, FAR, TINY_SQUARE, UP
from .panels import PANEL, Panels
from .source import Source, fetch_row, read_row, rows_ahead
from .tile import LANES


class Scratch(NamedTuple):
    """One thread's working memory. Rows are numbered within their block."""

    values: F64_1D  # (width,)
    limits: F32_1D  # (BLOCK,)
    old_labels: I32_1D  # (BLOCK,)
    own_slots: I32_1D  # (BLOCK,) negative for a row with no label
    staged: I32_1D  # (BLOCK,)
    no_bounds: F32_2D  # (1, BLOCK) stands in for `lower_bounds`
    rows: U32_1D  # (BLOCK + LIST_PADDING,) those that need the current group
    lower: F32_2D  # (RUN, PANEL)
    least: F32_1D  # (RUN,)
    hits: U32_1D  # (RUN + LANES,) places in `lower`
    # A row's rivals are a linked list with an entry for each panel that holds any.
    last_rivals: I32_1D  # (BLOCK,) -1 for none, and between searches
    rivals_before: I32_1D  # (MAX_RIVALS,)
    rival_panels: I32_1D  # (MAX_RIVALS,)
    rival_lanes: U32_1D  # (MAX_RIVALS,) a bit for each
    rival_lower: F32_1D  # (MAX_RIVALS,) bounds all of them
    doubtful: U32_1D  # (BLOCK + LANES,)
    counts: I64_1D  # (N_COUNTS,)


@emitted("int64")
def _rows_with_rivals(scratch: Any, size: Value) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        append_lanes(scratch.last_rivals.load(first, LANES) > -1, first, scratch.doubtful, count)
    return count.value


@inlined
def _bound_loser(table: np.ndarray, span: int, panel: int, row: int, square: np.float32) -> None:
    group = np.uint32(panel) // np.uint32(span)
    distance = min(np.sqrt(max(square, np.float32(0))), np.float32(FAR)) * DOWN
    lower_to(table[group], row, distance)


@helper
def _drop_beaten_rivals(
    panels: Panels, labels: np.ndarray, table: np.ndarray, span: int, scratch: Scratch, size: int
) -> int:
    """Drop rivals that a lower limit has since ruled out, and list the rows still in doubt."""
    count = 0
    for position in range(_rows_with_rivals(scratch, size)):
        row = scratch.doubtful[position]
        entry, kept, n_kept = scratch.last_rivals[row], -1, 0
        while entry >= 0:
            before, lower = scratch.rivals_before[entry], scratch.rival_lower[entry]
            if lower > scratch.limits[row]:
                _bound_loser(table, span, scratch.rival_panels[entry], row, lower)
            else:
                n_kept += count_bits(scratch.rival_lanes[entry])
                scratch.rivals_before[entry], kept = kept, entry
            entry = before
        if n_kept == 1 and scratch.own_slots[row] < 0:
            slot = scratch.rival_panels[kept] * PANEL + lowest_bit(scratch.rival_lanes[kept])
            scratch.own_slots[row], labels[row], kept = slot, panels.center_at[slot], -1
        scratch.last_rivals[row], scratch.doubtful[count] = kept, row
        count += kept >= 0
        scratch.counts[WASTED] += max(n_kept - 2, 0)
    return count


@helper
def settle(
    source: Source, unit: float, centers: np.ndarray, panels: Panels, labels: np.ndarray,
    table: np.ndarray, span: int, scratch: Scratch, first: int, size: int,
) -> None:  # fmt: skip
    """Give each row that has rivals its nearest centre, and empty the lists."""
    count = _drop_beaten_rivals(panels, labels[first:], table, span, scratch, size)
    ahead = rows_ahead(source) // 2
    scratch.counts[READ] += count
    for position in range(count):
        row = scratch.doubtful[position]
        coming = fetch_row(source, first + scratch.doubtful[min(position + ahead, count - 1)])
        read_row(source, first + row, scratch.values)
        best, best_slot, least = -1, scratch.own_slots[row], np.inf
        if best_slot >= 0:
            best = labels[first + row]
            least = squared_distance_fetching(
                scratch.values, centers[best], source.width, coming[0]
            )
            coming = coming[1], coming[0]
        entry = scratch.last_rivals[row]
        while entry >= 0:
            lanes = np.int64(scratch.rival_lanes[entry])
            while lanes:
                slot = scratch.rival_panels[entry] * PANEL + lowest_bit(lanes)
                lanes &= lanes - 1
                center = panels.center_at[slot]
                square = squared_distance_fetching(
                    scratch.values, centers[center], source.width, coming[0]
                )
                coming = coming[1], coming[0]
                wins = (square < least) | (square == least) & (center < best) | (best < 0)
                loser, lost = best_slot if wins else slot, max(square, least) * unit * unit
                _bound_loser(table, span, max(loser, 0) // PANEL, row, np.float32(lost))
                best, best_slot, least = (
                    (center, slot, square) if wins else (best, best_slot, least)
                )
            entry = scratch.rivals_before[entry]
        labels[first + row], scratch.own_slots[row] = best, best_slot
        scratch.limits[row] = np.float32(least * unit * unit + TINY_SQUARE) * UP
        scratch.last_rivals[row] = -1
