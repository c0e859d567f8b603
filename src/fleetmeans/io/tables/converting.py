"""Arrow arrays from NumPy arrays and lists, and back.

Arrow's own `array` and `to_numpy` import pandas if it is installed, which takes longer than a small
job. These share the buffers instead.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def _bits(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _validity(cells: Sequence[Any]) -> pa.Buffer:
    return _bits(np.array([cell is not None for cell in cells], bool))


def _offsets(cells: Sequence[Any]) -> pa.Buffer:
    return pa.py_buffer(np.cumsum([0, *(len(cell or ()) for cell in cells)], dtype=np.int32))


def from_numpy(values: np.ndarray, is_null: np.ndarray | None = None) -> pa.Array:
    """Of numbers or booleans."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if is_null is None else _bits(~is_null)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_numbers(cells: Sequence[Any], dtype: Any = np.float64) -> pa.Array:
    """None is a null, here and below."""
    is_null = np.array([cell is None for cell in cells], bool)
    return from_numpy(np.array([0 if cell is None else cell for cell in cells], dtype), is_null)


def from_vectors(cells: Sequence[Sequence[float | None] | None]) -> pa.Array:
    values = from_numbers([value for cell in cells for value in cell or ()])
    buffers = [_validity(cells), _offsets(cells)]
    return pa.Array.from_buffers(pa.list_(pa.float64()), len(cells), buffers, children=[values])


def from_texts(cells: Sequence[str | None]) -> pa.Array:
    encoded = [(cell or "").encode() for cell in cells]
    buffers = [_validity(cells), _offsets(encoded), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def table_of(columns: Mapping[str, Any]) -> pa.Table:
    """From NumPy and Arrow arrays."""
    arrays = [from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def to_numpy(array: pa.Array) -> np.ndarray:
    """Booleans become bytes. If there are nulls they become NaN, and so integers become floats."""
    if not array.null_count:
        return np.from_dlpack(array.cast(pa.uint8()) if array.type == pa.bool_() else array)
    floats = array if array.type == pa.float32() else array.cast(pa.float64(), safe=False)
    values = pa.Array.from_buffers(
        floats.type, len(floats), [None, floats.buffers()[1]], 0, floats.offset
    )
    return np.where(to_numpy(array.is_null()), np.nan, np.from_dlpack(values))
