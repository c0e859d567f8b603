"""Where the arrays that rows keep between passes live: in memory, or in a scratch file."""

import math
import mmap
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..io.scratch import Scratch
from ..kernels.arrays import aligned

Result = TypeVar("Result")


class Region(NamedTuple):
    """An array in a scratch file."""

    scratch: Scratch
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


Slot = np.ndarray | Region


def opened(slot: Slot, scattered: bool = False) -> np.ndarray:
    if isinstance(slot, np.ndarray):
        return slot
    raw = slot.scratch.map(slot.offset, slot.nbytes, scattered)
    return raw.view(slot.dtype).reshape(slot.shape)


class Space:
    """Room for arrays: `spare` bytes of memory, and after that a scratch file."""

    def __init__(self, spare: float, folder: str | os.PathLike[str] | None = None) -> None:
        self.spare, self._folder = spare, folder
        self._scratch: Scratch | None = None
        self._unused: defaultdict[int, list[int]] = defaultdict(list)  # offsets, by size

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Slot:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size <= max(self.spare, 0):
            self.spare -= size
            return aligned(shape, dtype, np.zeros)
        self._scratch = self._scratch or Scratch(self._folder)
        if not self._unused[size]:
            return Region(self._scratch, self._scratch.reserve(size), shape, np.dtype(dtype))
        region = Region(self._scratch, self._unused[size].pop(), shape, np.dtype(dtype))
        opened(region)[...] = 0
        return region

    def joined(self, arrays: list[np.ndarray], dtype: DTypeLike | None = None) -> Slot:
        shape = (sum(map(len, arrays)), *arrays[0].shape[1:])
        slot = self.zeros(shape, dtype or np.result_type(*{array.dtype for array in arrays}))
        np.concatenate(arrays, out=opened(slot), casting="unsafe")
        return slot

    def release(self, slot: Slot) -> None:
        if isinstance(slot, Region):
            self._unused[slot.nbytes].append(slot.offset)
        else:
            self.spare += slot.nbytes


class Store:
    """Keeps nothing: rows in memory hold their own arrays for as long as they need them."""

    def __contains__(self, name: str) -> bool:
        return False

    def array(
        self, name: str, shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None
    ) -> np.ndarray:
        """The array of that name. A new one is full of `fill`, if that is given."""
        array = aligned(shape, dtype, np.zeros if fill == 0 else np.empty)
        if fill:
            array.fill(fill)
        return array

    def recall(self, name: str, compute: Callable[[], Result]) -> Result:
        """What `compute` gave the first time, which should be small."""
        return compute()


UNKEPT = Store()


class KeptStore(Store):
    """What one part remembers between visits. All of it can be worked out again."""

    def __init__(self, space: Space) -> None:
        self.stamp: Any = None  # says what the contents are true of
        self._space = space
        self._slots: dict[str, Slot] = {}
        self._open: dict[str, np.ndarray] = {}
        self._notes: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._slots or name in self._notes

    def array(
        self, name: str, shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None
    ) -> np.ndarray:
        is_new = name not in self._slots
        if is_new:
            self._slots[name] = self._space.zeros(shape, dtype)
        if name not in self._open:
            self._open[name] = opened(self._slots[name])
        if is_new and fill:
            self._open[name].fill(fill)
        return self._open[name]

    def recall(self, name: str, compute: Callable[[], Result]) -> Result:
        if name not in self._notes:
            self._notes[name] = compute()
        return self._notes[name]

    def open(self) -> None:
        self._open = {name: opened(slot) for name, slot in self._slots.items()}

    def close(self) -> None:
        self._open = {}

    def clear(self) -> None:
        for slot in self._slots.values():
            self._space.release(slot)
        self.stamp, self._slots, self._open, self._notes = None, {}, {}, {}


class Growing:
    """An array that is built a piece at a time, in a scratch file once it no longer `fits`."""

    def __init__(self, fits: Callable[[int], bool], folder: Any = None) -> None:
        self._fits, self._folder, self._n_rows, self._size = fits, folder, 0, 0
        self._pieces: list[np.ndarray] = []
        self._scratch: Scratch | None = None

    def append(self, piece: np.ndarray) -> None:
        self._pieces.append(piece)
        self._n_rows, self._size = self._n_rows + len(piece), self._size + piece.nbytes
        self._dtype, self._row_shape = piece.dtype, piece.shape[1:]
        if not self._fits(self._size):
            self._scratch = self._scratch or Scratch(self._folder)
            while self._pieces:
                self._scratch.append(self._pieces.pop(0))

    def whole(self) -> np.ndarray:
        if self._scratch is not None:
            return self._scratch.whole(self._dtype, (self._n_rows, *self._row_shape))
        return self._pieces[0] if len(self._pieces) == 1 else np.concatenate(self._pieces)


def pieces_of(array: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Runs of an array from `Growing`. What lies in a scratch file does not stay resident."""
    for start in range(0, len(array), size):
        yield array[start : start + size]
        if isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            array.base.madvise(mmap.MADV_DONTNEED)
