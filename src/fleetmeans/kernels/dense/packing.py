"""Putting narrow rows into small boxes, by ordering each span of them as a k-d tree would."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import BLOCK, F32_2D, F32_3D, I32_1D, I64_2D, U16_1D, U32_1D
from ..bits import append_values, lanes_below
from ..jit import helper, hot_kernel
from ..vectors import (
    F32,
    I16,
    I64,
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    loop,
    maximum,
    minimum,
    select,
)
from .columns import LANE_ROWS, Stage, read_columns
from .encoding import FAR, WILD_SQUARE, Frame
from .source import Source
from .tile import LANES

SPAN = 1 << 16  # Rows that are ordered together. Their coordinates fit in the second-level cache.
MAX_DEPTH = 40
_LEAF, _SAMPLED = 24, 8
LOW, HIGH = range(2)


class Boxes(NamedTuple):
    """Rows by their places in the order, which are padded to whole boxes with the last row."""

    rows: U16_1D  # (places,) numbered within their span
    labels: I32_1D  # (places,)
    columns: F32_3D  # (boxes, width, LANE_ROWS) in the frame
    corners: F32_3D  # (2, width, boxes + LANE_ROWS)
    block_corners: F32_3D  # (2, width, blocks + LANE_ROWS)


class PackScratch(NamedTuple):
    stage: Stage
    columns: F32_2D  # (width, rows of a span)
    rows: U32_1D  # (rows of a span + LANES,) as they are being divided
    above: U32_1D  # like `rows`
    order: U32_1D  # like `rows`
    nodes: I64_2D  # (MAX_DEPTH + 1, 2) a stack of first rows and depths


@emitted()
def _tame(columns: Memory, place: Value) -> None:
    """NaN and infinity become FAR, which is as wild but can be ordered."""
    for column in loop(0, columns.shape[0]):
        values = columns[column].load(place, LANE_ROWS)
        columns[column][place] = maximum(minimum(values, FAR), -FAR)


@emitted("int64", "float32", "float32")
def _choose_cut(columns: Memory, rows: Memory, count: Value) -> tuple[Value, Value, Value]:
    """The column in which a few of the rows spread most, their mean in it, and that spread."""
    few = [rows[count * (2 * step + 1) >> _SAMPLED.bit_length()] for step in range(_SAMPLED)]
    best = Variable(constant(I64, 0)), Variable(constant(F32, 0)), Variable(constant(F32, 0))
    for column in loop(0, columns.shape[0]):
        values = columns[column].gather(few)
        low, high = values.reduce(minimum), values.reduce(maximum)
        mean = minimum(values.reduce(Value.__add__) * (1 / _SAMPLED), high)
        found = column, select(mean > low, mean, high), high - low
        is_wider = found[-1] > best[-1].value
        for kept, value in zip(best, found, strict=True):
            kept.value = select(is_wider, value, kept.value)
    return best[0].value, best[1].value, best[2].value


@helper
def _find_any_cut(columns: np.ndarray, rows: np.ndarray) -> tuple[int, np.float32]:
    """For rows that are mostly equal. The column is -1 if all are."""
    for column in range(len(columns)):
        first = columns[column, rows[0]]
        for row in rows:
            if columns[column, row] != first:
                return column, max(columns[column, row], first)
    return -1, np.float32(0)


@emitted("int64")
def _divide(values: Memory, cut: Value, rows: Memory, count: Value, above: Memory) -> Value:
    """Put the rows below the cut first, and return how many. Spoils a vector after the last row."""
    n_below, n_above = Variable(constant(I64, 0)), Variable(constant(I64, 0))
    for first in loop(0, count, LANES):
        some, real = rows.load(first, LANES), lanes_below(count - first, LANES)
        is_below = values.gather([rows[first + lane] for lane in range(LANES)]) < cut
        append_values(is_below & real, some, rows, n_below)
        append_values(~is_below & real, some, above, n_above)
    for first in loop(0, n_above.value, LANES):
        rows[n_below.value + first] = above.load(first, LANES)
    return n_below.value


@helper
def _order_span(scratch: PackScratch, size: int) -> None:
    """Nodes are taken from last to first, so that `_divide` spoils only rows that are done."""
    nodes, n_nodes, stop = scratch.nodes, 1, size
    nodes[0, 0] = nodes[0, 1] = 0
    while n_nodes:
        start, depth = nodes[n_nodes - 1, 0], nodes[n_nodes - 1, 1]
        rows, count, column, cut = scratch.rows[start:stop], stop - start, -1, np.float32(0)
        if count > _LEAF and depth < MAX_DEPTH:
            column, cut, spread = _choose_cut(scratch.columns, rows, count)
            if spread == 0:
                column, cut = _find_any_cut(scratch.columns, rows)
        if column >= 0:
            n_below = _divide(scratch.columns[column], cut, rows, count, scratch.above)
            nodes[n_nodes - 1, 1] = nodes[n_nodes, 1] = depth + 1
            nodes[n_nodes, 0], n_nodes = start + n_below, n_nodes + 1
            continue
        for position in range(count):
            scratch.order[np.uint64(start + position)] = rows[position]
        stop, n_nodes = start, n_nodes - 1


@emitted("boolean")
def _fill_block(columns: Memory, rows: Memory, size: Value, boxes: Any, first: Value) -> Value:
    """Write the boxes of a block that begins at place `first`. Return whether it is wild."""
    extent, outer, block = Variable(constant(F32, 0)), boxes.block_corners, first / BLOCK
    for place in loop(0, size, LANE_ROWS):
        boxes.rows[first + place] = rows.load(place, LANE_ROWS).to(I16)
        boxes.labels[first + place] = constant(rows.kind, -1, LANE_ROWS)
    for column in loop(0, columns.shape[0]):
        lowest, highest = Variable(constant(F32, FAR)), Variable(constant(F32, -FAR))
        for place in loop(0, size, LANE_ROWS):
            box = (first + place) / LANE_ROWS
            values = columns[column].gather([rows[place + lane] for lane in range(LANE_ROWS)])
            boxes.columns[box][column][0] = values
            boxes.corners[LOW][column][box] = low = values.reduce(minimum)
            boxes.corners[HIGH][column][box] = high = values.reduce(maximum)
            lowest.value, highest.value = minimum(lowest.value, low), maximum(highest.value, high)
        outer[LOW][column][block], outer[HIGH][column][block] = lowest.value, highest.value
        extent.value = maximum(extent.value, maximum(highest.value, lowest.value * -1))
    return extent.value * extent.value > WILD_SQUARE


@hot_kernel
def pack_span(
    source: Source, frame: Frame, boxes: Boxes, scratch: PackScratch, start: int, stop: int,
    first_place: int,
) -> int:  # fmt: skip
    """Put at most SPAN rows into the boxes from `first_place`. Return a count of wild blocks."""
    size, rows, order, n_wild = stop - start, scratch.rows, scratch.order, 0
    padded = (size + LANE_ROWS - 1) // LANE_ROWS * LANE_ROWS
    for row in range(padded + LANES):
        rows[row] = min(row, size - 1)
    for row in range(0, size, LANE_ROWS):
        read_columns(source, frame, start, rows[row:], scratch.stage, scratch.columns, row)
        _tame(scratch.columns, row)
    _order_span(scratch, size)
    for place in range(size, padded):
        order[place] = order[size - 1]
    for place in range(0, size, BLOCK):
        count = min(BLOCK, size - place)
        n_wild += _fill_block(scratch.columns, order[place:], count, boxes, first_place + place)
    return n_wild
