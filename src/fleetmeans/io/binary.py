"""Files that hold a matrix at a fixed place: `.npy`, `.fvecs`, `.fbin`, their kin, and raw ones."""

import math
import os
from collections.abc import Iterator
from typing import IO, BinaryIO, NamedTuple

import numpy as np

from .errors import FileError
from .npy import MAGIC, read_header
from .scratch import mapped

# Each row of these begins with its width, as an int32.
VECS = {"fvecs": "<f4", "bvecs": "u1", "ivecs": "<i4"}
# These begin with their rows and width, as two uint32.
BINS = {"fbin": "<f4", "u8bin": "u1", "i8bin": "i1"}


class Layout(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    is_fortran: bool = False
    lead: int = 0  # bytes before each row

    @property
    def row_bytes(self) -> int:
        return self.lead + math.prod(self.shape[1:]) * self.dtype.itemsize

    @property
    def end(self) -> int:
        return self.offset + (self.shape[0] if self.shape else 1) * self.row_bytes

    def shortfall(self, size: int) -> str:
        claim = f"it is shorter than its header says, which is {self.shape[0]:,} rows"
        row = (size - self.offset) // self.row_bytes
        return claim if self.is_fortran else f"{claim}: it ends in row {row}"

    def rows_in(self, raw: np.ndarray, name: str, first: int, checks: bool = True) -> np.ndarray:
        """A view of whole rows' bytes as a matrix."""
        n_rows, strides = len(raw) // self.row_bytes, (self.row_bytes, self.dtype.itemsize)
        if self.lead and checks:
            widths = np.ndarray(n_rows, "<i4", raw.data, 0, strides[:1])
            if len(wrong := np.flatnonzero(widths != self.shape[1])):
                raise FileError(
                    f"{name}, row {first + wrong[0]}: it says that it has {widths[wrong[0]]} "
                    f"values, but the first row has {self.shape[1]}."
                )
        return np.ndarray((n_rows, self.shape[1]), self.dtype, raw.data, self.lead, strides)


def npy_layout(file: IO[bytes], size: int) -> Layout:
    if (start := file.read(len(MAGIC))) != MAGIC and not MAGIC.startswith(start):
        raise ValueError(
            "it has no NumPy header. If it is raw numbers, as `tofile` and `memmap` write, "
            "give their width and type with --dim and --dtype"
        )
    file.seek(0)
    shape, is_fortran, dtype = read_header(file)
    layout = Layout(file.tell(), shape, dtype, is_fortran and min(shape, default=0) > 1)
    if layout.end > size:
        raise ValueError(layout.shortfall(size) if shape else "it is cut short")
    if layout.end < size and file.seek(layout.end) and file.read(len(MAGIC)) == MAGIC:
        raise ValueError("it holds several arrays, one after another. Save each to its own file")
    return layout


def vecs_layout(file: IO[bytes], size: int, kind: str) -> Layout:
    width = int.from_bytes(file.read(4), "little", signed=True)
    if width < 1:
        raise ValueError(f"its first row says that it has {width} values")
    return _filling(Layout(0, (0, width), np.dtype(VECS[kind]), lead=4), size)


def bin_layout(file: IO[bytes], size: int, kind: str) -> Layout:
    if size < 8:
        raise ValueError("it is shorter than a header")
    layout = Layout(8, tuple(np.frombuffer(file.read(8), "<u4").tolist()), np.dtype(BINS[kind]))
    if layout.end > size:
        raise ValueError(layout.shortfall(size))
    if layout.end < size:
        rows = f"{layout.shape[0]:,} rows of {layout.shape[1]:,}"
        raise ValueError(f"it is longer than its header says, which is {rows}")
    return layout


def raw_layout(size: int, width: int, dtype: np.dtype) -> Layout:
    return _filling(Layout(0, (0, width), dtype), size)


def _filling(layout: Layout, size: int) -> Layout:
    n_rows, rest = divmod(size, layout.row_bytes)
    if rest:
        rows = f"rows of {layout.shape[1]:,} {layout.dtype} values"
        raise ValueError(f"it is cut short in row {n_rows}, or does not hold {rows}")
    return layout._replace(shape=(n_rows, layout.shape[1]))


def read_runs(
    file: IO[bytes], layout: Layout, name: str, rows: range, step: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Each run's first row and its values, for a file that cannot be mapped."""

    def read(offset: int, size: int) -> np.ndarray:
        file.seek(layout.offset + offset)
        if len(raw := file.read(size)) < size:
            raise FileError(f"{name} is cut short: it changed while it was read.")
        return np.frombuffer(raw, np.uint8)

    (n_rows, width), size = layout.shape, layout.dtype.itemsize
    for start in rows[::step]:
        count = min(step, rows.stop - start)
        if layout.is_fortran:
            runs = [read((n_rows * at + start) * size, count * size) for at in range(width)]
            yield start, np.ascontiguousarray(np.array(runs).view(layout.dtype).T)
        else:
            raw = read(start * layout.row_bytes, count * layout.row_bytes)
            yield start, layout.rows_in(raw, name, start)


class MappedFile:
    """A file whose rows are read where they lie, and so must not change meanwhile."""

    def __init__(self, name: str, path: str, layout: Layout) -> None:
        self.name, self.layout, self._path = name, layout, path
        self._stamp = _stamp(os.stat(path))
        self._checked: set[tuple[int, int]] = set()

    def rows(self, start: int, stop: int, scattered: bool) -> np.ndarray:
        layout = self.layout
        with open(self._path, "rb") as file:
            if _stamp(os.fstat(file.fileno())) != self._stamp:
                raise FileError(f"{self.name} has changed since it was first read.")
            offset, size = (
                layout.offset + start * layout.row_bytes,
                (stop - start) * layout.row_bytes,
            )
            raw = mapped(file.fileno(), offset, size, scattered=scattered)
        checks = not scattered and (start, stop) not in self._checked
        rows = layout.rows_in(raw, self.name, start, checks)
        if checks:
            self._checked.add((start, stop))
        return rows


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def write_fvecs(file: BinaryIO, values: np.ndarray) -> None:
    rows = np.empty((len(values), values.shape[1] + 1), "<f4")
    rows.view("<i4")[:, 0], rows[:, 1:] = values.shape[1], values
    file.write(rows.data)
