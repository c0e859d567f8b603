"""A private file for arrays that do not fit in memory, and mapping parts of files."""

import contextlib
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

# Linux maps a file in pages of this size where it can, at a five-hundredth of the faults.
_HUGE_PAGE = 1 << 21


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step


def mapped(
    descriptor: int, offset: int, size: int, writable: bool = False, scattered: bool = False
) -> np.ndarray:
    """Bytes of a file, which stay resident only while the array or a view of it lives.

    They are read at once, unless only `scattered` ones will be used. The mapping is widened to
    whole huge pages, or a small array would take a fault for every 4 kB.
    """
    start = offset - offset % _HUGE_PAGE
    stop = min(_rounded_up(offset + size, _HUGE_PAGE), os.fstat(descriptor).st_size)
    access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
    mapping = mmap.mmap(descriptor, stop - start, access=access, offset=start)
    with contextlib.suppress(AttributeError, OSError):  # Not every system takes advice.
        mapping.madvise(mmap.MADV_RANDOM if scattered else mmap.MADV_HUGEPAGE)
    array = np.frombuffer(mapping, np.uint8, size, offset - start)
    if not scattered:
        array[:: 16 * mmap.PAGESIZE].max()  # A fault brings in its neighbours too.
    return array


class Scratch:
    """The file has no name, so nobody else can open it, and it goes when the process does."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._folder, self.size = os.fspath(folder or tempfile.gettempdir()), 0
        with self._naming_folder():
            self._file = tempfile.TemporaryFile(prefix="fleetmeans-", dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)

    def reserve(self, size: int) -> int:
        """The offset of that many zeros. Writing to a mapping of a full disk would be a crash."""
        offset = _rounded_up(self.size, 64)
        stop = _rounded_up(offset + size, _HUGE_PAGE)
        with self._naming_folder():
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(self._file.fileno(), offset, stop - offset)
            else:
                self._file.seek(offset)
                for start in range(offset, stop, _HUGE_PAGE):
                    self._file.write(bytes(min(stop - start, _HUGE_PAGE)))
                self._file.flush()
        self.size = offset + size
        return offset

    def map(self, offset: int, size: int, scattered: bool = False) -> np.ndarray:
        return mapped(self._file.fileno(), offset, size, True, scattered)

    def append(self, array: np.ndarray) -> None:
        with self._naming_folder():
            self._file.seek(self.size)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        self.size += array.nbytes

    def whole(self, dtype: Any, shape: tuple[int, ...]) -> np.memmap:
        """What has been appended. It outlives this object."""
        return np.memmap(self._file, dtype, "r+", shape=shape)

    @contextlib.contextmanager
    def _naming_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "Name another with scratch_dir (--scratch-dir), or raise the memory limit."
            reason = f"Cannot use this scratch folder: {error.strerror}. {advice}"
            raise OSError(error.errno, reason, self._folder) from error
