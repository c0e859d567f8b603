"""What k-means++ asks of dense rows: which of them a trial seed would bring closer, and how much.

`nearest` is each row's squared distance to its nearest seed. A trial's gain is the weighted fall
in that. Tiles screen many trials at once; float64 settles the rows that they let through.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import squared_distance
from ..arrays import (
    BLOCK,
    F32_1D,
    F32_2D,
    F32_3D,
    F64_1D,
    F64_2D,
    I32_2D,
    U16_2D,
    U32_1D,
    U32_2D,
)
from ..bits import append_lanes
from ..jit import hot_kernel
from ..vectors import (
    I32,
    I64,
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    loop,
    maximum,
    multiply_add,
)
from .encoding import TINY_SQUARE, UP, Frame, Sketch, stage_row
from .panels import PANEL, Panels
from .search import RUN
from .source import Source, prefetch_row, read_row
from .tile import LANES, score_rows

_AHEAD = 6


class SeedScratch(NamedTuple):
    values: F64_1D  # (width,)
    seed: F64_1D  # (width,)
    counting: U32_1D  # (BLOCK + LIST_PADDING,) counting up from 0
    rows: U32_1D  # (BLOCK + LANES,)
    lower: F32_2D  # (RUN, PANEL)
    least: F32_1D  # (RUN,)
    limits: F32_1D  # (BLOCK,)
    weights: F32_1D  # (BLOCK,)


class Improvements(NamedTuple):
    """For each of a few trials, the rows that it brings closer, listed from each block's start."""

    rows: U16_2D  # (trials, rows) numbered within their block
    squares: F64_2D  # (trials, rows)
    counts: I32_2D  # (trials, blocks)
    gains: F64_2D  # (trials, blocks)


@emitted()
def _screen_run(scratch: Any, run: Value, count: Value, masks: Memory, gains: Memory) -> None:
    total = Variable(gains.load(0, PANEL))
    for row in loop(0, count):
        fall = maximum(scratch.lower[row].load(0, PANEL), 0) * -1 + scratch.limits[run + row]
        masks[run + row] = (fall > 0).bits().to(I32)
        total.value = multiply_add(maximum(fall, 0), scratch.weights[run + row], total.value)
    gains[0] = total.value


@hot_kernel
def screen_trials(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    panels: Panels,
    nearest: F64_1D,
    weights: F64_1D,
    weight_scale: float,
    masks: U32_2D,
    gains: F32_3D,
    scratch: SeedScratch,
    start: int,
    stop: int,
) -> None:
    """Set a bit in `masks` (panels, rows) for each trial that may bring a row closer.

    Adds an upper bound on each trial's gain to `gains` (blocks, panels, PANEL).
    """
    for first in range(start, stop, BLOCK):
        size, base = min(BLOCK, stop - first), first if sketch.stored else 0
        for row in range(size):
            square = nearest[first + row] * frame.unit * frame.unit
            scratch.limits[row] = np.float32(square + TINY_SQUARE) * UP
            scratch.weights[row] = (
                weights[first + row] * weight_scale + 1e-30 if len(weights) else 1
            )
        for row in range(0 if sketch.stored else size):
            stage_row(source, frame, sketch, first + row, first + row + 4, row, scratch.values)
        for run in range(0, size, RUN):
            count = min(RUN, size - run)
            for panel in range(len(panels.words)):
                score_rows(
                    frame.form, sketch, base, scratch.counting[run:], count,
                    panels, panel, scratch.lower, scratch.least,
                )  # fmt: skip
                _screen_run(scratch, run, count, masks[panel, first:], gains[first // BLOCK, panel])


@emitted("int64")
def _rows_with_bit(masks: Memory, bit: Value, size: Value, rows: Memory) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, size, LANES):
        append_lanes(~(masks.load(first, LANES) & bit.to(I32)).equals(0), first, rows, count)
    return count.value


@hot_kernel
def measure_trial(
    source: Source,
    trial: int,
    masks: U32_1D,
    bit: int,
    nearest: F64_1D,
    weights: F64_1D,
    found: Improvements,
    place: int,
    scratch: SeedScratch,
    start: int,
    stop: int,
) -> int:
    """Fill a place in `found` for the row `trial`.

    Only rows with `bit` in their mask are measured, or all if it is 0. Masks are padded with zeros
    to whole vectors. Returns how many rows were measured in vain.
    """
    wasted = 0
    read_row(source, trial, scratch.seed)
    for first in range(start, stop, BLOCK):
        count, rows = min(BLOCK, stop - first), scratch.counting
        if bit:
            count, rows = _rows_with_bit(masks[first:], bit, count, scratch.rows), scratch.rows
            for position in range(min(count, _AHEAD)):
                prefetch_row(source, first + rows[position])
        closer, squares = found.rows[place, first:], found.squares[place, first:]
        n_closer, gain = 0, 0.0
        for position in range(count):
            if bit and position + _AHEAD < count:
                prefetch_row(source, first + rows[position + _AHEAD])
            row = first + rows[position]
            read_row(source, row, scratch.values)
            square = squared_distance(scratch.values, scratch.seed, source.width)
            fall = max(nearest[np.uint64(row)] - square, 0.0)
            gain += fall * weights[row] if len(weights) else fall
            closer[np.uint64(n_closer)], squares[np.uint64(n_closer)] = rows[position], square
            n_closer += fall > 0
        found.counts[place, first // BLOCK], found.gains[place, first // BLOCK] = n_closer, gain
        wasted += count - n_closer
    return wasted


@hot_kernel
def accept_trial(found: Improvements, place: int, nearest: F64_1D, start: int, stop: int) -> None:
    for first in range(start, stop, BLOCK):
        block = nearest[first:]
        for position in range(first, first + found.counts[place, first // BLOCK]):
            block[found.rows[place, position]] = found.squares[place, position]
