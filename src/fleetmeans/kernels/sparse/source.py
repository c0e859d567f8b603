"""Reading the rows of a CSR matrix of any dtype, as distinct terms with float64 values."""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import dot, normalise
from ..arrays import CACHE_LINE, F64_1D, I32_1D, U32_1D
from ..bits import lanes_below
from ..dtypes import KINDS, each_kind
from ..jit import helper
from ..vectors import (
    F64,
    I1,
    I8,
    I32,
    I64,
    Memory,
    Value,
    Variable,
    cases,
    constant,
    emitted,
    loop,
    maximum,
    minimum,
)

# Rows are read in whole vectors, as a loop over the last few values would be mispredicted.
_LANES = 16


class SparseSource(NamedTuple):
    """Where a CSR matrix lies. Whoever holds this must keep the matrix alive."""

    starts: int  # the address of `indptr`
    start_size: int
    terms: int  # the address of `indices`
    term_size: int
    values: int
    value_size: int
    kind: int
    n_stored: int
    width: int
    unit_length: bool  # whether rows are scaled to length 1 as they are read
    may_repeat: bool  # whether a row may hold a term twice


class Row(NamedTuple):
    """Scratch for one row."""

    terms: U32_1D  # (longest row + 16,)
    values: F64_1D  # (longest row + 16,)
    places: I32_1D  # (width,) zeros between rows


def sparse_source(
    starts: np.ndarray, terms: np.ndarray, values: np.ndarray, width: int, unit_length: bool
) -> SparseSource:
    n_stored = min(len(terms), len(values))
    return SparseSource(
        starts.ctypes.data, starts.itemsize, terms.ctypes.data, terms.itemsize, values.ctypes.data,
        values.itemsize, KINDS[values.dtype], n_stored, width, unit_length, True,
    )  # fmt: skip


def _each_index(size: Value) -> Any:
    return ((I32, I64)[wide] for wide in cases(size >> 3, 2))


def _start_of(source: Any, row: Value) -> Value:
    start = Variable(constant(I64, 0))
    for kind in _each_index(source.start_size):
        start.value = Memory.at(source.starts, kind)[row].to(I64)
    return start.value


start_of = emitted("int64")(_start_of)


@emitted()
def prefetch_ahead(source: Any, rows: Memory, position: Value, stop: Value) -> None:
    """Ask for a row that is soon to be read, and for where a later one starts."""
    row, later = (rows[minimum(position + ahead, stop - 1)] for ahead in (3, 8))
    Memory.at(source.starts + later * source.start_size, I8).prefetch()
    start = _start_of(source, row)
    count = minimum(maximum(_start_of(source, row + 1) - start, 0), 256)
    for address, size in ((source.terms, source.term_size), (source.values, source.value_size)):
        for offset in loop(0, count * size + CACHE_LINE, CACHE_LINE):
            Memory.at(address + start * size + offset, I8).prefetch()


@emitted("boolean", "boolean")
def _read_terms(source: Any, start: Value, count: Value, terms: Memory) -> tuple[Value, Value]:
    """Return whether all are within the width, and whether they ascend."""
    outside, falls = (Variable(constant(I1, 0, _LANES)) for _ in range(2))
    for kind in _each_index(source.term_size):
        stored, before = Memory.at(source.terms, kind) + start, Variable(constant(I32, -1, _LANES))
        for at in loop(0, count, _LANES):
            real = lanes_below(count - at, _LANES)
            term = stored.load_where(at, real)
            outside.value |= (term < 0) | (term > (source.width - 1).to(kind))
            terms[at] = term = term.to(I32)
            falls.value |= (
                term <= before.value.pick(range(_LANES - 1, 2 * _LANES - 1), term)
            ) & real
            before.value = term
    return outside.value.bits().equals(0), falls.value.bits().equals(0)


@emitted("float64", "boolean")
def _read_values(source: Any, start: Value, count: Value, values: Memory) -> tuple[Value, Value]:
    """Return the squared length, and whether a value is negative."""
    square, negative = Variable(constant(F64, 0, _LANES)), Variable(constant(I1, 0, _LANES))
    for storage, widen in each_kind(source.kind):
        stored = Memory.at(source.values, storage) + start
        for at in loop(0, count, _LANES):
            values[at] = value = widen(stored.load_where(at, lanes_below(count - at, _LANES)))
            square.value += value * value
            negative.value |= value < 0
    return square.value.reduce(Value.__add__), negative.value.bits() > 0


@helper
def _merge_repeats(row: Row, count: int) -> int:
    distinct = 0
    for at in range(count):
        term, value = row.terms[at], row.values[at]
        if row.places[term]:
            row.values[row.places[term] - 1] += value
        else:
            row.terms[distinct], row.values[distinct] = term, value
            row.places[term] = distinct = distinct + 1
    for at in range(distinct):
        row.places[row.terms[at]] = 0
    return distinct


@helper
def read_sparse_row(source: SparseSource, number: int, row: Row) -> tuple[int, float, bool]:
    """Fill `row`. Return its count of terms, its squared length and whether it has a negative.

    A row that is malformed, or whose values are bad, has no terms and a length of NaN.
    """
    start = start_of(source, number)
    count = start_of(source, number + 1) - start
    fits = 0 <= count <= len(row.terms) - _LANES and 0 <= start <= source.n_stored - count
    are_inside, ascend = _read_terms(source, start, count * fits, row.terms)
    if not (fits and are_inside):
        return 0, np.nan, False
    square, signed = _read_values(source, start, count, row.values)
    if source.may_repeat and not ascend:
        count = _merge_repeats(row, count)
        square = dot(row.values, row.values, count)
    if source.unit_length:
        normalise(row.values, count)
        square = dot(row.values, row.values, count)
    if not square < 1e300:
        return 0, np.nan, False
    return count, square, signed
