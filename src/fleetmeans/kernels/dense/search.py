"""The nearest centre of each row, by tiles, skipping groups of centres that bounds rule out.

This is Yinyang k-means (Ding et al., ICML 2015) with groups of whole panels and no local filter.
One group for all centres gives Hamerly's algorithm (SDM 2010). The papers' ub is `upper_bounds`,
lb is `lower_bounds` and delta is a drift. Bounds are float32 distances in the frame's units.

A block of rows meets one group at a time. Tiles lower each row's `limit`, a bound on its squared
distance to its nearest centre, and list the rivals that may lie within it. Only rows left with a
rival are read and measured in float64.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import squared_distance
from ..arrays import F32_1D, F32_2D, F32_3D, F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes, lowest_bit
from ..jit import helper, inlined, kernel
from ..vectors import (
    I32,
    I64,
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    loop,
    math,
    maximum,
    minimum,
    multiply_add,
    select,
)
from .encoding import (
    BLOCK,
    DOWN,
    FAR,
    SCORED,
    UP,
    WASTED,
    WILD,
    Frame,
    Sketch,
    codes_fail,
    stage_row,
)
from .panels import PANEL, Panels
from .source import Source, prefetch_row, read_row
from .tile import LANES, TILE_ROWS, score_rows, upper_bounds

RUN = 64  # Rows scored between looks at the scores, which thus stay in the first-level cache.
MAX_RIVALS = 8 * BLOCK


class Bounds(NamedTuple):
    """What rows remember between passes. With no blocks in `lower_bounds`, only the labels."""

    panels_per_group: int
    upper_bounds: F32_1D  # (rows,) on the distance to the row's own centre
    lower_bounds: F32_3D  # (blocks, groups, BLOCK) on the distance to a group's other centres
    center_drifts: F32_1D  # (centres,) how far each has moved since the last pass
    group_drifts: F32_1D  # (groups,) the most that a member has moved


class Scratch(NamedTuple):
    """One thread's working memory. Rows are numbered within their block."""

    values: F64_1D  # (width,)
    limits: F32_1D  # (BLOCK,)
    own_slots: I32_1D  # (BLOCK,) -1 for a row with no label yet
    staged: I32_1D  # (BLOCK,)
    no_bounds: F32_2D  # (1, BLOCK) stands in for `lower_bounds`
    rows: U32_1D  # (BLOCK + LANES,) those that need the current group
    lower: F32_2D  # (RUN, PANEL)
    least: F32_1D  # (RUN,)
    hits: U32_1D  # (RUN + LANES,)
    last_rival: I32_1D  # (BLOCK,) heads of linked lists, -1 between searches
    rival_before: I32_1D  # (MAX_RIVALS,)
    rival_slots: I32_1D  # (MAX_RIVALS,)
    rival_lower: F32_1D  # (MAX_RIVALS,)
    doubtful: U32_1D  # (BLOCK + LANES,)
    counts: I64_1D  # (3,)


@emitted("int64")
def _select_rows(bounds: Memory, drift: Value, limits: Memory, size: Value, rows: Memory) -> Value:
    """Loosen a group's bounds and list the rows that need it. Their bounds start afresh."""
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        bound = maximum(multiply_add(bounds.load(first, LANES), DOWN, drift * -1), 0)
        # Skipped when d(x, c) >= bound > sqrt(limit) >= d(x, nearest) for every c of the group.
        needed = bound * bound <= limits.load(first, LANES)
        bounds[first] = select(needed, constant(bound.kind, FAR), bound)
        append_lanes(needed, first, rows, count)
    rows[count.value] = rows[maximum(count.value - 1, 0)].spread(TILE_ROWS)
    return count.value


def _distance_below(square: Value) -> Value:
    return math("sqrt", maximum(square, 0)) * DOWN


