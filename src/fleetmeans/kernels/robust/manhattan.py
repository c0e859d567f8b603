"""Float64 Manhattan distances, with a row in each vector lane.

Each sum runs over the columns in order, so it is the same on every processor.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import F64_1D, F64_2D, I32_1D
from ..dense.source import Source, read_row
from ..jit import helper, kernel
from ..vectors import (
    F64,
    I32,
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    loop,
    math,
    minimum,
    pack,
    select,
)

LANES, TILE_CENTERS = 16, 4


class LaneScratch(NamedTuple):
    rows: F64_2D  # (LANES, width)
    columns: F64_2D  # (width, LANES)
    table: F64_2D  # (centres + TILE_CENTERS, LANES)


@emitted()
def _transpose(rows: Memory, columns: Memory) -> None:
    for column in loop(0, rows.shape[1]):
        columns[column][0] = pack([rows[lane][column] for lane in range(LANES)])


@emitted()
def _fill_table(columns: Memory, centers: Memory, table: Memory) -> None:
    n_centers, width = centers.shape
    for first in loop(0, n_centers, TILE_CENTERS):
        tile = [centers[minimum(first + place, n_centers - 1)] for place in range(TILE_CENTERS)]
        totals = [Variable(constant(F64, 0, LANES)) for _ in tile]
        for column in loop(0, width):
            values = columns[column].load(0, LANES)
            for center, total in zip(tile, totals, strict=True):
                total.value += math("fabs", values - center[column])
        for place, total in enumerate(totals):
            table[first + place][0] = total.value


@emitted()
def _write_least(
    table: Memory, n_centers: Value, labels: Memory, distances: Memory, first: Value
) -> None:
    least, label = Variable(table[0].load(0, LANES)), Variable(constant(I32, 0, LANES))
    for center in loop(1, n_centers):
        found = table[center].load(0, LANES)
        label.value = select(found < least.value, center.to(I32), label.value)
        least.value = minimum(found, least.value)
    labels[first], distances[first] = label.value, least.value


@helper
def _measure(source: Source, centers: np.ndarray, scratch: LaneScratch, first: int) -> None:
    for lane in range(LANES):
        read_row(source, min(first + lane, source.n_rows - 1), scratch.rows[lane])
    _transpose(scratch.rows, scratch.columns)
    _fill_table(scratch.columns, centers, scratch.table)


@kernel
def nearest_by_manhattan(
    source: Source,
    centers: F64_2D,
    labels: I32_1D,
    distances: F64_1D,
    scratch: LaneScratch,
    start: int,
    stop: int,
) -> None:
    """Write `labels` and `distances`, which have room for whole vectors of rows."""
    for first in range(start, stop, LANES):
        _measure(source, centers, scratch, first)
        _write_least(scratch.table, len(centers), labels, distances, first)


@kernel
def all_by_manhattan(
    source: Source, centers: F64_2D, distances: F64_2D, scratch: LaneScratch, start: int, stop: int
) -> None:
    """Write rows of `distances` (rows, centres)."""
    for first in range(start, stop, LANES):
        _measure(source, centers, scratch, first)
        for lane in range(min(LANES, stop - first)):
            for center in range(len(centers)):
                distances[first + lane, center] = scratch.table[center, lane]
