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

from ..arrays import BLOCK, F32_1D, F32_2D, F32_3D, F64_2D, I32_1D
from ..bits import append_lanes, lanes_below
from ..jit import helper, hot_kernel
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
    prefetch,
    select,
)
from .ages import AGES, aged, newborn
from .counts import MOVED, READ, SCORED, WILD, Moves, is_wasteful, note_move
from .encoding import DOWN, FAR, FLOATS, N_ROW_TERMS, UP, Frame, Sketch, stage_row
from .panels import PANEL, Panels
from .rivals import Scratch, settle
from .source import Source, rows_ahead
from .tile import LANES, LIST_PADDING, TILE_ROWS, each_tile, least_of_each, score_rows, upper_bounds

RUN = 64  # Rows scored between looks at the scores, which thus stay in the first-level cache.
MAX_RIVALS = 8 * BLOCK
_HITS_AT_ONCE = 4
# Labels of a row that has none yet, and of one that the search must leave alone.
UNLABELLED, RETIRED = -1, -2


class Bounds(NamedTuple):
    """What rows remember between passes. With no blocks in `lower_bounds`, only the labels."""

    panels_per_group: int
    upper_bounds: F32_1D  # (rows,) on the distance to the row's own centre
    lower_bounds: F32_3D  # (blocks, groups, BLOCK) on the distance to a group's other centres
    center_drifts: F32_1D  # (centres,) how far each has moved since the last pass
    losses: F32_2D  # (groups, AGES) what a bound of each age loses in this pass
    runners_up: F32_1D  # (rows,) where no bounds are kept, gets that for all centres; or empty


@emitted("int64")
def _select_rows(
    bounds: Memory, losses: Memory, limits: Memory, size: Value, rows: Memory
) -> Value:
    """Loosen a group's bounds and list the rows that need it. Their bounds start afresh."""
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        bound, kept = aged(bounds.load(first, LANES), losses.load(0, AGES))
        # Skipped when d(x, c) >= bound > sqrt(limit) >= d(x, nearest) for every c of the group.
        needed = bound * bound <= limits.load(first, LANES)
        bounds[first] = select(needed, newborn(constant(bound.kind, FAR, LANES)), kept)
        append_lanes(needed, first, rows, count)
    rows[count.value] = rows[maximum(count.value - 1, 0)].spread(TILE_ROWS)
    return count.value


def _tighten(bounds: Memory, rows: list[Value], squares: Value) -> None:
    distances = newborn(math("sqrt", maximum(squares, 0)) * DOWN)
    for lane, row in enumerate(rows):
        bounds[row] = minimum(distances[lane], bounds[row])


@emitted("int64")
def _find_hits(scratch: Any, rows: Memory, count: Value, bounds: Memory, run: Value) -> Value:
    """List the scored rows that have a centre within their limit; the others get their bound."""
    n_hits = Variable(constant(I64, 0))
    for first in loop(0, count, TILE_ROWS):
        for line in range(0, 4 * LANES, LANES):  # The next group's bounds.
            (bounds + BLOCK + (((run + first) * 8 + line) & BLOCK - 1)).prefetch()
        at = [rows[first + r] for r in range(TILE_ROWS)]
        least = scratch.least.load(first, TILE_ROWS)
        missed = least > scratch.limits.gather(at)
        _tighten(bounds, at, select(missed, least, FAR * FAR))
        real = lanes_below(count - first, TILE_ROWS)
        append_lanes((~missed & real).pick(range(LANES), real & 0), first, scratch.hits, n_hits)
    scratch.hits[n_hits.value] = scratch.hits[maximum(n_hits.value - 1, 0)].spread(TILE_ROWS)
    return n_hits.value


@emitted("int64")
def _take_hits(
    form: Value, sketch: Any, base: Value, rows: Memory, n_hits: Value, panels: Any, panel: Value,
    bounds: Memory, scratch: Any, n_listed: Value,
) -> Value:  # fmt: skip
    """Lower the hits' limits, bound the centres beyond them and list the rest as rivals."""
    n_rivals = Variable(n_listed)
    n_lanes = minimum(panels.center_at.shape[0] - panel * PANEL, PANEL)
    real_lanes = ((constant(I64, 1) << n_lanes) - 1).to(I32)
    for first in loop(0, n_hits, _HITS_AT_ONCE):
        hits = [scratch.hits[first + h] for h in range(_HITS_AT_ONCE)]
        at = [rows[hit] for hit in hits]
        scores = [scratch.lower[hit].load(0, PANEL) for hit in hits]
        limits = Variable(scratch.limits.gather(at))
        for is_floats in each_tile(form):
            uppers = [
                upper_bounds(is_floats, lower, sketch, base + row.to(I64), panels.terms[panel])
                for lower, row in zip(scores, at, strict=True)
            ]
            limits.value = minimum(least_of_each(uppers), limits.value)
        rests = []
        for h, (hit, row, lower) in enumerate(zip(hits, at, scores, strict=True)):
            scratch.limits[row] = limit = limits.value[h]
            beyond = lower > limit
            rests.append(select(beyond, lower, FAR * FAR))
            own_lane = scratch.own_slots[row] - (panel * PANEL).to(I32)
            own = (own_lane & -PANEL).equals(0).to(I32, signed=False) << (own_lane & PANEL - 1)
            lanes = (~beyond).bits().to(I32) & real_lanes & ~own
            entry, before = n_rivals.value, scratch.last_rivals[row]
            scratch.rivals_before[entry], scratch.rival_panels[entry] = before, panel.to(I32)
            scratch.rival_lanes[entry], scratch.rival_lower[entry] = lanes, scratch.least[hit]
            listed = ~lanes.equals(0) & (first + h < n_hits)
            scratch.last_rivals[row] = select(listed, entry.to(I32), before)
            n_rivals.value = entry + listed.to(I64, signed=False)
        _tighten(bounds, at, least_of_each(rests))
    return n_rivals.value


