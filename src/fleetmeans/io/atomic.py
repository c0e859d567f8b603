"""Writing files whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

Writer = Callable[[BinaryIO], object]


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


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Write each file beside its target, and move them into place once all are on disk."""
    check_outputs(writers)
    partials = {}
    try:
        for path, write in writers.items():
            target = path.resolve()
            partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.partial")
            partials[partial] = target
            try:
                with partial.open("xb") as file:
                    with contextlib.suppress(FileNotFoundError):
                        shutil.copymode(target, partial)
                    write(file)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise OSError(f"Cannot write {path}: {error.strerror or error}") from error
        for partial, target in partials.items():
            partial.replace(target)
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)
