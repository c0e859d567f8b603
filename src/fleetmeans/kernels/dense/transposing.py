"""Copying rows that lie in column order, as a data frame's do, into row order."""

from typing import Any

from ..jit import kernel
from ..vectors import I8, I32, I64, Memory, Value, cases, emitted, loop, minimum, transposed
from .source import Source

SQUARE = 8
_ROWS_AT_ONCE = 32  # Their lines in the copy stay in the first-level cache.


@emitted()
def _copy_squares(source: Any, target: Value, start: Value, stop: Value) -> None:
    """The last square of a row or a column overlaps the one before, so none is ragged."""
    for is_double in cases((source.row_stride > 4).to(I64, signed=False), 2):
        kind = I64 if is_double else I32
        for at in loop(0, source.width, SQUARE):
            column = minimum(at, source.width - SQUARE)
            columns = [
                Memory.at(source.address + (column + c) * source.column_stride, kind)
                for c in range(SQUARE)
            ]
            for first in loop(start, stop, SQUARE):
                row = minimum(first, stop - SQUARE)
                for each in columns:
                    (each + row + 2 * _ROWS_AT_ONCE).view(I8).prefetch()
                for r, values in enumerate(
                    transposed([each.load(row, SQUARE) for each in columns])
                ):
                    Memory.at(target, kind)[(row + r) * source.width + column] = values


@kernel
def copy_by_rows(source: Source, target: int, start: int, stop: int) -> None:
    """For values of 4 or 8 bytes. The width and `stop` are at least SQUARE."""
    for first in range(start, stop, _ROWS_AT_ONCE):
        _copy_squares(source, target, first, min(first + _ROWS_AT_ONCE, stop))
