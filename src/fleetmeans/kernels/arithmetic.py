"""Float64 arithmetic on one or two vectors, with the same rounding on every processor."""

from .vectors import F64, I64, Fold, Memory, Value, emitted, math, maximum, minimum, sweep, when


@emitted("float64")
def squared_distance(left: Memory, right: Memory, width: Value) -> Value:
    """The measure that defines a label. It fuses nothing, so symmetric ties stay ties."""
    total = Fold()
    for column, lanes in sweep(width):
        difference = left.load(column, lanes) - right.load(column, lanes)
        total.add(difference * difference)
    return total.result()


@emitted("float64")
def dot(left: Memory, right: Memory, width: Value) -> Value:
    total = Fold()
    for column, lanes in sweep(width):
        total.add(left.load(column, lanes) * right.load(column, lanes))
    return total.result()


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


@emitted()
def add_scaled(total: Memory, values: Memory, factor: Value, width: Value) -> None:
    for column, lanes in sweep(width):
        total[column] = total.load(column, lanes) + values.load(column, lanes) * factor


@emitted("float64")
def normalise(values: Memory, width: Value) -> Value:
    """Scale to length 1 and return the largest magnitude. Zeros stay zeros."""
    largest, square = Fold(maximum), Fold()
    for column, lanes in sweep(width):
        largest.add(math("fabs", values.load(column, lanes)))
    size = largest.result()
    with when(size > 0):
        # A power of two changes no digit, and keeps the squares from overflowing or vanishing.
        exponent = minimum(maximum(size.view(I64) >> 52, 1), 2045)
        shrink = ((exponent * -1 + 2046) << 52).view(F64)
        for column, lanes in sweep(width):
            value = values.load(column, lanes) * shrink
            square.add(value * value)
        length = math("sqrt", square.result())
        for column, lanes in sweep(width):
            values[column] = values.load(column, lanes) * shrink / length
    return size
