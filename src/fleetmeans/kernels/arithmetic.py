"""Float64 arithmetic on one or two vectors, with the same rounding on every processor."""

from typing import Any

from .vectors import (
    F64,
    I64,
    Fold,
    Memory,
    Value,
    Variable,
    emitted,
    math,
    maximum,
    minimum,
    sweep,
    when,
)


def _squared_distance(left: Memory, right: Memory, width: Value, fetch: Any = None) -> Value:
    """The measure that defines a label. It fuses nothing, so symmetric ties stay ties."""
    total = Fold()
    for column, lanes in sweep(width, fetch):
        difference = left.load(column, lanes) - right.load(column, lanes)
        total.add(difference * difference)
    return total.result()


@emitted("float64")
def squared_distance(left: Memory, right: Memory, width: Value) -> Value:
    return _squared_distance(left, right, width)


@emitted("float64")
def squared_distance_fetching(left: Memory, right: Memory, width: Value, fetch: Any) -> Value:
    return _squared_distance(left, right, width, fetch)


def _dot(left: Memory, right: Memory, width: Value) -> Value:
    total = Fold()
    for column, lanes in sweep(width):
        total.add(left.load(column, lanes) * right.load(column, lanes))
    return total.result()


dot = emitted("float64")(_dot)


@emitted("float64")
def total_of(values: Memory, width: Value) -> Value:
    total = Fold()
    for column, lanes in sweep(width):
        total.add(values.load(column, lanes))
    return total.result()


@emitted()
def divide(quotients: Memory, values: Memory, divisor: Value, width: Value) -> None:
    for column, lanes in sweep(width):
        quotients[column] = values.load(column, lanes) / divisor


def _add_scaled(total: Memory, values: Memory, factor: Value, width: Value, fetch: Any) -> None:
    for column, lanes in sweep(width, fetch):
        total[column] = total.load(column, lanes) + values.load(column, lanes) * factor


@emitted()
def add_scaled(total: Memory, values: Memory, factor: Value, width: Value) -> None:
    _add_scaled(total, values, factor, width, None)


add_scaled_fetching = emitted()(_add_scaled)


@emitted("float64")
def normalise(values: Memory, width: Value) -> Value:
    """Scale to length 1. Zeros stay zeros, and only for them is the result 0."""
    size = Variable(_dot(values, values, width))
    with when(~((size.value > 1e-200) & (size.value < 1e200))):
        largest = Fold(maximum)
        for column, lanes in sweep(width):
            largest.add(math("fabs", values.load(column, lanes)))
        # A power of two changes no digit, and keeps the squares from overflowing or vanishing.
        exponent = minimum(maximum(largest.result().view(I64) >> 52, 1), 2045)
        shrink = ((exponent * -1 + 2046) << 52).view(F64)
        for column, lanes in sweep(width):
            values[column] = values.load(column, lanes) * shrink
        size.value = _dot(values, values, width)
    with when(size.value > 0):
        length = math("sqrt", size.value)
        for column, lanes in sweep(width):
            values[column] = values.load(column, lanes) / length
    return size.value
