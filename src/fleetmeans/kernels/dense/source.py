"""Reading rows of any real dtype and layout as float64."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import normalise
from ..arrays import CACHE_LINE, F64_2D, I64_1D
from ..bits import lanes_below
from ..dtypes import KINDS, each_kind
from ..jit import helper, inlined, kernel
from ..vectors import (
    I8,
    I64,
    SWEEP_LANES,
    Fetch,
    Memory,
    Value,
    Variable,
    cases,
    emitted,
    loop,
    maximum,
    minimum,
    pack,
    sweep,
    when,
)

_N_VECTORISED = 5  # This many of the kinds have a vector loop for contiguous rows.


class Source(NamedTuple):
    """Where a matrix lies. Whoever holds this must keep the matrix alive."""

    address: int
    order: int  # the address of int64 row numbers to read in place of 0, 1, 2 and so on; or 0
    kind: int
    row_stride: int  # in bytes
    column_stride: int
    n_rows: int
    width: int
    contiguous: bool  # whether a vector loop reads its rows
    unit_length: bool  # whether rows are scaled to length 1 as they are read


def source_of(
    matrix: np.ndarray, unit_length: bool = False, order: np.ndarray | None = None
) -> Source:
    kind, (row_stride, column_stride) = KINDS[matrix.dtype], matrix.strides
    contiguous = column_stride == matrix.itemsize and kind < _N_VECTORISED
    listed, n_rows = (0, len(matrix)) if order is None else (order.ctypes.data, len(order))
    return Source(
        matrix.ctypes.data, listed, kind, row_stride, column_stride, n_rows, matrix.shape[1],
        contiguous, unit_length,
    )  # fmt: skip


def _offsets(source: Any, rows: list[Value]) -> list[Value]:
    numbers = [Variable(row) for row in rows]
    with when(source.order > 0):
        for number in numbers:  # A prefetch may ask for a row past the last.
            number.value = Memory.at(source.order, I64)[minimum(number.value, source.n_rows - 1)]
    return [number.value * source.row_stride for number in numbers]


@emitted()
def _read_contiguous(source: Any, row: Value, values: Memory) -> None:
    first = source.address + _offsets(source, [row])[0]
    for storage, widen in each_kind(source.kind, _N_VECTORISED):
        for column, lanes in sweep(source.width):
            values[column] = widen(Memory.at(first, storage).load(column, lanes))


@emitted()
def _read_strided(source: Any, row: Value, values: Memory) -> None:
    first = source.address + _offsets(source, [row])[0]
    for storage, widen in each_kind(source.kind):
        for column in loop(0, source.width):
            stored = Memory.at(first + column * source.column_stride, storage)
            # In column order, each column is a stream, and hardware follows only a few streams.
            (stored.view(I8) + 2 * CACHE_LINE).prefetch()
            values[column] = widen(stored[0])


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
    first = source.address + _offsets(source, [row])[0]
    stride = maximum(source.column_stride, source.column_stride * -1)
    for columns_a_line in cases((stride < CACHE_LINE).to(I64, signed=False), 2):
        if columns_a_line:
            size = minimum(source.width * stride, 4096)
            Memory.at(first + size - 1, I8).prefetch()  # Few rows begin on a line.
            Memory.at(first, I8).prefetch()
            for offset in loop(CACHE_LINE, size, CACHE_LINE):
                Memory.at(first + offset, I8).prefetch()
        else:
            for column in loop(0, minimum(source.width, 256)):
                Memory.at(first + column * source.column_stride, I8).prefetch()


prefetch_row = emitted()(prefetch_values)


@emitted("int64")
def _address_of(source: Any, row: Value) -> Value:
    return source.address + _offsets(source, [row])[0]


@inlined
def rows_ahead(source: Source) -> int:
    """Enough rows to cover the wait for memory."""
    return 2 + 1024 // (source.width + 24)


@inlined
def fetch_row(source: Source, row: int) -> tuple[Fetch, Fetch]:
    """The halves of a row, for two sweeps over another. A short row is asked for at once."""
    address, step = _address_of(source, row), source.column_stride * (SWEEP_LANES // 2)
    if not source.contiguous or source.width < 64:
        prefetch_row(source, row)
        step = 0
    middle = address + source.width // SWEEP_LANES * step + (step > 0) * (CACHE_LINE - 1)
    return Fetch(address, step), Fetch(middle, step)


N_GATHERED = 4  # `gather_columns` and `sweep_columns` read this many of the kinds.


def gather_columns(source: Any, rows: list[Value]) -> Iterator[tuple[Value, Value]]:
    """Visit the columns of some rows as (column, float64 vector with a lane for each row)."""
    offsets = _offsets(source, rows)
    for storage, widen in each_kind(source.kind, N_GATHERED):
        for column in loop(0, source.width):
            stored = Memory.at(source.address + column * source.column_stride, I8)
            values = pack([(stored + offset).view(storage)[0] for offset in offsets])
            yield column, widen(values)


def sweep_columns(
    source: Any, rows: list[Value], coming: list[Value]
) -> Iterator[tuple[Value, Value, list[Value]]]:
    """Visit contiguous rows in squares: (first column, which lanes are new, a vector for each).

    The last square overlaps the one before, so the rows must be at least as wide as they are many.
    The same columns of the `coming` rows are fetched meanwhile.
    """
    offsets, size = _offsets(source, rows + coming), len(rows)
    for storage, widen in each_kind(source.kind, N_GATHERED):
        starts = [Memory.at(source.address + offset, storage) for offset in offsets]
        for at in loop(0, source.width, size):
            column = minimum(at, source.width - size)
            for start in starts[size:]:
                (start + (at + (size - 1))).prefetch()
            fresh = ~lanes_below(at - column, size)
            yield column, fresh, [widen(start.load(column, size)) for start in starts[:size]]


@kernel
def take_rows(source: Source, rows: I64_1D, taken: F64_2D) -> None:
    for position in range(len(rows)):
        _read_any(source, rows[position], taken[position])
