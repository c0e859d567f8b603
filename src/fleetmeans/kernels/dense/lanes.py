"""The nearest centre of narrow rows, with one row in each vector lane.

This is Hamerly's algorithm (SDM 2010) with his two bounds kept as their difference: a row's `gap`
is at most the distance to any other centre less the distance to its own.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import squared_distance
from ..arrays import F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes
from ..jit import kernel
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
    minimum,
    multiply_add,
)
from .encoding import BLOCK, DOWN, FAR, SCORED, UP, WILD, Frame, Sketch, stage_row
from .source import Source, read_row
from .tile import LANES

LANE_ROWS = 2 * LANES
CENTERS_AT_ONCE = 4


class LaneCenters(NamedTuple):
    index_mask: int  # low bits of a float32 distance that carry its centre's index
    coordinates: F32_2D  # (centres padded to CENTERS_AT_ONCE with FAR, width) in the frame
    losses: F32_1D  # (centres,) how much a gap may have shrunk, by label


class LaneScratch(NamedTuple):
    values: F64_1D  # (width,)
    rows: U32_1D  # (BLOCK + LANE_ROWS,)
    columns: F32_2D  # (width, LANE_ROWS)
    found: I32_1D  # (BLOCK + LANE_ROWS,)
    gaps: F32_1D  # (BLOCK + LANE_ROWS,)
    counts: I64_1D  # (3,)


@kernel
def place_centers(frame: Frame, centers: F64_2D, shifts: F64_1D, lanes: LaneCenters) -> None:
    """Write the centres' coordinates and the losses that their `shifts` cause."""
    most = next_most = 0.0
    for shift in shifts:
        most, next_most = max(most, shift), max(next_most, min(most, shift))
    for center in range(len(centers)):
        others = next_most if shifts[center] == most else most
        lanes.losses[center] = np.float32((shifts[center] + others) * frame.unit) * UP
        for column in range(centers.shape[1]):
            value = (centers[center, column] - frame.origin[column]) * frame.unit
            # Clamping only shortens distances, and those it changes are too long to be trusted.
            lanes.coordinates[center, column] = min(max(value, -FAR), FAR)


@emitted("int64")
def _select_rows(gaps: Memory, labels: Memory, losses: Memory, size: Value, rows: Memory) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        loss = losses.gather([labels[first + lane] for lane in range(LANES)])
        gap = gaps.load(first, LANES) * DOWN - loss
        gaps[first] = gap
        # Skipped when d(x, other) - d(x, own) >= gap > 0.
        real = constant(I32, list(range(LANES))) < (size - first).to(I32)
        append_lanes(~(gap > 0) & real, first, rows, count)
    rows[count.value] = rows[maximum(count.value - 1, 0)].spread(LANE_ROWS)
    return count.value


@emitted()
def _score_rows(sketch: Any, base: Value, count: Value, centers: Any, scratch: Any) -> None:
    """Write the listed rows' nearest centres in float32, and their gaps."""
    width = centers.coordinates.shape[1]
    mask = centers.index_mask.to(I32)
    doubt = (centers.index_mask + width + 8).to(F32) * 2.0**-23
    for first in loop(0, count, LANE_ROWS):
        square = Variable(constant(F32, 0, LANE_ROWS))
        for half in range(0, LANE_ROWS, LANES):
            offsets = [scratch.rows[first + half + lane].to(I64) * width for lane in range(LANES)]
            for column in loop(0, width):
                stored = (sketch.words[base] + column).view(F32)
                scratch.columns[column][half] = stored.gather(offsets)
        for column in loop(0, width):
            values = scratch.columns[column].load(0, LANE_ROWS)
            square.value = multiply_add(values, values, square.value)
        best, second = (Variable(constant(F32, FAR * FAR, LANE_ROWS).view(I32)) for _ in range(2))
        for center in loop(0, centers.coordinates.shape[0], CENTERS_AT_ONCE):
            totals = [Variable(constant(F32, 0, LANE_ROWS)) for _ in range(CENTERS_AT_ONCE)]
            for column in loop(0, width):
                values = scratch.columns[column].load(0, LANE_ROWS)
                for step, total in enumerate(totals):
                    difference = values - centers.coordinates[center + step][column]
                    total.value = multiply_add(difference, difference, total.value)
            for step, total in enumerate(totals):
                # Floats that are not negative sort as their bits do.
                keyed = (total.value.view(I32) & ~mask) | (center + step).to(I32)
                second.value = math("smin", second.value, math("smax", best.value, keyed))
                best.value = math("smin", best.value, keyed)
        lower = minimum(math("sqrt", second.value.view(F32)), FAR / 10) * (doubt * -1 + 1)
        upper = math("sqrt", best.value.view(F32)) * (doubt + 1)
        rounding = multiply_add(math("sqrt", square.value), 2.0**-21, 1e-15)
        scratch.found[first] = best.value & mask
        scratch.gaps[first] = lower - upper - rounding


@kernel
def search_lanes(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    centers: F64_2D,
    lanes: LaneCenters,
    labels: I32_1D,
    gaps: F32_1D,
    scratch: LaneScratch,
    start: int,
    stop: int,
) -> None:
    """Update `labels` and `gaps`, which begin as zeros and are padded to whole vectors."""
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        block_labels, block_gaps = labels[first:], gaps[first:]
        count = _select_rows(block_gaps, block_labels, lanes.losses, size, scratch.rows)
        for position in range(0 if sketch.stored else count):
            row = scratch.rows[position]
            scratch.counts[WILD] += stage_row(
                source, frame, sketch, first + row, row, scratch.values
            )
        _score_rows(sketch, first if sketch.stored else 0, count, lanes, scratch)
        scratch.counts[SCORED] += count * len(centers)
        for position in range(count):
            row, label, gap = (
                scratch.rows[position],
                scratch.found[position],
                scratch.gaps[position],
            )
            if not gap > 0:
                read_row(source, first + row, scratch.values)
                label, least, gap = 0, np.inf, np.float32(0)
                for center in range(len(centers)):
                    square = squared_distance(scratch.values, centers[center], source.width)
                    if square < least:
                        label, least = center, square
            block_labels[row], block_gaps[row] = label, gap
