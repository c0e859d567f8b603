"""Sorting each column of a few rows."""

from ..arrays import F64_2D
from ..jit import kernel
from ..vectors import Memory, Value, emitted, maximum, minimum, sweep


@emitted()
def _exchange(lows: Memory, highs: Memory, width: Value) -> None:
    for column, lanes in sweep(width):
        low, high = lows.load(column, lanes), highs.load(column, lanes)
        lows[column], highs[column] = minimum(low, high), maximum(low, high)


@kernel
def sort_columns(rows: F64_2D) -> None:
    """By insertion, in all columns at once. NumPy takes them one at a time."""
    for last in range(1, len(rows)):
        for row in range(last, 0, -1):
            _exchange(rows[row - 1], rows[row], rows.shape[1])
