"""NumPy's `.npy` files."""

import io
import struct
from collections.abc import Iterable
from typing import IO, Any, BinaryIO

import numpy as np

from .atomic import Writer

MAGIC = b"\x93NUMPY"
_HEADER_BYTES = 128


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is in Fortran order, and the dtype, which needs no unpickling."""
    version = np.lib.format.read_magic(file)
    length = file.read(2 if version == (1, 0) else 4)
    # NumPy would allocate whatever length the file claims.
    header = io.BytesIO(length + file.read(min(int.from_bytes(length, "little"), 1 << 16)))
    read: Any = np.lib.format.read_array_header_1_0
    if version != (1, 0):
        read = np.lib.format.read_array_header_2_0
    try:
        shape, is_fortran, dtype = read(header)
    except Exception as error:  # It parses Python, which fails in many ways.
        raise ValueError(f"its header is damaged ({error})") from error
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded")
    if min(shape, default=0) < 0:
        raise ValueError(f"its shape is {shape}")
    return shape, is_fortran, dtype


def npy_writer(array: np.ndarray) -> Writer:
    return lambda file: np.save(file, array, allow_pickle=False)


def write_in_pieces(file: BinaryIO, pieces: Iterable[np.ndarray]) -> None:
    """One array of all the pieces' rows. The header is written last, once their number is known."""
    file.write(bytes(_HEADER_BYTES))
    n_rows = 0
    for piece in pieces:
        file.write(np.ascontiguousarray(piece).data)
        n_rows += len(piece)
    fields = {"descr": piece.dtype.str, "fortran_order": False, "shape": (n_rows, *piece.shape[1:])}
    text = repr(fields).ljust(_HEADER_BYTES - 11).encode() + b"\n"
    file.seek(0)
    file.write(MAGIC + b"\1\0" + struct.pack("<H", len(text)) + text)
