"""Float64 distances with no filter in front: to a row's own centre, or to every centre."""

from typing import Any

from ..arithmetic import squared_distance
from ..arrays import BLOCK, F64_1D, F64_2D, I32_1D
from ..jit import hot_kernel, kernel
from ..vectors import (
    F64,
    SWEEP_LANES,
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    loop,
    math,
    maximum,
    multiply_add,
    pack,
    when,
)
from .source import N_GATHERED, Source, gather_columns, read_row

TABLE_ROWS, TABLE_CENTERS = 8, 16


@emitted("float64")
def _measure_in_lanes(
    source: Any, centers: Memory, labels: Memory, weights: Memory, squares: Memory, first: Value,
    last: Value,
) -> Value:  # fmt: skip
    """For whole vectors of rows narrower than one. Each rounds as `squared_distance` would."""
    total = Variable(constant(F64, 0, SWEEP_LANES))
    for row in loop(first, last, SWEEP_LANES):
        rows = [row + lane for lane in range(SWEEP_LANES)]
        points = [centers[maximum(labels[each], 0)] for each in rows]
        square = Variable(constant(F64, 0, SWEEP_LANES))
        for column, values in gather_columns(source, rows):
            difference = values - pack([point[column] for point in points])
            square.value += difference * difference
        with when(squares.shape[0] > 0):
            squares[row] = square.value
        with when(weights.shape[0] > 0):
            square.value *= weights.load(row, SWEEP_LANES)
        total.value += square.value
    return total.value.reduce(Value.__add__)


@hot_kernel
def measure_own(
    source: Source,
    centers: F64_2D,
    labels: I32_1D,
    weights: F64_1D,
    squares: F64_1D,
    block_totals: F64_1D,
    values: F64_1D,
    start: int,
    stop: int,
) -> None:
    """Write each block's weighted inertia, and each row's squared distance unless that is empty."""
    in_lanes = source.width < SWEEP_LANES and source.kind < N_GATHERED and not source.unit_length
    for first in range(start, stop, BLOCK):
        last = min(first + BLOCK, stop)
        middle = last - (last - first) % SWEEP_LANES if in_lanes else first
        total = _measure_in_lanes(source, centers, labels, weights, squares, first, middle)
        for row in range(middle, last):
            read_row(source, row, values)
            square = squared_distance(values, centers[max(labels[row], 0)], source.width)
            total += square * weights[row] if len(weights) else square
            if len(squares):
                squares[row] = square
        block_totals[first // BLOCK] = total


@emitted()
def _table_tile(values: Memory, columns: Memory, first: Value, distances: Memory) -> None:
    totals = [Variable(constant(F64, 0, TABLE_CENTERS)) for _ in range(TABLE_ROWS)]
    for column in loop(0, values.shape[1]):
        centers = columns.load(column * TABLE_CENTERS, TABLE_CENTERS)
        for row, total in enumerate(totals):
            difference = centers - values[row][column]
            total.value = multiply_add(difference, difference, total.value)
    for row, total in enumerate(totals):
        distances[row][first] = math("sqrt", total.value)


@kernel
def measure_all(
    source: Source, panels: F64_2D, distances: F64_2D, values: F64_2D, start: int, stop: int
) -> None:
    """Write the distances from rows to all centres, from row 0 of `distances`.

    A row of `panels` is (width, TABLE_CENTERS). `distances` and the scratch `values` have room for
    these rows in whole tiles.
    """
    for row in range(start, stop):
        read_row(source, row, values[row - start])
    for panel in range(len(panels)):
        for first in range(0, stop - start, TABLE_ROWS):
            _table_tile(values[first:], panels[panel], panel * TABLE_CENTERS, distances[first:])
