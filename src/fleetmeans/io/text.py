"""Reading a text file in runs of whole lines."""

import contextlib
import io
import lzma
import zlib
from collections.abc import Iterator
from typing import TextIO

from .errors import FileError
from .places import Place

# Far above any record that people store, and low enough that a stray quote is found quickly.
LONGEST_RECORD = 1 << 28


@contextlib.contextmanager
def naming_damage(place: Place) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None) or not place.is_compressed:
            raise
        raise FileError(f"{place.name} is damaged or cut short: {error}") from error


@contextlib.contextmanager
def open_text(place: Place, encoding: str | None) -> Iterator[TextIO]:
    """Line ends are left as they are."""
    try:
        with (
            naming_damage(place),
            io.TextIOWrapper(place.open(), encoding or "utf-8-sig", newline="") as file,
        ):
            yield file
    except UnicodeError as error:
        raise FileError(
            f"{place.name} is not {encoding or 'UTF-8'} text ({getattr(error, 'reason', error)}). "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error


def whole_lines(file: TextIO, size: int, name: str) -> str:
    """About `size` characters, up to the end of a line. Empty at the end of the file."""
    text, rest = file.read(size), file.readline(LONGEST_RECORD)
    if len(rest) == LONGEST_RECORD:
        raise FileError(f"{name} has a line of more than {LONGEST_RECORD:,} characters.")
    return text + rest


def count_lines(text: bytes | bytearray) -> int:
    lone_returns = text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0
    return text.count(b"\n") + lone_returns
