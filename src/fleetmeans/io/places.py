"""The files that a path, a glob or a folder names, on this machine or behind fsspec."""

import errno
import glob
import importlib
import io
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection
from pathlib import PurePath
from typing import Any, BinaryIO

from .errors import Tell

_HIDDEN = r"(^|[\\/])[._]"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # the module for each suffix


def without_query(name: str) -> str:
    return name.partition("?")[0] if "://" in name else name


class Place:
    """One file, which may be opened again and again. `path` is set if it can be mapped."""

    def __init__(self, name: str, size: int, system: Any = None, inner: str = "") -> None:
        self.name, self.size, self._system = name, size, system
        self._inner = inner or os.path.abspath(name)
        *_, before, last = "", "", *PurePath(without_query(name).lower()).suffixes
        self._compression = COMPRESSIONS.get(last)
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
        # Each reader needs a position of its own, which a second descriptor would not have.
        return io.BufferedReader(_PositionedFile(self._file.fileno()))

    def __reduce__(self) -> Any:
        raise ValueError("A cluster's workers cannot read a pipe. Save it to a file first.")


class _PositionedFile(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._at = descriptor, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, os.fstat(self._descriptor).st_size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor, [buffer], self._at)
        self._at += count
        return count


def natural_key(name: str) -> list[Any]:
    """Sorts part-2 before part-10."""
    return [int(run) if odd % 2 else run for odd, run in enumerate(re.split(r"([0-9]+)", name))]


def places_of(
    path: str | os.PathLike[str],
    suffixes: Collection[str],
    tell: Tell,
    storage_options: dict[str, Any] | None = None,
    scratch_dir: Any = None,
) -> list[Place]:
    """In natural order. Where some files found have known `suffixes`, others are left out."""
    name = os.fspath(path)
    name = name if os.path.exists(name) else os.path.expanduser(name)
    if "://" in name:
        found, folder = _remote(name, storage_options or {})
    else:
        found, folder = _local(name, scratch_dir)
    if folder is not None:
        if not re.search(_HIDDEN, name[folder:]):  # Unless the pattern itself asks for such names.
            found = [place for place in found if not re.search(_HIDDEN, place.name[folder:])]
        others = [place.name for place in found if place.suffix not in suffixes]
        if 0 < len(others) < len(found):
            found = [place for place in found if place.suffix in suffixes]
            more = f" and {len(others) - 3} more" if len(others) > 3 else ""
            tell(f"Left out, as they are in no known format: {', '.join(others[:3])}{more}.")
    if not found:
        reason = (
            "The folder holds no data files" if os.path.isdir(name) else os.strerror(errno.ENOENT)
        )
        raise FileNotFoundError(errno.ENOENT, reason, name)
    return sorted(found, key=lambda place: natural_key(place.name))


def _local(name: str, scratch_dir: Any) -> tuple[list[Place], int | None]:
    """Also returns how much of each name is fixed, if a folder or a glob was named."""
    if os.path.isfile(name):
        return [Place(name, os.path.getsize(name))], None
    if os.path.exists(name) and not os.path.isdir(name):
        pipe = _Pipe(name, scratch_dir)
        return [Place(name, pipe.size, pipe)], None
    is_folder = os.path.isdir(name)
    names: set[str] = set()
    for match in [name] if is_folder else glob.glob(name, recursive=True):
        if not os.path.isdir(match):
            names.add(match)
            continue
        for folder, _, files in os.walk(match, onerror=_raise, followlinks=True):
            names.update(os.path.join(folder, file) for file in files)
    places = [Place(each, os.path.getsize(each)) for each in names]
    return places, len(name) if is_folder else _fixed_length(name)


def _fixed_length(pattern: str) -> int:
    """Of the folders before the first wildcard."""
    fixed = re.split(r"[*?[]", pattern)[0]
    return max(fixed.rfind("/"), fixed.rfind(os.sep)) + 1


def _raise(error: OSError) -> None:
    raise error


def _remote(url: str, options: dict[str, Any]) -> tuple[list[Place], int | None]:
    import fsspec

    system, inner = fsspec.url_to_fs(url, **options)
    if "file" in system.protocol and getattr(system, "local_file", False):
        return _local(inner, None)
    folder = None
    if glob.has_magic(inner.partition("?")[0] if url.startswith("http") else inner):
        infos, folder = (
            system.glob(inner, detail=True),
            _fixed_length(system.unstrip_protocol(inner)),
        )
    elif (info := system.info(inner))["type"] == "directory":
        infos, folder = system.find(inner, detail=True), len(system.unstrip_protocol(inner))
    else:
        infos = {inner: info}
    return [
        Place(system.unstrip_protocol(path), info.get("size") or system.size(path), system, path)
        for path, info in infos.items()
        if info["type"] != "directory"
    ], folder
