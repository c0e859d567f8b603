"""Reading rows of any real dtype and layout as float64."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import normalise
from ..arrays import CACHE_LINE, F64_2D, I64_1D
from ..jit import helper, inlined, kernel
from ..vectors import (
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    Memory,
    Value,
    cases,
    emitted,
    loop,
    maximum,
    minimum,
    pack,
    select,
    sweep,
)

# Each dtype's storage type. The first few have a vector loop for contiguous rows.
_STORAGE = {
    "f4": F32, "f8": F64, "u1": I8, "i1": I8, "f2": I16,
    "i2": I16, "u2": I16, "i4": I32, "u4": I32, "i8": I64, "u8": I64,
}  # fmt: skip
_NAMES = list(_STORAGE)
_N_VECTORISED = 5
KINDS = {np.dtype(name): kind for kind, name in enumerate(_NAMES)} | {np.dtype(bool): 2}


class Source(NamedTuple):
    """Where a matrix lies. Whoever holds this must keep the matrix alive."""

    address: int
    kind: int
    row_stride: int  # in bytes
    column_stride: int
    n_rows: int
    width: int
    contiguous: bool  # whether a vector loop reads its rows
    unit_length: bool  # whether rows are scaled to length 1 as they are read


def source_of(matrix: np.ndarray, unit_length: bool = False) -> Source:
    kind, (row_stride, column_stride) = KINDS[matrix.dtype], matrix.strides
    contiguous = column_stride == matrix.itemsize and kind < _N_VECTORISED
    address, (n_rows, width) = matrix.ctypes.data, matrix.shape
    return Source(address, kind, row_stride, column_stride, n_rows, width, contiguous, unit_length)


def _widened(stored: Value, name: str) -> Value:
    if name != "f2":
        return stored.to(F64, signed=name[0] != "u")
    # Not every processor converts float16, so move its exponent and fraction by hand.
    half = stored.to(I32, signed=False)
    size = half & 0x7FFF
    normal = ((size << 13) + select(size < 0x7C00, (size & 0) + (112 << 23), 224 << 23)).view(F32)
    value = select(size < 0x400, size.to(F32) * 2.0**-24, normal)
    return (value.view(I32) | ((half >> 15) << 31)).view(F32).to(F64)


@emitted()
def _read_contiguous(source: Any, row: Value, values: Memory) -> None:
    for kind in cases(source.kind, _N_VECTORISED):
        stored = Memory.at(source.address + row * source.row_stride, _STORAGE[_NAMES[kind]])
        for column, lanes in sweep(source.width):
            values[column] = _widened(stored.load(column, lanes), _NAMES[kind])


@emitted()
def _read_strided(source: Any, row: Value, values: Memory) -> None:
    first = source.address + row * source.row_stride
    for kind in cases(source.kind, len(_NAMES)):
        for column in loop(0, source.width):
            stored = Memory.at(first + column * source.column_stride, _STORAGE[_NAMES[kind]])
            # In column order, each column is a stream, and hardware follows only a few streams.
            (stored.view(I8) + 2 * CACHE_LINE).prefetch()
            values[column] = _widened(stored[0], _NAMES[kind])


@helper
def _read_any(source: Source, row: int, values: np.ndarray) -> None:
    if source.contiguous:
        _read_contiguous(source, row, values)
    else:
        _read_strided(source, row, values)
    if source.unit_length:
        normalise(values, source.width)


@inlined
def read_row(source: Source, row: int, values: np.ndarray) -> None:
    """Write a row's `width` values to the float64 `values`."""
    if source.contiguous and not source.unit_length:
        _read_contiguous(source, row, values)
    else:
        _read_any(source, row, values)


def prefetch_values(source: Any, row: Value) -> None:
    first = source.address + row * source.row_stride
    stride = maximum(source.column_stride, source.column_stride * -1)
    for columns_a_line in cases((stride < CACHE_LINE).to(I64, signed=False), 2):
        if columns_a_line:
            for offset in loop(0, minimum(source.width * stride, 4096), CACHE_LINE):
                Memory.at(first + offset, I8).prefetch()
        else:
            for column in loop(0, minimum(source.width, 256)):
                Memory.at(first + column * source.column_stride, I8).prefetch()


prefetch_row = emitted()(prefetch_values)

N_GATHERED = 3  # `gather_columns` reads this many of the kinds.


def gather_columns(source: Any, rows: list[Value]) -> Iterator[tuple[Value, Value]]:
    """Visit the columns of some rows as (column, float64 vector with a lane for each row)."""
    offsets = [row * source.row_stride for row in rows]
    for kind in cases(source.kind, N_GATHERED):
        storage = _STORAGE[_NAMES[kind]]
        for column in loop(0, source.width):
            stored = Memory.at(source.address + column * source.column_stride, I8)
            values = pack([(stored + offset).view(storage)[0] for offset in offsets])
            yield column, _widened(values, _NAMES[kind])


@kernel
def take_rows(source: Source, rows: I64_1D, taken: F64_2D) -> None:
    for position in range(len(rows)):
        _read_any(source, rows[position], taken[position])
