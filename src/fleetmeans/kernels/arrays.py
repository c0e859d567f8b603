"""Array annotations. Each also tells `jit.kernel` the one C-ordered type to compile for."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import DTypeLike

F32_1D = Annotated[np.ndarray, "float32", 1]
F32_2D = Annotated[np.ndarray, "float32", 2]
F32_3D = Annotated[np.ndarray, "float32", 3]
F64_1D = Annotated[np.ndarray, "float64", 1]
F64_2D = Annotated[np.ndarray, "float64", 2]
I32_1D = Annotated[np.ndarray, "int32", 1]
I32_2D = Annotated[np.ndarray, "int32", 2]
I64_1D = Annotated[np.ndarray, "int64", 1]
I64_2D = Annotated[np.ndarray, "int64", 2]
U8_1D = Annotated[np.ndarray, "uint8", 1]
U16_1D = Annotated[np.ndarray, "uint16", 1]
U16_2D = Annotated[np.ndarray, "uint16", 2]
U32_1D = Annotated[np.ndarray, "uint32", 1]
U32_2D = Annotated[np.ndarray, "uint32", 2]
U32_3D = Annotated[np.ndarray, "uint32", 3]

CACHE_LINE = 64
# Reductions are kept for each block of rows, so that threads do not change their order.
BLOCK = 1024


def aligned(
    shape: tuple[int, ...], dtype: DTypeLike, make: Callable[..., np.ndarray] = np.empty
) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load spans two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    if size < 4096:  # Too small to repay the microseconds that aligning takes.
        return make(shape, dtype)
    raw = make(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw.data, -raw.ctypes.data % CACHE_LINE)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths begin, and where the last ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)
