"""Reading any real dtype as float64. Kernels branch on it as they run, so each compiles once."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from . import processor
from .vectors import F16, F32, F64, I8, I16, I32, I64, Value, cases, select

# Each dtype's storage type, commonest first.
_STORAGE = {
    "f4": F32, "f8": F64, "u1": I8, "f2": I16, "i1": I8,
    "i2": I16, "u2": I16, "i4": I32, "u4": I32, "i8": I64, "u8": I64,
}  # fmt: skip
KINDS = {np.dtype(name): kind for kind, name in enumerate(_STORAGE)} | {np.dtype(bool): 2}


def each_kind(
    kind: Value, count: int = len(_STORAGE)
) -> Iterator[tuple[Any, Callable[..., Value]]]:
    """Branch on the first `count` kinds, yielding a storage type and a function that widens it."""
    for number in cases(kind, count):
        name = list(_STORAGE)[number]
        yield _STORAGE[name], partial(_widened, name)


def _widened(name: str, stored: Value) -> Value:
    if name != "f2":
        return stored.to(F64, signed=name[0] != "u")
    if processor.CONVERTS_HALVES:
        return stored.view(F16).to(F32).to(F64)
    # Not every processor converts float16, so move its exponent and fraction by hand.
    half = stored.to(I32, signed=False)
    size = half & 0x7FFF
    normal = ((size << 13) + select(size < 0x7C00, (size & 0) + (112 << 23), 224 << 23)).view(F32)
    value = select(size < 0x400, size.to(F32) * 2.0**-24, normal)
    return (value.view(I32) | ((half >> 15) << 31)).view(F32).to(F64)
