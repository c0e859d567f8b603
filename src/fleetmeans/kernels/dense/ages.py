"""Bounds that know their age, and so lose only the straight distance that centres have gone.

These are the ns-bounds of Newling and Fleuret (ICML 2016). A bound's low bits count the passes
since it was set. Any bound may begin again at age 0, as the oldest do.
"""

from ..arrays import F32_3D, F64_1D, F64_2D
from ..jit import hot_kernel
from ..vectors import (
    F32,
    F64,
    I32,
    Fold,
    Memory,
    Value,
    emitted,
    math,
    maximum,
    minimum,
    multiply_add,
    sweep,
)
from .encoding import Frame, move_to_frame

AGES = 8
AGE_ROUNDING = 2.0**-18  # Covers writing an age into a float32, as a share of it.


def newborn(bounds: Value) -> Value:
    return (bounds.view(I32) & -AGES).view(F32)


def aged(bounds: Value, losses: Value) -> tuple[Value, Value]:
    """Bounds a pass later, given what those of each age lose: plain, and with their new ages."""
    bits = bounds.view(I32)
    lowered = multiply_add(bounds, 1 - AGE_ROUNDING, losses.look_up(bits & AGES - 1) * -1)
    lowered = maximum(lowered, 0)
    return lowered, (newborn(lowered).view(I32) | (bits + 1) & AGES - 1).view(F32)


@emitted()
def lower_to(bounds: Memory, place: Value, distance: Value) -> None:
    bounds[place] = newborn(minimum(distance, bounds[place]))


@emitted()
def _visit(values: Memory, past: Memory, newest: Value, distances: Memory) -> None:
    squares = [Fold() for _ in range(AGES)]
    for column, lanes in sweep(past.shape[1]):
        value = values.load(column, lanes)
        for slot, square in enumerate(squares):
            difference = value - past[slot].load(column, lanes).to(F64)
            square.add(difference * difference)
        past[newest][column] = value.to(F32)
    for slot, square in enumerate(squares):
        distances[newest - slot - 1 & AGES - 1] = math("sqrt", square.result())


@hot_kernel
def follow_trail(
    frame: Frame, centers: F64_2D, past: F32_3D, newest: int, distances: F64_2D, values: F64_1D,
    start: int, stop: int,
) -> None:  # fmt: skip
    """Bound how far each centre is from where it was 1 to AGES passes ago, and note where it is.

    `distances` is (centres, AGES). `past` is (centres, AGES, width), a ring whose next is `newest`.
    """
    for center in range(start, stop):
        for column in range(len(values)):
            values[column] = centers[center, column]
        length = move_to_frame(frame, values, None)[0] ** 0.5
        _visit(values, past[center], newest, distances[center])
        for age in range(AGES):  # The past was rounded to float32.
            distances[center, age] += (distances[center, age] + length) * 2.0**-22 + 1e-18
