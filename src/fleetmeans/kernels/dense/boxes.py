"""The nearest centre of narrow rows, among the few centres that can be nearest to a box of them.

This is the filtering algorithm (Kanungo et al., TPAMI 2002) on two levels: a block's candidates
are drawn from all centres, and a box's from its block's. The paper's z* is the `leader`. Whole
boxes are not summed here, because sums change only for the rows that move.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import BLOCK, F32_1D, F32_3D, F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes, append_values, lanes_below, lowest_bit
from ..jit import hot_kernel
from ..vectors import (
    F32,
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
    multiply_add,
    select,
    when,
)
from .columns import (
    CENTERS_AT_ONCE,
    LANE_ROWS,
    LaneCenters,
    doubt_of,
    nearest_listed,
    score_columns,
    slack_of,
)
from .counts import MOVED, READ, SCORED, Moves, note_move
from .encoding import TINY_SQUARE, WILD_SQUARE, Frame
from .packing import HIGH, LOW, SPAN, Boxes
from .source import Source
from .tile import LANES

# Covers the float32 arithmetic of the test below, as a share of |m - c|^2 + |h|^2.
_ROUNDING = 2.0**-17
_MIDDLE, _HALF, _LEADER = range(3)


class Level(NamedTuple):
    """The candidates of LANE_ROWS boxes or blocks. Lists have room for all and LANE_ROWS more."""

    masks: U32_1D  # for each centre that was tested, a bit for each box that keeps it
    rounding: F32_1D  # (LANE_ROWS,) how much float32 may change a difference of two distances
    kept: U32_1D  # the candidates of one of the boxes


class BoxScratch(NamedTuple):
    values: F64_1D  # (width,)
    sides: F32_3D  # (width, 3, LANE_ROWS)
    counting: U32_1D  # counting up from 0
    outer: Level
    inner: Level
    found: I32_1D  # (BLOCK,)
    changed: U32_1D  # (BLOCK + LANES,)
    counts: I64_1D  # (N_COUNTS,)


@emitted()
def _filter(
    corners: Memory, first: Value, lanes: Any, tested: Memory, count: Value, slack: Value,
    sides: Memory, level: Any,
) -> None:  # fmt: skip
    """Fill a level for the boxes from `first`, from the `count` centres that are `tested`.

    Over a box with middle m and half sides h, |x - c|^2 - |x - s|^2 is at least
    |m - c|^2 - |m - s|^2 - 2 sum h_i |c_i - s_i|. A box drops c if that is above 0 for its
    leader s, which is nearest to m.
    """
    width, mask = sides.shape[0], lanes.index_mask.to(I32)
    extent, diagonal, own = (Variable(constant(F32, 0, LANE_ROWS)) for _ in range(3))

    def side(column: Value, part: int) -> Value:
        return sides[column][part].load(0, LANE_ROWS)

    for column in loop(0, width):
        low, high = (corners[end][column].load(first, LANE_ROWS) for end in (LOW, HIGH))
        for end in (LOW, HIGH):
            for line in (0, LANES):
                (corners[end][column] + first + LANE_ROWS + line).prefetch()
        sides[column][_MIDDLE][0] = middle = (low + high) * 0.5
        sides[column][_HALF][0] = half = maximum(high - middle, middle - low)
        extent.value += math("fabs", middle) + half
        diagonal.value += half
    rounding = multiply_add(extent.value, 2.0**-21, slack.to(F32) * 2)
    best = Variable(constant(F32, np.inf, LANE_ROWS).view(I32) | tested[0])
    for center in (tested[place] for place in loop(0, count)):
        square = Variable(constant(F32, 0, LANE_ROWS))
        for column in loop(0, width):
            difference = side(column, _MIDDLE) - lanes.coordinates[center][column]
            square.value = multiply_add(difference, difference, square.value)
        best.value = math("smin", best.value, (square.value.view(I32) & ~mask) | center)
    level.kept[0] = best.value & mask
    for column in loop(0, width):
        for lane in loop(0, LANE_ROWS):
            sides[column][_LEADER][lane] = lanes.coordinates[level.kept[lane]][column]
        sides[column][_HALF][0] = (side(column, _HALF) + rounding) * -2
        difference = side(column, _MIDDLE) - side(column, _LEADER)
        own.value = multiply_add(difference, difference, own.value)
    reach = math("sqrt", own.value) + diagonal.value
    limit = own.value + reach * multiply_add(reach, _ROUNDING, rounding * 4) + TINY_SQUARE
    is_tame = (reach + extent.value) * (reach + extent.value) < WILD_SQUARE
    limit, level.rounding[0] = select(is_tame, limit, np.inf), select(is_tame, rounding, np.inf)
    for place in loop(0, count):
        square, lean = (Variable(constant(F32, 0, LANE_ROWS)) for _ in range(2))
        for column in loop(0, width):
            value = lanes.coordinates[tested[place]][column]
            difference, apart = side(column, _MIDDLE) - value, side(column, _LEADER) - value
            square.value = multiply_add(difference, difference, square.value)
            lean.value = multiply_add(math("fabs", apart), side(column, _HALF), lean.value)
        least = multiply_add(square.value, 1 - _ROUNDING, lean.value)
        level.masks[place] = (~(least > limit)).bits().to(I32)


@emitted("int64")
def _list_kept(level: Any, box: Value, tested: Memory, count: Value, padding: Value) -> Value:
    n_kept, bit = Variable(constant(I64, 0)), constant(I32, 1) << box.to(I32)
    for first in loop(0, count, LANES):
        keeps = ~(level.masks.load(first, LANES) & bit).equals(0) & lanes_below(
            count - first, LANES
        )
        append_values(keeps, tested.load(first, LANES), level.kept, n_kept)
    level.kept[n_kept.value] = padding.to(I32).spread(CENTERS_AT_ONCE)
    return n_kept.value


@emitted("int64")
def _score_box(
    lanes: Any, columns: Memory, box: Value, level: Any, count: Value, found: Memory
) -> Value:
    """Write the nearest of the kept centres to each row. Return a bit for each doubt."""
    doubts, found[0] = Variable(constant(I64, 0)), level.kept[0].spread(LANE_ROWS)
    for line in loop(0, columns.shape[1] * LANE_ROWS, LANES):
        (columns[box + 8] + line).prefetch()
    with when(count > 1):
        found[0], best, second = score_columns(lanes, columns[box], count, level.kept.load)
        # The roots differ by at least (second - best) / 2 sqrt(second).
        rounding = math("sqrt", second) * (level.rounding[box & LANE_ROWS - 1] * 2)
        doubts.value = (
            ~(second - best > multiply_add(second, doubt_of(lanes) * 4, rounding))
        ).bits()
    return doubts.value


@emitted("int64")
def _find_changes(scratch: Any, rows: Memory, labels: Memory, size: Value) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        for state in (rows, labels):
            (state + first + BLOCK).prefetch()
        differs = ~scratch.found.load(first, LANES).equals(labels.load(first, LANES))
        append_lanes(differs & lanes_below(size - first, LANES), first, scratch.changed, count)
    return count.value


@hot_kernel
def search_boxes(
    source: Source,
    frame: Frame,
    centers: F64_2D,
    lanes: LaneCenters,
    boxes: Boxes,
    first_row: int,
    labels: I32_1D,
    moves: Moves,
    scratch: BoxScratch,
    start: int,
    stop: int,
) -> None:
    """Update the labels of the rows at these places. The boxes' rows count from `first_row`."""
    n_moves, slack, n_centers = start, slack_of(source, frame), len(centers)
    outer, inner = scratch.outer, scratch.inner
    for first in range(start, stop, BLOCK):
        size, base = min(BLOCK, stop - first), first_row + first // SPAN * SPAN
        block, first_box = (first - start) // BLOCK % LANE_ROWS, first // LANE_ROWS
        if block == 0:
            _filter(
                boxes.block_corners, first // BLOCK, lanes, scratch.counting, n_centers, slack,
                scratch.sides, outer,
            )  # fmt: skip
        n_outer = _list_kept(outer, block, scratch.counting, n_centers, n_centers)
        _filter(boxes.corners, first_box, lanes, outer.kept, n_outer, slack, scratch.sides, inner)
        rows, old_labels = boxes.rows[first:], boxes.labels[first:]
        for place in range(0, size, LANE_ROWS):
            box, found = place // LANE_ROWS, scratch.found[place:]
            count = _list_kept(inner, box, outer.kept, n_outer, n_centers)
            doubts = _score_box(lanes, boxes.columns, first_box + box, inner, count, found)
            scratch.counts[SCORED] += count * (count > 1) * min(LANE_ROWS, size - place)
            while doubts:
                lane, doubts = lowest_bit(doubts), doubts & doubts - 1
                row, listed = base + rows[place + lane], inner.kept[:count]
                found[lane] = nearest_listed(source, row, centers, listed, scratch.values)
                scratch.counts[READ] += 1
        for change in range(_find_changes(scratch, rows, old_labels, size)):
            at = scratch.changed[change]
            row, label = base + rows[at], scratch.found[at]
            n_moves = note_move(moves, n_moves, row, old_labels[at], label)
            old_labels[at] = labels[np.uint64(row)] = label
    scratch.counts[MOVED] += n_moves - start
