"""JSON Lines: an object on each line, or a bare array of numbers."""

import itertools
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from ..errors import FileError
from ..places import Place
from ..spans import WHOLE, Span, has_middle
from ..text import count_lines, open_text, whole_lines
from .converting import from_numbers, from_texts, from_vectors
from .file import SAMPLE_ROWS, Chunk, TableFile

_HEAD = 1 << 18
_BARE = "vector"  # the name that a bare array is given


class _Spelled(float):
    """A number that remembers its text, since 1.10 and 1.1 may be two ids."""

    def __init__(self, text: str) -> None:
        self.text = text


class JsonLinesTable(TableFile):
    spells_floats = True

    def __init__(self, place: Place, encoding: str | None) -> None:
        self.name, self.place, self.encoding = place.name, place, encoding
        with open_text(place, encoding) as file:
            text = whole_lines(file, _HEAD, self.name).encode()
        self.is_bare = text.lstrip().startswith(b"[")
        rows = [row for _, row in itertools.islice(self._objects(text, 1), SAMPLE_ROWS)]
        names = dict.fromkeys(name for row in rows for name in row)
        self.sample = pa.table({name: _typed([row.get(name) for row in rows]) for name in names})

    def _objects(
        self, text: bytes, line: int, number_type: Any = None
    ) -> Iterator[tuple[int, Any]]:
        for number, each in enumerate(text.splitlines(), line):
            if not each.strip():
                continue
            try:
                row = json.loads(each, parse_float=number_type)
            except (ValueError, RecursionError) as error:
                reason = f"each line must be one JSON value ({getattr(error, 'msg', error)})"
                raise FileError(f"{self.name}, line {number}: {reason}.") from error
            if not isinstance(row, list if self.is_bare else dict):
                kind = "array, as the first line is" if self.is_bare else "object"
                raise FileError(f"{self.name}, line {number}: it is not a JSON {kind}.")
            if self.is_bare and row and isinstance(row[0], list | dict):
                raise FileError(f"{self.name} is one JSON array. Write each row on its own line.")
            yield number, {_BARE: row} if self.is_bare else row

    def runs(self, size: int) -> Iterator[tuple[int, bytes]]:
        """Whole lines as UTF-8, each run after the number of its first."""
        line = 1
        with open_text(self.place, self.encoding) as file:
            while text := whole_lines(file, size, self.name).encode():
                yield line, text
                line += count_lines(text)

    def chunks(
        self, numbers: list[str], others: list[str], size: int, span: Span = WHOLE
    ) -> Iterator[Callable[[], Chunk]]:
        if not has_middle(span):
            return
        types = {name: self.sample[name].type for name in others}
        types |= {
            name: pa.string() for name, kind in types.items() if kind in (pa.null(), pa.float64())
        }
        for name in numbers:
            kind = self.sample[name].type
            is_plain = pa.types.is_boolean(kind) or pa.types.is_list(kind)
            types[name] = kind if is_plain else pa.float64()
        for line, text in self.runs(size // 2):
            yield partial(self._parse, text, pa.schema(types), line)

    def whole_tables(self, size: int) -> Iterator[pa.Table]:
        """Every key, for another format. What a column cannot hold as it is, is an error."""
        schema = None
        for line, text in self.runs(size):
            rows = [row for _, row in self._objects(text, line)]
            names = dict.fromkeys([*self.sample.column_names, *itertools.chain(*rows)])
            try:
                if len(names) > self.sample.num_columns:
                    raise ValueError(f"the key {list(names)[-1]!r} is not in the first lines")
                table = pa.table({name: [row.get(name) for row in rows] for name in names})
                schema = schema or table.schema
                table = table.cast(schema)
            except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
                reason = f"from line {line} on, its rows are not one table ({error})"
                raise FileError(f"{self.name}: {reason}. Write JSON Lines instead.") from error
            yield table

    def _parse(self, text: bytes, schema: pa.Schema, line: int) -> Chunk:
        def where(row: int) -> str:
            number, _ = next(itertools.islice(self._objects(text, line), row, None))
            return f"{self.name}, line {number}"

        wrapped = text
        if self.is_bare:
            lines = (each for each in text.splitlines() if each.strip())
            wrapped = b"\n".join(b'{"%b":%b}' % (_BARE.encode(), each) for each in lines)
        try:
            table = arrow_json.read_json(
                pa.BufferReader(wrapped),
                arrow_json.ReadOptions(use_threads=False, block_size=len(wrapped) + 1),
                arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore"),
            )
        except pa.ArrowInvalid:
            rows = [
                self._fitted(row, schema, number)
                for number, row in self._objects(text, line, _Spelled)
            ]
            table = pa.Table.from_pylist(rows, schema)
        return Chunk(table, where)

    def _fitted(self, row: dict[str, Any], schema: pa.Schema, line: int) -> dict[str, Any]:
        fitted = {}
        for field in schema:
            value = row.get(field.name)
            fitted[field.name] = value = _as_text(value) if field.type == pa.string() else value
            try:
                pa.scalar(value, field.type)
                if isinstance(value, float) and field.type == pa.int64():
                    raise ValueError
            except (pa.ArrowException, OverflowError, TypeError, ValueError):
                place = f"{self.name}, line {line}, column {field.name!r}"
                wanted = "a list of numbers" if pa.types.is_list(field.type) else "a number"
                wanted = (
                    "a 64-bit integer, as those above are" if field.type == pa.int64() else wanted
                )
                raise FileError(f"{place}: {json.dumps(value)[:40]} is not {wanted}.") from None
        return fitted


def _as_text(value: Any) -> str | None:
    if isinstance(value, _Spelled):
        return value.text
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _typed(values: list[Any]) -> pa.Array:
    """By the kind that most of the values have. The others are found out when they are read."""
    filled = [value for value in values if value is not None]

    def mostly(*kinds: type) -> bool:
        return 2 * sum(type(value) in kinds for value in filled) > len(filled)

    def numeric(items: list[Any]) -> list[Any]:
        return [
            float(item) if type(item) in (int, float) and abs(item) < 1e308 else None
            for item in items
        ]

    if mostly(list):
        lists = [numeric(value) if isinstance(value, list) else None for value in values]
        if any(item is not None for items in lists for item in items or ()):
            return from_vectors(lists)
    elif mostly(bool):
        return from_numbers([value if isinstance(value, bool) else None for value in values], bool)
    elif all(type(value) is int for value in filled):
        if all(abs(value) < 2**63 for value in filled):
            return from_numbers(values, "int64") if filled else pa.nulls(len(values))
    elif mostly(int, float) and not any(
        type(value) is int and abs(value) > 2**53 for value in filled
    ):
        return from_numbers(numeric(values))
    return from_texts(list(map(_as_text, values)))