@emitted("int64")
def _find_hits(scratch: Any, rows: Memory, count: Value, bounds: Memory) -> Value:
    """List the scored rows that have a centre within their limit; the others get their bound."""
    n_hits = Variable(constant(I64, 0))
    for first in loop(0, count, TILE_ROWS):
        at = [rows[first + r] for r in range(TILE_ROWS)]
        least = scratch.least.load(first, TILE_ROWS)
        missed = least > scratch.limits.gather(at)
        found = select(missed, _distance_below(least), FAR)
        scratch.least[first] = found
        for r, row in enumerate(at):
            bounds[row] = minimum(scratch.least[first + r], bounds[row])
        real = constant(I32, list(range(TILE_ROWS))) < (count - first).to(I32)
        hit = (~missed & real).pick(range(LANES), real & 0)
        append_lanes(hit, first, scratch.hits, n_hits)
    return n_hits.value


@emitted("int64")
def _take_hit(
    form: Value, sketch: Any, base: Value, row: Value, lower: Memory, terms: Memory,
    limits: Memory, bounds: Memory,
) -> Value:  # fmt: skip
    """Lower the row's limit, bound the centres beyond it, and return a bit for each within it."""
    scores = lower.load(0, PANEL)
    limit = minimum(
        upper_bounds(scores, form, sketch, base + row, terms).reduce(minimum), limits[row]
    )
    limits[row] = limit
    beyond = scores > limit
    rest = select(beyond, scores, FAR * FAR).reduce(minimum)
    bounds[row] = minimum(_distance_below(rest), bounds[row])
    return (~beyond).bits()


@emitted("int64")
def _rows_with_rivals(scratch: Any, size: Value) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        append_lanes(scratch.last_rival.load(first, LANES) > -1, first, scratch.doubtful, count)
    return count.value


@inlined
def _bound_loser(table: np.ndarray, group_size: int, slot: int, row: int, square: float) -> None:
    group = np.uint32(slot) // np.uint32(group_size)
    distance = np.float32(min(np.sqrt(max(square, 0.0)), FAR)) * DOWN
    table[group, row] = min(table[group, row], distance)


@helper
def _settle(
    source: Source, unit: float, centers: np.ndarray, panels: Panels, labels: np.ndarray,
    table: np.ndarray, group_size: int, scratch: Scratch, first: int, size: int,
) -> None:  # fmt: skip
    """Give each row that has rivals its nearest centre, and empty the lists."""
    count = 0
    for position in range(_rows_with_rivals(scratch, size)):
        row = scratch.doubtful[position]
        rival, kept, n_kept = scratch.last_rival[row], -1, 0
        while rival >= 0:
            before = scratch.rival_before[rival]
            if scratch.rival_lower[rival] > scratch.limits[row]:
                slot = scratch.rival_slots[rival]
                _bound_loser(table, group_size, slot, row, np.float64(scratch.rival_lower[rival]))
            else:
                scratch.rival_before[rival], kept, n_kept = kept, rival, n_kept + 1
            rival = before
        if n_kept == 1 and scratch.own_slots[row] < 0:
            scratch.own_slots[row] = scratch.rival_slots[kept]
            labels[first + row] = panels.center_at[scratch.rival_slots[kept]]
            kept = -1
        scratch.last_rival[row], scratch.doubtful[count] = kept, row
        count += kept >= 0
        scratch.counts[WASTED] += max(n_kept - 2, 0)
    for position in range(count):
        row = scratch.doubtful[position]
        prefetch_row(source, first + scratch.doubtful[min(position + 2, count - 1)])
        read_row(source, first + row, scratch.values)
        rival, slot = scratch.last_rival[row], scratch.own_slots[row]
        best, best_slot, best_square = -1, -1, np.inf
        while True:
            if slot >= 0:
                center = panels.center_at[slot]
                square = squared_distance(scratch.values, centers[center], source.width)
                wins = (square < best_square) | (square == best_square) & (center < best)
                if best >= 0:
                    loser = best_slot if wins else slot
                    _bound_loser(
                        table, group_size, loser, row, max(square, best_square) * unit * unit
                    )
                if wins | (best < 0):
                    best, best_slot, best_square = center, slot, square
            if rival < 0:
                break
            slot, rival = scratch.rival_slots[rival], scratch.rival_before[rival]
        labels[first + row], scratch.own_slots[row] = best, best_slot
        scratch.limits[row] = np.float32(best_square * unit * unit + 1e-30) * UP
        scratch.last_rival[row] = -1


