"""The nearest of a few centres, with one row in each vector lane.

This is Hamerly's algorithm (SDM 2010) with his two bounds kept as their difference: a row's `gap`
is at most the distance to any other centre less the distance to its own.
"""

from typing import Any, NamedTuple

from ..arrays import BLOCK, F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes, lanes_below
from ..jit import hot_kernel
from ..vectors import (
    F32,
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
)
from .columns import (
    LANE_ROWS,
    LaneCenters,
    Stage,
    doubt_of,
    is_swept,
    nearest_listed,
    read_columns,
    score_columns,
    slack_of,
)
from .counts import MOVED, READ, SCORED, WILD, Moves, note_move
from .encoding import DOWN, FAR, WILD_SQUARE, Frame
from .source import Source, prefetch_values
from .tile import LANES


class LaneScratch(NamedTuple):
    values: F64_1D  # (width,)
    rows: U32_1D  # (BLOCK + 2 * LANE_ROWS,)
    stage: Stage
    columns: F32_2D  # (width, LANE_ROWS)
    listed: U32_1D  # (BLOCK + LANES,) places in `rows`
    found: I32_1D  # (BLOCK + LANE_ROWS,)
    gaps: F32_1D  # (BLOCK + LANE_ROWS,)
    counts: I64_1D  # (N_COUNTS,)


@emitted("int64")
def _select_rows(gaps: Memory, labels: Memory, losses: Memory, size: Value, rows: Memory) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        loss = losses.gather([labels[first + lane] for lane in range(LANES)])
        gap = gaps.load(first, LANES) * DOWN - loss
        gaps[first] = gap
        # Skipped when d(x, other) - d(x, own) >= gap > 0.
        append_lanes(~(gap > 0) & lanes_below(size - first, LANES), first, rows, count)
    rows[count.value] = rows[maximum(count.value - 1, 0)].spread(2 * LANE_ROWS)
    return count.value


@emitted()
def _prefetch(
    source: Any, base: Value, rows: Memory, first: Value, labels: Memory, gaps: Memory
) -> None:
    for line in range(0, 4 * LANE_ROWS, LANES):  # The next block's state.
        for state in (labels, gaps):
            (state + BLOCK + ((first * 4 + line) & BLOCK - 1)).prefetch()
    coming = rows + first + LANE_ROWS
    is_dense = maximum(source.row_stride, source.row_stride * -1) < 32
    count = select(is_swept(source) > 0, constant(I64, 0), LANE_ROWS)
    for rows_share_lines in cases(is_dense.to(I64, signed=False), 2):
        for position in loop(0, count, 4 if rows_share_lines else 1):
            prefetch_values(source, base + coming[position].to(I64))


@emitted("boolean")
def _score_columns(centers: Any, scratch: Any, first: Value, slack: Value) -> Value:
    """Write LANE_ROWS nearest centres and gaps from `first`. Return whether a row is wild."""
    square, doubt = Variable(constant(F32, 0, LANE_ROWS)), doubt_of(centers)
    for column in loop(0, scratch.columns.shape[0]):
        values = scratch.columns[column].load(0, LANE_ROWS)
        square.value = multiply_add(values, values, square.value)
    scratch.found[first], best, second = score_columns(
        centers, scratch.columns, centers.losses.shape[0], lambda center: center
    )
    lower = minimum(math("sqrt", second), FAR / 10) * (doubt * -1 + 1)
    upper = math("sqrt", best) * (doubt + 1)
    rounding = multiply_add(math("sqrt", square.value), 2.0**-21, slack.to(F32))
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
    n_moves, slack = start, slack_of(source, frame)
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
            rows = scratch.rows[position:]
            read_columns(source, frame, first, rows, scratch.stage, scratch.columns, 0)
            scratch.counts[WILD] += _score_columns(lanes, scratch, position, slack)
        scratch.counts[SCORED] += count * len(centers)
        scratch.counts[READ] += count
        for doubt in range(_find_doubts(scratch, count)):
            position = scratch.listed[doubt]
            scratch.gaps[position], scratch.found[position] = (
                0,
                nearest_listed(
                    source,
                    first + scratch.rows[position],
                    centers,
                    scratch.rows[:0],
                    scratch.values,
                ),
            )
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
