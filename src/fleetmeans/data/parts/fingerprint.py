"""A checksum of all rows and weights that does not depend on how they are cut into parts."""

import functools
import zlib
from functools import partial
from typing import Any

import numpy as np

from ..checks import is_sparse
from .part import Needs, Part
from .parts import Parts

_POLYNOMIAL, _ONE = 0xEDB88320, 1 << 31  # CRC-32's, with the lowest power in the highest bit
_BYTES_AT_ONCE = 1 << 22
Sum = tuple[int, int]  # a CRC, and the number of bytes that it covers


def _times(left: int, right: int) -> int:
    product = 0
    for power in range(32):
        product ^= right if left & _ONE >> power else 0
        right = right >> 1 ^ _POLYNOMIAL * (right & 1)
    return product


@functools.lru_cache(64)
def _shift(n_bits: int) -> int:
    """x to that power, modulo the polynomial."""
    if n_bits < 32:
        return _ONE >> n_bits
    half = _shift(n_bits // 2)
    return _times(_times(half, half), _ONE >> n_bits % 2)


def _followed_by(first: Sum, second: Sum) -> Sum:
    return _times(first[0], _shift(8 * second[1])) ^ second[0], first[1] + second[1]


def _sum_of(array: np.ndarray, dtype: Any, part: Part) -> Sum:
    step = max(_BYTES_AT_ONCE * len(array) // max(array.nbytes, 1), 1)

    def task(_: int, start: int, stop: int) -> Sum:
        crc = size = 0
        for first in range(start, stop, step):
            piece = np.ascontiguousarray(array[first : min(first + step, stop)], dtype)
            crc, size = zlib.crc32(piece.data, crc), size + piece.nbytes
        return crc, size

    cost = array.nbytes / max(len(array), 1) / 3
    return functools.reduce(_followed_by, part.workers.run(task, len(array), cost, step))


def _sums(dtype: np.dtype, part: Part) -> list[Sum]:
    values, weights = part.values, part.weights
    arrays: list[tuple[np.ndarray, Any]] = [] if weights is None else [(weights, np.float64)]
    if not is_sparse(values):
        arrays.append((values, dtype))
    else:
        run = slice(values.indptr[0], values.indptr[-1])
        arrays += [(values.data[run], dtype), (values.indices[run], np.int32)]
        arrays.append((np.diff(values.indptr), np.int64))
    return [_sum_of(array, kind, part) for array, kind in arrays]


def fingerprint_of(parts: Parts) -> str:
    by_array = zip(*parts.collect(partial(_sums, parts.dtype), Needs()), strict=True)
    crcs = (f"{functools.reduce(_followed_by, sums)[0]:08x}" for sums in by_array)
    return f"{len(parts)} x {parts.shape[1]} {parts.dtype} {' '.join(crcs)}"
