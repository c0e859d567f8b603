"""CSV and its kin. Arrow parses them; Python's reader only cleans or explains what that refuses."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from ..errors import FileError
from ..places import Place
from ..spans import WHOLE, Span, has_middle
from ..text import LONGEST_RECORD, count_lines, open_text, whole_lines
from .converting import from_numbers, from_texts
from .dialect import MISSING, Record, dialect_of, holds_numbers, is_missing, is_number, records
from .file import Chunk, TableFile

_HEAD = 1 << 18
_NULLS = sorted({form(word) for word in MISSING for form in (str, str.upper, str.title)} | {"NaN"})
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.I)
_PADDED = re.compile(r"\s*0\d+\s*")  # 007 is a name, and not the number 7.


class DelimitedTable(TableFile):
    is_text = True

    def __init__(
        self,
        place: Place,
        likely: str,
        delimiter: str | None,
        decimal: str | None,
        has_header: bool | None,
        encoding: str | None,
    ) -> None:
        self.name, self.place, self.encoding = place.name, place, encoding
        with open_text(place, encoding) as file:
            text = whole_lines(file, _HEAD, self.name)
            text += "".join(itertools.islice(file, max(24 - count_lines(text.encode()), 0)))
            is_all = not file.read(1)
        if "\0" in text:
            raise FileError(
                f"{self.name} holds zero bytes. If it is UTF-16, add --encoding utf-16."
            )
        try:
            dialect = dialect_of(text, likely, delimiter, decimal, has_header)
        except ValueError as error:
            raise FileError(f"{self.name}: {error}.") from error
        self.delimiter, self.decimal, header, titles, rows = dialect
        if not is_all and len(rows) > 1:
            rows.pop()  # It may end inside quotes.
        self.has_header = header is not None
        self._n_skipped = max(
            (record.last_line for record in [*titles, header] if record), default=0
        )
        first = header or next(iter(rows), None)
        self._names = _names(first.cells if first else [], self.has_header)
        for row in rows:
            self._check_length(row)
        columns = (
            zip(*(row.cells for row in rows), strict=True) if rows else [()] * len(self._names)
        )
        self.sample = pa.table([self._typed(list(cells)) for cells in columns], self._names)
        if titles:
            shown = self.delimiter.join(titles[0].cells).strip(self.delimiter)[:60]
            lines = f"lines 1 to {last}" if (last := titles[-1].last_line) > 1 else "line 1"
            self.notes = (f"{self.name}: the title in {lines} is skipped ({shown!r}).",)

    def _typed(self, cells: list[str]) -> pa.Array:
        if not holds_numbers(cells) or any(_PADDED.fullmatch(cell) for cell in cells):
            return pa.nulls(len(cells)) if all(map(is_missing, cells)) else from_texts(cells)
        return from_numbers([float(c.replace(",", ".")) if is_number(c) else None for c in cells])

    @property
    def layout(self) -> tuple[object, ...]:
        """Files that agree in this can be joined as they are."""
        return self.delimiter, self.decimal, self.has_header, *self._names

    def texts(self, size: int) -> Iterator[str]:
        """All of the file: first what stands above the rows, and then runs of whole records."""
        with open_text(self.place, self.encoding) as file:
            yield "".join(file.readline() for _ in range(self._n_skipped))
            line = self._n_skipped + 1
            while text := self._whole_records(file, size, line):
                yield text
                line += count_lines(text.encode())

    def _check_length(self, record: Record) -> None:
        if len(record.cells) != len(self._names):
            raise FileError(
                f"{self.name}, line {record.first_line}: it has {len(record.cells)} cells, but the "
                f"{'header' if self.has_header else 'first row'} has {len(self._names)}."
            )

    def chunks(
        self, numbers: list[str], others: list[str], size: int, span: Span = WHOLE
    ) -> Iterator[Callable[[], Chunk]]:
        if not has_middle(span):
            return
        types = dict.fromkeys(others, pa.string()) | dict.fromkeys(numbers, pa.float64())
        with open_text(self.place, self.encoding) as file:
            for _ in range(self._n_skipped):
                file.readline()
            line, last = self._n_skipped + 1, b""
            while text := self._whole_records(file, size // 4, line).encode():
                yield partial(self._parse, text, types, line)
                line, last = line + count_lines(text), text
        if numbers:
            self._check_not_total(last, line)

    def _check_not_total(self, text: bytes, next_line: int) -> None:
        rest = text.rstrip(b" \t\r\n" + self.delimiter.encode())
        start = max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
        line = next_line - count_lines(text[start:])
        for record in records(rest[start:].decode(), self.delimiter):
            words = [cell.strip() for cell in record.cells if cell.strip() and not is_number(cell)]
            if len(words) == 1 and _TOTAL.fullmatch(words[0]):
                raise FileError(
                    f"{self.name}, line {line}: the last row is marked {words[0]!r}, so it seems "
                    "to sum up the others. Remove it, or if it is a real row, move it up."
                )

    def _whole_records(self, file: TextIO, size: int, line: int) -> str:
        text, mark = whole_lines(file, size, self.name), re.escape(self.delimiter)
        if '"' not in text:
            return text
        # A quote opens a cell only at its start. This stops at one that is not closed.
        closed = re.compile(rf'(?:[^"]++|(?<=[^{mark}\r\n])"|"(?:[^"]++|"")*+")*+')
        lines, opening = [], closed.match(text).end()  # type: ignore[union-attr]
        rest, length = text[opening:], 0
        while rest:
            lines.append(more := file.readline(LONGEST_RECORD))
            if not more or (length := length + len(more)) > LONGEST_RECORD:
                line += count_lines(text[:opening].encode())
                raise FileError(f"{self.name}, line {line}: a quote opens a cell and never ends.")
            rest = '"-' + more  # The cell that is still open goes on in this line.
            rest = rest[closed.match(rest).end() :]  # type: ignore[union-attr]
        return text + "".join(lines)

    def _parse(self, text: bytes, types: dict[str, pa.DataType], line: int) -> Chunk:
        def found(blank_lines: list[int] | None = None) -> Iterator[Record]:
            return records(text.decode(), self.delimiter, line, blank_lines)

        def where(row: int) -> str:
            return f"{self.name}, line {next(itertools.islice(found(), row, None)).first_line}"

        blank = rb'(?:^|[\r\n])[ \t"%b]+(?:[\r\n]|$)' % re.escape(self.delimiter.encode())
        try:
            table = self._read(text, types)
            is_full = any(
                kind == pa.float64() and not table[name].null_count for name, kind in types.items()
            )
            if is_full or not _has_blank_row(table) or not re.search(blank, text):
                return Chunk(table, where)
        except pa.ArrowInvalid:
            pass
        blank_lines: list[int] = []
        cleaned = self._cleaned(found(blank_lines), types)
        return Chunk(self._read(cleaned, types), where, blank_lines)

    def _read(self, text: bytes, types: dict[str, pa.DataType]) -> pa.Table:
        if not text.strip():
            return pa.Table.from_batches([], pa.schema(types))
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=self._names
            ),
            arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point=self.decimal,
            ),
        )

    def _cleaned(self, found: Iterator[Record], types: dict[str, pa.DataType]) -> bytes:
        """The records without blank ones or odd spaces, or else an error for the first fault."""
        numeric = [at for at, name in enumerate(self._names) if types.get(name) == pa.float64()]
        other_mark, text = ",."[self.decimal == ","], io.StringIO()
        writer = csv.writer(text, delimiter=self.delimiter)
        for record in found:
            self._check_length(record)
            for column in numeric:
                cell = record.cells[column] = record.cells[column].strip()
                if is_number(cell) and other_mark not in cell:
                    continue
                if not is_missing(cell):
                    place = f"{self.name}, line {record.first_line}, column {self._names[column]!r}"
                    hint = f" with {self.decimal!r} as the decimal mark" * (other_mark in cell)
                    raise FileError(f"{place}: {cell[:40]!r} is not a number{hint}.")
                record.cells[column] = ""
            writer.writerow(record.cells)
        return text.getvalue().encode()


def _has_blank_row(table: pa.Table) -> bool:
    """In the columns that were read. It saves searching long text, whose cells hold blank lines."""
    if pa.string() not in table.schema.types:
        return True
    from pyarrow import compute

    blanks = [
        column.is_null()
        if column.type != pa.string()
        else compute.match_substring_regex(column, r"^[\s\pZ]*$")
        for column in table.columns
    ]
    return bool(compute.any(functools.reduce(compute.and_, blanks)).as_py())


def _names(cells: list[str], are_names: bool) -> list[str]:
    """Distinct names. One that is missing is made up as pandas would."""
    names: dict[str, None] = {}
    for place, cell in enumerate(cells):
        name = cell.strip().removeprefix("# ") if are_names else str(place)
        name = name or f"Unnamed: {place}"
        while name in names:
            name = f"{name}.{place}"
        names[name] = None
    return list(names)