@kernel
def search_tiles(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    centers: F64_2D,
    panels: Panels,
    labels: I32_1D,
    bounds: Bounds,
    scratch: Scratch,
    start: int,
    stop: int,
) -> int:
    """Update `labels`, where -1 is none yet, and `bounds`. `start` begins a block.

    Returns the row that it stopped at: before `stop` when 8-bit codes rule out too little.
    """
    n_panels, remembers = len(panels.words), len(bounds.lower_bounds) > 0
    span = bounds.panels_per_group if remembers else n_panels
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        base = first if sketch.stored else 0
        table = bounds.lower_bounds[first // BLOCK] if remembers else scratch.no_bounds
        for row in range(size):
            label = labels[first + row]
            scratch.own_slots[row] = panels.slot_of[np.uint32(label)] if label >= 0 else -1
            limit = np.float32(np.inf)
            if remembers:
                upper = bounds.upper_bounds[first + row] + bounds.center_drifts[max(label, 0)]
                limit = upper * upper * UP
            scratch.limits[row], scratch.staged[row] = limit, 0
        for row in range(size, min(size + LANES, BLOCK)):
            scratch.limits[row] = -1
        n_rivals = 0
        for group in range(len(table)):
            drift = bounds.group_drifts[group] if remembers else np.float32(np.inf)
            count = _select_rows(table[group], drift, scratch.limits, size, scratch.rows)
            for position in range(0 if sketch.stored else count):
                row = scratch.rows[position]
                if not scratch.staged[row]:
                    scratch.staged[row] = 1
                    scratch.counts[WILD] += stage_row(
                        source, frame, sketch, first + row, row, scratch.values
                    )
            for panel in range(group * span, min((group + 1) * span, n_panels)):
                n_lanes = min(PANEL, len(centers) - panel * PANEL)
                scratch.counts[SCORED] += count * n_lanes
                for run in range(0, count, RUN):
                    rows, length = scratch.rows[run:], min(RUN, count - run)
                    score_rows(
                        frame.form, sketch, base, rows, length, panels, panel,
                        scratch.lower, scratch.least,
                    )  # fmt: skip
                    for position in range(_find_hits(scratch, rows, length, table[group])):
                        hit = scratch.hits[position]
                        row = rows[hit]
                        rivals = _take_hit(
                            frame.form, sketch, base, row, scratch.lower[hit],
                            panels.terms[panel], scratch.limits, table[group],
                        )  # fmt: skip
                        own_lane = scratch.own_slots[row] - panel * PANEL
                        rivals &= (1 << n_lanes) - 1
                        rivals &= ~((own_lane // PANEL == 0) << own_lane % PANEL)
                        while rivals:
                            lane = lowest_bit(rivals)
                            rivals &= rivals - 1
                            scratch.rival_slots[n_rivals] = panel * PANEL + lane
                            scratch.rival_lower[n_rivals] = scratch.lower[hit, lane]
                            scratch.rival_before[n_rivals] = scratch.last_rival[row]
                            scratch.last_rival[row] = n_rivals
                            n_rivals += 1
                    if n_rivals > MAX_RIVALS - RUN * PANEL:
                        _settle(
                            source, frame.unit, centers, panels, labels, table, span * PANEL,
                            scratch, first, size,
                        )  # fmt: skip
                        n_rivals = 0
        _settle(
            source, frame.unit, centers, panels, labels, table, span * PANEL, scratch, first, size
        )
        for row in range(size if remembers else 0):
            bounds.upper_bounds[first + row] = np.sqrt(scratch.limits[row]) * UP
        if codes_fail(frame.form, scratch.counts):
            return first + size
    return stop
