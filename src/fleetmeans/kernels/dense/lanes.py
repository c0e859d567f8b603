"""The nearest of a few centres, with one row in each vector lane.

This is Hamerly's algorithm (SDM 2010) with his two bounds kept as their difference: a row's `gap`
is at most the distance to any other centre less the distance to its own.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import squared_distance
from ..arrays import BLOCK, F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes, lanes_below
from ..jit import hot_kernel
from ..vectors import (
    F32,
    F64,
    I32,
    I64,
    Memory,
    Value,
    Variable,
    cases,
    constant,
    emitted,
    loop,
    math,
    maximum,
    minimum,
    multiply_add,
    select,
    transposed,
    when,
)
from .counts import MOVED, READ, SCORED, WILD, Moves, note_move
from .encoding import DOWN, FAR, UP, WILD_SQUARE, Frame
from .source import N_GATHERED, Source, gather_columns, prefetch_values, read_row, sweep_columns
from .tile import LANES

LANE_ROWS = 2 * LANES
CENTERS_AT_ONCE = 4
_WIDEST_SCALED = 48  # Wider contiguous rows reach length 1 sooner one at a time.


class LaneCenters(NamedTuple):
    index_mask: int  # low bits of a float32 distance that carry its centre's index
    coordinates: F32_2D  # (centres padded to CENTERS_AT_ONCE with FAR, width) in the frame
    losses: F32_1D  # (centres,) how much a gap may have shrunk, by label


class LaneScratch(NamedTuple):
    values: F64_1D  # (width,)
    rows: U32_1D  # (BLOCK + 2 * LANE_ROWS,)
    staged: F64_2D  # (LANE_ROWS, width) rows that cannot be gathered from where they lie
    staged_source: Source
    counting: U32_1D  # (LANE_ROWS,) counting up from 0
    columns: F32_2D  # (width, LANE_ROWS)
    listed: U32_1D  # (BLOCK + LANES,) places in `rows`
    found: I32_1D  # (BLOCK + LANE_ROWS,)
    gaps: F32_1D  # (BLOCK + LANE_ROWS,)
    counts: I64_1D  # (N_COUNTS,)


@hot_kernel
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
        append_lanes(~(gap > 0) & lanes_below(size - first, LANES), first, rows, count)
    rows[count.value] = rows[maximum(count.value - 1, 0)].spread(LANE_ROWS)
    return count.value


def _inverse_lengths(source: Any, rows: list[Value]) -> Value:
    """NaN for a row so short that its square loses digits, which leaves it to float64."""
    square = Variable(constant(F64, 0, len(rows)))
    for _, values in gather_columns(source, rows):
        square.value = multiply_add(values, values, square.value)
    inverse = constant(F64, 1, len(rows)) / math("sqrt", square.value)
    return select((square.value > 1e-280) & (square.value < 1e280), inverse, np.nan)


@emitted()
def _read_columns(source: Any, frame: Any, base: Value, rows: Memory, columns: Memory) -> None:
    """Write LANE_ROWS rows, `base + rows`, to `columns` in the frame."""
    for first in loop(0, LANE_ROWS, 8):
        at = [base + rows[first + lane].to(I64) for lane in range(8)]
        is_swept = select(source.width > 7, source.contiguous.to(I64, signed=False), 0)
        is_swept, scale = select(source.unit_length, 0, is_swept), Variable(constant(F64, 1, 8))
        with when(source.unit_length):
            scale.value = _inverse_lengths(source, at)
        for sweeps in cases(is_swept, 2):
            for column, values in () if sweeps else gather_columns(source, at):
                placed = multiply_add(values, scale.value, frame.origin[column] * -1)
                columns[column][first] = (placed * frame.unit).to(F32)
            for column, square in sweep_columns(source, at) if sweeps else ():
                origin = frame.origin.load(column, 8)
                moved = [((values - origin) * frame.unit).to(F32) for values in square]
                for step, values in enumerate(transposed(moved)):
                    columns[column + step][first] = values


@emitted()
def _prefetch(
    source: Any, base: Value, rows: Memory, first: Value, labels: Memory, gaps: Memory
) -> None:
    for line in range(0, 4 * LANE_ROWS, LANES):  # The next block's state.
        for state in (labels, gaps):
            (state + BLOCK + ((first * 4 + line) & BLOCK - 1)).prefetch()
    coming = rows + first + LANE_ROWS
    is_dense = maximum(source.row_stride, source.row_stride * -1) < 32
    for rows_share_lines in cases(is_dense.to(I64, signed=False), 2):
        for position in loop(0, LANE_ROWS, 4 if rows_share_lines else 1):
            prefetch_values(source, base + coming[position].to(I64))


@emitted("boolean")
def _score_columns(centers: Any, scratch: Any, first: Value, slack: Value) -> Value:
    """Write LANE_ROWS nearest centres and gaps from `first`. Return whether a row is wild."""
    width = centers.coordinates.shape[1]
    mask = centers.index_mask.to(I32)
    doubt = (centers.index_mask + width + 8).to(F32) * 2.0**-23
    square = Variable(constant(F32, 0, LANE_ROWS))
    for column in loop(0, width):
        values = scratch.columns[column].load(0, LANE_ROWS)
        square.value = multiply_add(values, values, square.value)
    best, second = (Variable(constant(F32, FAR * FAR, LANE_ROWS).view(I32)) for _ in range(2))
    for center in loop(0, centers.coordinates.shape[0], CENTERS_AT_ONCE):
        values = scratch.columns[0].load(0, LANE_ROWS)
        firsts = [values - centers.coordinates[center + s][0] for s in range(CENTERS_AT_ONCE)]
        totals = [Variable(difference * difference) for difference in firsts]
        for column in loop(1, width):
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
    rounding = multiply_add(math("sqrt", square.value), 2.0**-21, slack.to(F32))
    scratch.found[first] = best.value & mask
    wild = ~(square.value < WILD_SQUARE)
    scratch.gaps[first] = select(wild, 0, lower - upper - rounding)
    return wild.bits() > 0


@emitted("int64")
def _find_doubts(scratch: Any, count: Value) -> Value:
    """List the scored rows whose nearest centre float32 cannot tell."""
    n_listed = Variable(constant(I64, 0))
    for first in loop(0, count, LANES):
        doubtful = ~(scratch.gaps.load(first, LANES) > 0) & lanes_below(count - first, LANES)
        append_lanes(doubtful, first, scratch.listed, n_listed)
    return n_listed.value


@emitted("int64")
def _store_gaps(scratch: Any, count: Value, labels: Memory, gaps: Memory) -> Value:
    """Store the scored rows' gaps, and list those whose label changes."""
    n_listed = Variable(constant(I64, 0))
    for position in loop(0, count):
        row = scratch.rows[position]
        gaps[row], scratch.listed[n_listed.value] = scratch.gaps[position], position.to(I32)
        n_listed.value += (~scratch.found[position].equals(labels[row])).to(I64, signed=False)
    return n_listed.value


