"""The files that a path, a glob or a folder names, on this machine or behind fsspec."""

import errno
import glob
import importlib
import os
import re
import shutil
import stat
import tempfile
import weakref
from collections.abc import Callable, Collection
from pathlib import Path, PurePath
from typing import Any, BinaryIO

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


class Place:
    """One file, which may be opened again and again. `path` is set if it can be mapped."""

    def __init__(self, name: str, size: int, system: Any = None, inner: str = "") -> None:
        self.name, self.size, self._system = name, size, system
        self._inner = inner or os.path.abspath(name)
        *_, before, last = "", "", *PurePath(name.partition("?")[0].lower()).suffixes
        self._compression = _COMPRESSIONS.get(last)
        self.suffix = before if self._compression else last
        self.path = None if system or self._compression else self._inner

    @property
    def is_compressed(self) -> bool:
        return self._compression is not None

    def open(self) -> BinaryIO:
        file = self._system.open(self._inner, "rb") if self._system else open(self._inner, "rb")  # noqa: SIM115
        if self._compression is None:
            return file
        unpacked = importlib.import_module(self._compression).open(file, "rb")
        weakref.finalize(unpacked, file.close)
        return unpacked


class _Pipe:
    """What came through a pipe, in a private file, since readers go back to the start."""

    def __init__(self, name: str, folder: Any) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        with open(name, "rb") as pipe:
            shutil.copyfileobj(pipe, self._file, 1 << 20)
        self._file.flush()
        self.size = self._file.tell()

    def open(self, *_: str) -> BinaryIO:
        file = open(os.dup(self._file.fileno()), "rb")  # noqa: SIM115
        file.seek(0)
        return file


def natural_key(name: str) -> list[Any]:
    """Sorts part-2 before part-10."""
    return [int(run) if odd % 2 else run for odd, run in enumerate(re.split(r"([0-9]+)", name))]


def places_of(
    path: str | os.PathLike[str],
    suffixes: Collection[str],
    tell: Callable[[str], None],
    storage_options: dict[str, Any] | None = None,
    scratch_dir: Any = None,
) -> list[Place]:
    """In natural order. Where some files in a folder have known `suffixes`, others are left out."""
    name = os.fspath(path)
    if "://" in name:
        found, folder = _remote(name, storage_options or {})
    else:
        found, folder = _local(name, scratch_dir)
    if folder:
        found = [place for place in found if not re.search(r"(^|[\\/])[._]", place.name[folder:])]
        others = [place.name for place in found if place.suffix not in suffixes]
        if 0 < len(others) < len(found):
            found = [place for place in found if place.suffix in suffixes]
            more = f" and {len(others) - 3} more" if len(others) > 3 else ""
            tell(f"Left out, as they are in no known format: {', '.join(others[:3])}{more}.")
    if not found:
        reason = "The folder holds no data files" if folder else os.strerror(errno.ENOENT)
        raise FileNotFoundError(errno.ENOENT, reason, name)
    return sorted(found, key=lambda place: natural_key(place.name))


def _local(name: str, scratch_dir: Any) -> tuple[list[Place], int]:
    """Also returns how much of each name is the folder's, if a folder was named."""
    name = name if os.path.exists(name) else os.path.expanduser(name)
    if not os.path.exists(name):
        paths = [Path(each) for each in glob.glob(name, recursive=True)]
    elif stat.S_ISDIR(mode := os.stat(name).st_mode):
        walk = os.walk(name, onerror=_raise, followlinks=True)
        names = [os.path.join(folder, file) for folder, _, files in walk for file in files]
        return [Place(each, os.path.getsize(each)) for each in names], len(name)
    elif stat.S_ISREG(mode):
        return [Place(name, os.path.getsize(name))], 0
    else:
        pipe = _Pipe(name, scratch_dir)
        return [Place(name, pipe.size, pipe)], 0
    folders = [place for path in paths if path.is_dir() for place in _visible(path)]
    return folders + [Place(str(p), p.stat().st_size) for p in paths if not p.is_dir()], 0


def _visible(folder: Path) -> list[Place]:
    files = (path for path in folder.rglob("[!._]*") if not path.is_dir())
    return [Place(str(path), path.stat().st_size) for path in files]


def _raise(error: OSError) -> None:
    raise error


def _remote(url: str, options: dict[str, Any]) -> tuple[list[Place], int]:
    import fsspec

    system, inner = fsspec.url_to_fs(url, **options)
    if "file" in system.protocol and getattr(system, "local_file", False):
        return _local(inner, None)
    folder = 0
    if glob.has_magic(inner.partition("?")[0] if "http" in url else inner):
        infos = system.glob(inner, detail=True)
    elif (info := system.info(inner))["type"] == "directory":
        infos, folder = system.find(inner, detail=True), len(system.unstrip_protocol(inner))
    else:
        infos = {inner: info}
    return [
        Place(system.unstrip_protocol(path), info.get("size") or system.size(path), system, path)
        for path, info in infos.items()
        if info["type"] != "directory"
    ], folder
