"""Float32 distances with one row in each vector lane, and the float64 ones that settle a doubt."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import dot, squared_distance
from ..arrays import F32_1D, F32_2D, F64_1D, F64_2D, U32_1D
from ..jit import helper, hot_kernel, inlined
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
    multiply_add,
    select,
    transposed,
    when,
)
from .encoding import FAR, UP, Frame
from .source import N_GATHERED, Source, gather_columns, read_row, sweep_columns
from .tile import LANES

LANE_ROWS = 2 * LANES
CENTERS_AT_ONCE = 4


class LaneCenters(NamedTuple):
    index_mask: int  # low bits of a float32 distance that carry its centre's index
    coordinates: F32_2D  # (centres + CENTERS_AT_ONCE, width) in the frame, padded with FAR
    losses: F32_1D  # (centres,) how much a gap may have shrunk, by label


class Stage(NamedTuple):
    """Scratch for rows that cannot be gathered from where they lie."""

    rows: F64_2D  # (LANE_ROWS, width)
    source: Source  # of `rows`
    counting: U32_1D  # (2 * LANE_ROWS,) counting up from 0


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


def is_swept(source: Any) -> Value:
    """1 if rows are read in squares, which fetch the rows to come, and else 0."""
    return select(source.width > 7, source.contiguous.to(I64, signed=False), 0)


def _inverse_lengths(source: Any, rows: list[Value], sweeps: int) -> Value:
    """NaN for a row so short that its square loses digits, which leaves it to float64."""
    square = Variable(constant(F64, 0, len(rows)))
    if sweeps:
        totals = [Variable(square.value) for _ in rows]
        for _, fresh, vectors in sweep_columns(source, rows, []):
            for total, values in zip(totals, vectors, strict=True):
                total.value = multiply_add(select(fresh, values, 0), values, total.value)
        square.value = sum(transposed([total.value for total in totals]), square.value)
    for _, values in () if sweeps else gather_columns(source, rows):
        square.value = multiply_add(values, values, square.value)
    inverse = constant(F64, 1, len(rows)) / math("sqrt", square.value)
    return select((square.value > 1e-280) & (square.value < 1e280), inverse, np.nan)


@emitted()
def _write_columns(
    source: Any, frame: Any, base: Value, rows: Memory, columns: Memory, place: Value
) -> None:
    for first in loop(0, LANE_ROWS, 8):
        at, coming = (
            [base + rows[first + ahead + lane].to(I64) for lane in range(8)] for ahead in (0, LANES)
        )
        for sweeps in cases(is_swept(source), 2):
            scale = Variable(constant(F64, 1, 8))
            with when(source.unit_length):
                scale.value = _inverse_lengths(source, at, sweeps)
            for column, values in () if sweeps else gather_columns(source, at):
                placed = multiply_add(values, scale.value, frame.origin[column] * -1)
                columns[column][place + first] = (placed * frame.unit).to(F32)
            for column, _, square in sweep_columns(source, at, coming) if sweeps else ():
                away = frame.origin.load(column, 8) * -1
                moved = [
                    (multiply_add(values, scale.value[row], away) * frame.unit).to(F32)
                    for row, values in enumerate(square)
                ]
                for step, values in enumerate(transposed(moved)):
                    columns[column + step][place + first] = values


@inlined
def read_columns(
    source: Source, frame: Frame, base: int, rows: np.ndarray, stage: Stage, columns: np.ndarray,
    place: int,
) -> None:  # fmt: skip
    """Write LANE_ROWS rows, `base + rows`, to `columns[:, place:]` in the frame.

    `rows` goes on for LANES more.
    """
    read, first, listed = source, base, rows
    if source.kind >= N_GATHERED:
        for lane in range(LANE_ROWS):
            read_row(source, base + rows[lane], stage.rows[lane])
        read, first, listed = stage.source, 0, stage.counting
    _write_columns(read, frame, first, listed, columns, place)


@inlined
def slack_of(source: Source, frame: Frame) -> float:
    """How far a row in lanes may lie from what `read_row` gives, besides float32 rounding."""
    return 1e-15 + source.unit_length * (source.width + 8) * 2.0**-51 * frame.unit


def score_columns(
    centers: Any, columns: Memory, count: Value, center_at: Callable[[Value], Value]
) -> tuple[Value, Value, Value]:
    """For LANE_ROWS rows: the nearest of `count` centres, and the two least squared distances.

    `center_at` names padding after the last centre.
    """
    width, mask = centers.coordinates.shape[1], centers.index_mask.to(I32)
    best, second = (Variable(constant(F32, FAR * FAR, LANE_ROWS).view(I32)) for _ in range(2))
    for position in loop(0, count, CENTERS_AT_ONCE):
        numbers = [center_at(position + step) for step in range(CENTERS_AT_ONCE)]
        points = [centers.coordinates[number] for number in numbers]
        firsts = [columns.load(0, LANE_ROWS) - point[0] for point in points]
        totals = [Variable(difference * difference) for difference in firsts]
        for column in loop(1, width):
            values = columns.load(column * LANE_ROWS, LANE_ROWS)
            for point, total in zip(points, totals, strict=True):
                difference = values - point[column]
                total.value = multiply_add(difference, difference, total.value)
        for number, total in zip(numbers, totals, strict=True):
            # Floats that are not negative sort as their bits do.
            keyed = (total.value.view(I32) & ~mask) | number.to(I32)
            second.value = math("smin", second.value, math("smax", best.value, keyed))
            best.value = math("smin", best.value, keyed)
    return best.value & mask, best.value.view(F32), second.value.view(F32)


def doubt_of(centers: Any) -> Value:
    """The share by which the root of a score may be off."""
    return (centers.index_mask + centers.coordinates.shape[1] + 8).to(F32) * 2.0**-23


@helper
def nearest_listed(
    source: Source, row: int, centers: np.ndarray, listed: np.ndarray, values: np.ndarray
) -> int:
    """By float64, of the centres `listed` in ascending order, or of all if that is empty."""
    read_row(source, row, values)
    if source.unit_length and dot(values, values, source.width) == 0:
        return 0  # It has no direction, so its label counts for nothing.
    nearest, least = 0, np.inf
    for position in range(len(listed) or len(centers)):
        center = listed[position] if len(listed) else position
        square = squared_distance(values, centers[center], source.width)
        if square < least:
            nearest, least = center, square
    return nearest