@hot_kernel
def search_lanes(
    source: Source,
    frame: Frame,
    centers: F64_2D,
    lanes: LaneCenters,
    labels: I32_1D,
    gaps: F32_1D,
    moves: Moves,
    scratch: LaneScratch,
    start: int,
    stop: int,
) -> None:
    """Update `labels` and `gaps`, which begin as zeros and are padded to whole vectors.

    With no `gaps`, every row is searched and no move is listed.
    """
    n_moves = start
    is_wide = source.contiguous and source.width > _WIDEST_SCALED
    is_staged = source.kind >= N_GATHERED or (source.unit_length and is_wide)
    # Lanes round a row's length otherwise than `read_row` does.
    slack = 1e-15 + source.unit_length * (source.width + 8) * 2.0**-51 * frame.unit
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        block_labels, block_gaps = labels[first:], gaps[first:]
        if len(gaps):
            count = _select_rows(block_gaps, block_labels, lanes.losses, size, scratch.rows)
        else:
            count = size
            for row in range(size + 2 * LANE_ROWS):
                scratch.rows[row] = min(row, size - 1)
        for position in range(0, count, LANE_ROWS):
            _prefetch(source, first, scratch.rows, position, block_labels, block_gaps)
            read, base, rows = source, first, scratch.rows[position:]
            if is_staged:
                for lane in range(LANE_ROWS):
                    read_row(source, first + rows[lane], scratch.staged[lane])
                read, base, rows = scratch.staged_source, 0, scratch.counting
            _read_columns(read, frame, base, rows, scratch.columns)
            scratch.counts[WILD] += _score_columns(lanes, scratch, position, slack)
        scratch.counts[SCORED] += count * len(centers)
        scratch.counts[READ] += count
        for doubt in range(_find_doubts(scratch, count)):
            position, least = scratch.listed[doubt], np.inf
            read_row(source, first + scratch.rows[position], scratch.values)
            scratch.found[position] = scratch.gaps[position] = 0
            for center in range(len(centers)):
                square = squared_distance(scratch.values, centers[center], source.width)
                if square < least:
                    scratch.found[position], least = center, square
        for row in range(0 if len(gaps) else size):
            block_labels[row] = scratch.found[row]
        for change in range(
            _store_gaps(scratch, count * (len(gaps) > 0), block_labels, block_gaps)
        ):
            position = scratch.listed[change]
            row, label = scratch.rows[position], scratch.found[position]
            n_moves = note_move(moves, n_moves, first + row, block_labels[row], label)
            block_labels[row] = label
    scratch.counts[MOVED] += n_moves - start
