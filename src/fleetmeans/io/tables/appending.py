"""A user's table written again with a column of labels after its own.

CSV and JSON Lines that stay in their format keep every byte: the label is put into each line.
"""

import codecs
import contextlib
import importlib
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from ..atomic import Writer
from ..errors import FileError, Tell
from ..places import COMPRESSIONS, Place
from .converting import from_numpy, from_texts
from .delimited import DelimitedTable
from .dialect import records
from .file import TableFile
from .jsonl import JsonLinesTable
from .writing import table_writer

_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".psv", ".tab", ".txt"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".feather"], "arrow"),
}


def free_name(name: str, taken: Collection[str]) -> str:
    """Spreadsheets and databases take names that differ only in case for the same."""
    folded = {each.casefold() for each in taken}
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(each for each in names if each.casefold() not in folded)


class _Labels:
    """Hands out labels in order, and refuses to go on if they and the rows do not pair off."""

    def __init__(self, labels: np.ndarray) -> None:
        self._labels, self._used = labels, 0

    def take(self, count: int) -> np.ndarray:
        self._used += count
        if self._used > len(self._labels):
            raise FileError(f"The table has more rows than the {len(self._labels):,} labels.")
        return self._labels[self._used - count : self._used]

    def finish(self) -> None:
        if self._used < len(self._labels):
            raise FileError(f"The table has {self._used:,} rows for {len(self._labels):,} labels.")


class Appender:
    """Making one checks what can be checked before the labels are known."""

    def __init__(self, files: list[Any], path: Path, column: str, size: int, tell: Tell) -> None:
        self._files, self._path, self._size, self._tell = files, path, size, tell
        self._suffix, first = Place(str(path), 0).suffix, files[0]
        if self._suffix not in _FORMATS:
            raise FileError(f"Cannot write {path}: name a .csv, .tsv, .jsonl, .parquet or .arrow.")
        self._format = _FORMATS[self._suffix]
        if path.suffix.lower() in COMPRESSIONS and self._format in ("parquet", "arrow"):
            raise FileError(f"Cannot write {path}: only text is written compressed.")
        if not column.strip():
            raise FileError(f"Cannot write {path}: the new column needs a name.")
        self._names = first.sample.column_names
        taken = [name for file in files for name in file.sample.column_names]
        self.column = free_name(column, taken)
        if self.column != column:
            tell(f"{first.name} has a column {column!r}, so the new one is named {self.column!r}.")
        self._write = self._method()

    def _method(self) -> Callable[[BinaryIO, _Labels], None]:
        files, first = self._files, self._files[0]
        are_lines = all(isinstance(file, JsonLinesTable) and not file.is_bare for file in files)
        if self._format == "jsonl" and are_lines:
            return self._write_json_lines
        for file in files[1:]:
            if set(file.sample.column_names) != set(self._names):
                unlike = f"{file.name} and {first.name} have different columns"
                raise FileError(f"Cannot write {self._path}: {unlike}.")
        layouts = {file.layout if isinstance(file, DelimitedTable) else None for file in files}
        if self._format == "delimited" and None not in layouts and len(layouts) == 1:
            is_asked = {".csv": first.delimiter != "\t", ".tsv": first.delimiter == "\t"}
            if is_asked.get(self._suffix, True) or first.place.suffix == self._suffix:
                return self._write_delimited
        return self._write_converted

    def writer(self, labels: Callable[[], np.ndarray]) -> Writer:
        def write(file: BinaryIO) -> None:
            with contextlib.ExitStack() as stack:
                if packer := COMPRESSIONS.get(self._path.suffix.lower()):
                    file = stack.enter_context(_packed(packer, file))
                self._write(file, handed := _Labels(labels()))
                handed.finish()

        return write

    def _write_delimited(self, out: BinaryIO, labels: _Labels) -> None:
        first = self._files[0]
        mark, encode = first.delimiter, _encoder_like(first)
        ending, is_open = "\n", False
        for number, file in enumerate(self._files):
            runs = file.texts(self._size)
            head = next(runs)
            if number == 0:
                head = _with_name(head, mark, self.column, self._names) if file.has_header else head
                ending = head[len(head.rstrip("\r\n")) :] or ending
                out.write(encode(head))
            for text in runs:
                out.write(encode(ending * is_open + _with_cells(text, mark, labels)))
                is_open = text[-1] not in "\r\n"

    def _write_json_lines(self, out: BinaryIO, labels: _Labels) -> None:
        encode, is_open = _encoder_like(self._files[0]), False
        key = json.dumps(self.column, ensure_ascii=False).encode()
        for file in self._files:
            for _, text in file.runs(self._size):
                lines = text.splitlines(keepends=True)
                rows = [place for place, line in enumerate(lines) if not line.isspace()]
                joint = b", %b: %%d}" if rows and b'": ' in lines[rows[0]] else b",%b:%%d}"
                joint %= key.replace(b"%", b"%%")
                for place, label in zip(rows, labels.take(len(rows)).tolist(), strict=True):
                    body, _, end = lines[place].rpartition(b"}")
                    if key in body and self.column in json.loads(lines[place]):
                        raise FileError(
                            f"{file.name} has a key {self.column!r} in a later line. Name "
                            "another with --output-column."
                        )
                    is_empty = body.rstrip().endswith(b"{")
                    lines[place] = body + (joint % label).lstrip(b", " * is_empty) + end
                out.write(encode("\n" * is_open + b"".join(lines).decode()))
                is_open = text[-1] not in b"\r\n"

    def _tables(self, labels: _Labels) -> Iterator[pa.Table]:
        schema = None
        for file in self._files:
            for table in self._all_cells(file):
                try:
                    table = table.select(self._names)
                    schema = schema or table.schema
                    table = table if table.schema == schema else table.cast(schema)
                except pa.ArrowException as error:
                    unlike = f"{file.name} has other types than {self._files[0].name}"
                    raise FileError(f"Cannot write {self._path}: {unlike}: {error}") from error
                own = from_numpy(labels.take(len(table)).astype(np.int32))
                yield table.append_column(self.column, own)

    def _all_cells(self, file: TableFile) -> Iterator[pa.Table]:
        if isinstance(file, JsonLinesTable):
            return file.whole_tables(self._size)
        return (job().table for job in file.chunks([], self._names, self._size))

    def _write_converted(self, out: BinaryIO, labels: _Labels) -> None:
        tables = self._tables(labels)
        if self._format == "jsonl":
            for table in tables:
                rows = (
                    json.dumps(row, ensure_ascii=False, default=str) for row in table.to_pylist()
                )
                out.write("".join(row + "\n" for row in rows).encode())
        elif self._format == "arrow":
            first = next(tables)
            with pa.ipc.new_file(out, first.schema) as writer:
                for table in itertools.chain([first], tables):
                    writer.write_table(table)
        elif self._format == "parquet":
            table_writer(self._path, tables, self._tell, all_dictionaries=True)(out)
        else:
            suffix = ".tsv" if self._suffix in (".tsv", ".tab") else ".csv"
            table_writer(self._path, map(_flat, tables), self._tell, suffix)(out)