@helper
def _begin_block(
    panels: Panels,
    labels: np.ndarray,
    bounds: Bounds,
    scratch: Scratch,
    terms: np.ndarray,
    first: int,
    size: int,
) -> None:
    for row in range(size):
        prefetch(terms, row * N_ROW_TERMS)
        label, limit = labels[first + row], np.float32(np.inf)
        scratch.own_slots[row] = panels.slot_of[np.uint32(label)] if label >= 0 else label
        if label >= 0 and len(bounds.lower_bounds):
            upper = bounds.upper_bounds[first + row] + bounds.center_drifts[np.uint32(label)]
            limit = upper * upper * UP
        scratch.limits[row] = np.float32(-1) if label == RETIRED else limit
        scratch.old_labels[row], scratch.staged[row] = label, 0
    for row in range(size, min(size + LANES, BLOCK)):
        scratch.limits[row] = -1


@helper
def _stage_rows(
    source: Source, frame: Frame, sketch: Sketch, scratch: Scratch, first: int, count: int
) -> None:
    ahead = min(rows_ahead(source), LIST_PADDING)
    for position in range(count):
        row, coming = scratch.rows[position], scratch.rows[position + ahead]
        if not scratch.staged[row]:
            scratch.counts[WILD] += stage_row(
                source, frame, sketch, first + row, first + coming, row, scratch.values
            )
            scratch.staged[row] = 1
            scratch.counts[READ] += 1


@helper
def _doubt_later_owners(
    table: np.ndarray, span: int, group: int, scratch: Scratch, size: int
) -> None:
    """A row may lose its centre before that group has aged, which no bound for it would survive."""
    for row in range(size):
        own_group = scratch.own_slots[row] // (PANEL * span)
        if own_group > group and scratch.last_rivals[row] >= 0:
            table[own_group, row] = 0


@helper
def _end_block(
    labels: np.ndarray,
    bounds: Bounds,
    moves: Moves,
    scratch: Scratch,
    start: int,
    first: int,
    size: int,
) -> None:
    upper_bounds, block_labels = bounds.upper_bounds[first:], labels[first:]
    for row in range(size if len(bounds.lower_bounds) else 0):
        upper_bounds[row] = np.sqrt(scratch.limits[row]) * UP
    for row in range(size if len(bounds.runners_up) else 0):
        bounds.runners_up[first + row] = scratch.no_bounds[0, row]
    n_moves = start + scratch.counts[MOVED]
    for row in range(size):
        n_moves = note_move(moves, n_moves, first + row, scratch.old_labels[row], block_labels[row])
    scratch.counts[MOVED] = n_moves - start


@hot_kernel
def search_tiles(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    centers: F64_2D,
    panels: Panels,
    labels: I32_1D,
    bounds: Bounds,
    moves: Moves,
    scratch: Scratch,
    start: int,
    stop: int,
) -> int:
    """Update `labels` and `bounds`. `start` begins a block, if bounds are kept.

    Returns the row that it stopped at: before `stop` when 8-bit codes rule out too little.
    """
    n_panels, remembers = len(panels.words), len(bounds.lower_bounds) > 0
    span = bounds.panels_per_group if remembers else n_panels
    for first in range(start, stop, BLOCK):
        size, base = min(BLOCK, stop - first), first if sketch.stored else 0
        table = bounds.lower_bounds[first // BLOCK] if remembers else scratch.no_bounds
        _begin_block(panels, labels, bounds, scratch, sketch.terms[base:], first, size)
        n_rivals = 0
        for group in range(len(table)):
            count = _select_rows(
                table[group], bounds.losses[group], scratch.limits, size, scratch.rows
            )
            if not sketch.stored:
                _stage_rows(source, frame, sketch, scratch, first, count)
            for panel in range(group * span, min((group + 1) * span, n_panels)):
                scratch.counts[SCORED] += count * min(PANEL, len(centers) - panel * PANEL)
                for run in range(0, count, RUN):
                    rows, length = scratch.rows[run:], min(RUN, count - run)
                    score_rows(
                        frame.form, sketch, base, rows, length, panels, panel,
                        scratch.lower, scratch.least,
                    )  # fmt: skip
                    n_hits = _find_hits(scratch, rows, length, table[group], run)
                    n_rivals = _take_hits(
                        frame.form, sketch, base, rows, n_hits, panels, panel,
                        table[group], scratch, n_rivals,
                    )  # fmt: skip
                    if n_rivals >= MAX_RIVALS - RUN:
                        _doubt_later_owners(table, span, group, scratch, size)
                        settle(
                            source, frame.unit, centers, panels, labels, table, span,
                            scratch, first, size,
                        )  # fmt: skip
                        n_rivals = 0
        settle(source, frame.unit, centers, panels, labels, table, span, scratch, first, size)
        _end_block(labels, bounds, moves, scratch, start, first, size)
        if frame.form != FLOATS and is_wasteful(scratch.counts):
            return first + size
    return stop
