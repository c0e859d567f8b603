"""One pass that narrows the search for each column's median to the values within a bracket."""

from typing import Any, NamedTuple

from ..arrays import F64_1D, F64_2D, I64_1D
from ..dense.source import Source, prefetch_row, read_row
from ..jit import kernel
from ..vectors import I64, Memory, emitted, sweep

_ROWS_AHEAD = 4


class Brackets(NamedTuple):
    """For each column: its two ends, and what is found. Counts start from 0."""

    low: F64_1D
    high: F64_1D
    n_below_low: I64_1D
    n_up_to_low: I64_1D
    n_up_to_high: I64_1D
    n_inside: I64_1D  # strictly, so that a run of equal values takes no room
    inside: F64_2D  # (width, room); the last place, and the one after the values, are scratch


@emitted()
def _count(values: Memory, brackets: Any) -> None:
    for column, lanes in sweep(values.shape[0]):
        value, low, high = (
            each.load(column, lanes) for each in (values, brackets.low, brackets.high)
        )
        tests = (
            (brackets.n_below_low, value < low),
            (brackets.n_up_to_low, value <= low),
            (brackets.n_up_to_high, value <= high),
        )
        for counts, passed in tests:
            counts[column] = counts.load(column, lanes) + passed.to(I64, signed=False)


@kernel
def fill_brackets(source: Source, brackets: Brackets, values: F64_1D) -> None:
    low, high, n_inside, inside = brackets.low, brackets.high, brackets.n_inside, brackets.inside
    last = inside.shape[1] - 1
    for row in range(source.n_rows):
        prefetch_row(source, row + _ROWS_AHEAD)
        read_row(source, row, values)
        _count(values, brackets)
        for column in range(len(values)):
            value, count = values[column], n_inside[column]
            inside[column, min(count, last)] = value  # Always written, so that nothing branches.
            n_inside[column] = count + ((value > low[column]) & (value < high[column]))
