"""Writing files whole or not at all."""

import contextlib
import os
import secrets
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

Writer = Callable[[BinaryIO], object]
_DESCRIPTORS = "/proc/self/fd"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Raise, before any work is done, if an output cannot be written or would replace an input."""
    sources, targets = [path for path in inputs if path.exists()], set()
    for path in outputs:
        target = path.resolve()
        if path.exists() and not path.is_file():
            raise ValueError(f"Cannot write {path}: it exists and is not a regular file.")
        if not target.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
        if not os.access(target.parent, os.W_OK):
            raise PermissionError(f"Cannot write {path}: the folder {target.parent} is read-only.")
        if target.exists() and any(target.samefile(source) for source in sources):
            raise ValueError(f"Cannot write {path}: it is also an input.")
        if target in targets:
            raise ValueError(f"Cannot write {path}: it is named for two outputs.")
        targets.add(target)


def _nameless(folder: Path) -> int | None:
    """A file that not even `kill -9` can leave behind, where the system has such files."""
    with contextlib.suppress(AttributeError, OSError):
        if os.path.isdir(_DESCRIPTORS):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _give_name(descriptor: int, path: Path) -> None:
    folder = os.open(_DESCRIPTORS, os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=folder)
    finally:
        os.close(folder)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename and not str(error.filename).endswith(".partial"):
            raise  # It is about an input that the writer reads as it goes.
        raise OSError(f"Cannot write {path}: {error.strerror or error}") from error


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Write each file beside its target, and move them into place once all are on disk."""
    check_outputs(writers)
    with contextlib.ExitStack() as stack:
        written = []
        for path, write in writers.items():
            target = path.resolve()
            partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.partial")
            stack.callback(partial.unlink, missing_ok=True)
            if (nameless := _nameless(target.parent)) is not None:
                stack.callback(os.close, nameless)
            with _naming(path), open(nameless or partial, "xb", closefd=not nameless) as file:
                with contextlib.suppress(FileNotFoundError):
                    os.chmod(nameless or partial, stat.S_IMODE(target.stat().st_mode))
                write(file)
                file.flush()
                os.fsync(file.fileno())
            written.append((path, nameless, partial, target))
        for path, nameless, partial, _ in written:
            if nameless:
                with _naming(path):
                    _give_name(nameless, partial)
        for _, _, partial, target in written:
            partial.replace(target)