def _packed(packer: str, file: BinaryIO) -> Any:
    module = importlib.import_module(packer)
    return module.GzipFile("", "wb", 6, file) if packer == "gzip" else module.open(file, "wb")


def _flat(table: pa.Table) -> pa.Table:
    """Lists and records as JSON, which is all that a cell of CSV can make of them."""
    for place, column in enumerate(table.columns):
        if pa.types.is_nested(getattr(column.type, "storage_type", column.type)):
            cells = [c if c is None else json.dumps(c, default=str) for c in column.to_pylist()]
            table = table.set_column(place, table.column_names[place], from_texts(cells))
    return table


def _encoder_like(file: Any) -> Callable[[str], bytes]:
    """With the file's own encoding, and a byte order mark if it has one."""
    with file.place.open() as source:
        start = source.read(3)
    encoding = codecs.lookup(file.encoding or "utf-8-sig").name
    if encoding == "utf-8-sig" and start != codecs.BOM_UTF8:
        encoding = "utf-8"
    return codecs.getincrementalencoder(encoding)().encode


def _with_name(head: str, mark: str, name: str, names: list[str]) -> str:
    """`head` is the lines up to the end of the header."""
    body, (*_, header) = head.rstrip("\r\n"), records(head, mark)
    if body.endswith('"') or re.search(rf'["\r\n{re.escape(mark)}]', name):
        name = '"' + name.replace('"', '""') + '"'
    # Rows may end in a separator that the header lacks.
    is_short = len(header.cells) < len(names) and names[-1].startswith("Unnamed: ")
    return body + mark * (1 + is_short) + name + head[len(body) :]


def _with_cells(text: str, mark: str, labels: _Labels) -> str:
    """A record with nothing in its cells is no row, and gets no label."""
    quoted = rf'(?<=[^{re.escape(mark)}\r\n])"|"(?:[^"]++|"")*+"'
    ending = "\r\n" if "\r" in text else "\n"
    is_even = ending == "\n" or text.count("\r") == text.count("\n") == text.count(ending)
    if is_even and '"' not in text:
        bodies = text.split(ending)
        ends = [ending] * (len(bodies) - 1) + [""]
    else:
        pieces = re.findall(rf'((?:[^"\r\n]++|{quoted})*+)(\r\n|\n|\r|\Z)', text)
        bodies, ends = [body for body, _ in pieces], [end for _, end in pieces]
    nothing = f' \t"\r\n{mark}'
    blanks = [
        place
        for place, body in enumerate(bodies)
        if not body.strip(nothing) and not any(records(body, mark))
    ]
    own = labels.take(len(bodies) - len(blanks))
    cells = np.array([f"{mark}{label}" for label in range(own.max(initial=0) + 1)], object)[own]
    fillers = [mark if bodies[place] else "" for place in blanks]
    cells = np.insert(cells, np.array(blanks, int) - np.arange(len(blanks)), fillers)
    spliced = [""] * (3 * len(bodies))
    spliced[::3], spliced[1::3], spliced[2::3] = bodies, cells.tolist(), ends
    return "".join(spliced)
