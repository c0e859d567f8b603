"""Where compiled kernels are kept, and telling whether what is kept is intact."""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
import zlib
from pathlib import Path

import llvmlite
import numba
from numba.core import config
from numba.misc.appdirs import AppDirs

from . import processor

_PACKAGE = Path(__file__).parent


@functools.cache
def cache_folder() -> Path | None:
    """A writable folder named after all that the machine code depends on.

    Numba itself would notice a change only in the file that defines a function.
    """
    setting = (sys.version, numba.__version__, llvmlite.__version__, config.BOUNDSCHECK)
    digest = hashlib.sha256(repr((setting, config.CPU_NAME, processor.FEATURES)).encode())
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    user_folder = AppDirs("fleetmeans", appauthor=False).user_cache_dir
    for base in filter(None, (config.CACHE_DIR, _PACKAGE / "__pycache__", user_folder)):
        folder = Path(base, f"fleetmeans-{digest.hexdigest()[:16]}")
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/*.nb[ic]"))


def _seal_of(folder: Path) -> Path:
    """An empty file that is named after the checksum of one kernel's files."""
    crc = functools.reduce(lambda crc, path: zlib.crc32(path.read_bytes(), crc), _files(folder), 0)
    return folder / f"seal-{crc:08x}"


def discard_if_damaged(folder: Path) -> bool:
    """Numba would run damaged machine code. Returns whether the kernel is there and intact."""
    with contextlib.suppress(OSError):
        if _files(folder) and _seal_of(folder).exists():
            return True
    for path in _files(folder):
        with contextlib.suppress(OSError):
            os.unlink(path)
    return False


def seal(folder: Path) -> None:
    with contextlib.suppress(OSError):
        _seal_of(folder).touch()
