"""Turning the chosen columns of an Arrow table into rows, weights and ids."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...io.errors import FileError
from ...io.spans import Span
from ...io.tables.converting import to_numpy
from ...io.tables.dialect import VECTOR
from ...io.tables.file import Chunk, TableFile
from ..checks import RowError, as_matrix, check_present
from ..parts.blocks import Batch
from ..weights import some_weights
from .dataset import Coded
from .oddities import Oddity
from .shard import Columns, Job, Noted, Shard

_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType
# A spreadsheet writes a blank row just as pandas writes one whose values are missing.
_BLANK = (
    "only separators. Such a row counts as blank, and gets no label. If it is a row of missing "
    "values, write NA in one of its cells."
)


def _plain(column: Any) -> Any:
    """One array, without an extension type or a dictionary around it."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    column = getattr(column, "storage", column)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _is_number_type(kind: pa.DataType) -> bool:
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def _is_text_type(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_numeric(column: Any) -> bool:
    return _is_number_type(column.type)


def width_of(column: Any) -> int:
    """How many numbers the first cells of a column hold; 0 if they are none."""
    if is_numeric(column):
        return 1
    kind = getattr(column.type, "storage_type", column.type)
    if isinstance(kind, _LISTS) and _is_number_type(kind.value_type):
        return next((len(cell) for cell in _plain(column) if cell.is_valid and len(cell)), 1)
    text = (
        next((cell.as_py() for cell in column if cell.is_valid), "") if _is_text_type(kind) else ""
    )
    # pandas writes a vector to CSV as [0.1, 0.2].
    return len(text.replace(",", " ").strip()[1:-1].split()) if VECTOR.fullmatch(text) else 0


class Fields(NamedTuple):
    chosen: list[str]
    widths: list[int]
    id_column: str | None
    id_type: Any
    weight_column: str | None
    bracketed: list[str]  # those of the chosen that are vectors in text
    columns: Columns
    all_names: list[str]
    has_header: bool
    is_automatic: bool
    coded: Coded

    @classmethod
    def of(
        cls,
        file: TableFile,
        chosen: list[str],
        id_column: str | None,
        weight_column: str | None,
        is_automatic: bool,
        coded: Coded,
    ) -> "Fields":
        sample, widths, vectors = file.sample, [], []
        for name in [*chosen, *filter(None, [weight_column])]:
            column = sample[name]
            width = width_of(column)
            if not width and not file.is_text and not pa.types.is_null(column.type):
                raise FileError(f"{file.name}: column {name!r} holds {column.type}, not numbers.")
            vectors += [name] * (width > 0 and not is_numeric(column))
            widths.append(width or 1)
        bracketed = [name for name in vectors if _is_text_type(sample[name].type)]
        names = chosen if (file.has_header and not vectors) or not chosen else None
        columns = Columns(names, chosen[0] if chosen and chosen == vectors[:1] else None, coded)
        id_type = None
        if id_column is not None:
            id_type = pa.string() if file.is_text else _plain(sample[id_column]).type
            if pa.types.is_nested(id_type):
                raise FileError(f"{file.name}: column {id_column!r} holds {id_type}, not ids.")
            id_type = (
                pa.string() if file.spells_floats and pa.types.is_floating(id_type) else id_type
            )
            id_type = pa.large_string() if id_type == pa.string_view() else id_type
        return cls(
            chosen, widths[: len(chosen)], id_column, id_type, weight_column, bracketed, columns,
            sample.column_names, file.has_header, is_automatic, coded,
        )  # fmt: skip

    def batch(self, chunk: Chunk, allows_missing: bool = False) -> Batch:
        table, n_rows, weights, ids = chunk.table, len(chunk.table), None, None
        if n_rows == 0:
            return Batch(np.empty((0, sum(self.widths))))
        pairs = zip(self.chosen, self.widths, strict=True)
        runs = [self._numbers(chunk, *pair, allows_missing) for pair in pairs]
        if not runs:
            values = np.empty((n_rows, 0))
        elif len(runs) == 1:
            values = runs[0].reshape(n_rows, -1)
        elif max(self.widths) == 1:
            values = np.ascontiguousarray(np.array(runs).T)
        else:
            values = np.hstack([run.reshape(n_rows, -1) for run in runs])
        try:
            if runs:
                check_present(values := as_matrix(values), allows_missing)
            if self.weight_column is not None:
                weights = some_weights(self._numbers(chunk, self.weight_column, 1), n_rows)
        except RowError as error:
            owners = np.repeat(self.chosen, self.widths).tolist()
            name = self.weight_column if error.column is None else owners[error.column]
            fault = error.fault.replace("X contains", "it contains").replace(
                "sample_weight", "a weight"
            )
            raise _fault(chunk, error.row, name, fault) from None
        if self.id_column is not None:
            try:
                ids = _plain(table[self.id_column]).cast(self.id_type)
            except pa.ArrowException as error:
                raise _fault(chunk, 0, self.id_column, f"ids are not all {self.id_type}") from error
        if self.coded.names:
            from .cells import cells_of

            return Batch(cells_of(chunk, values, self.coded), weights, ids)
        return Batch(values, weights, ids)

    def _numbers(
        self, chunk: Chunk, name: str, width: int, allows_missing: bool = False
    ) -> np.ndarray:
        """The column's values, row after row."""
        column = _plain(chunk.table[name])
        if column.null_count and not (allows_missing and width == 1):
            raise _fault(chunk, _first_null(column), name, "the value is missing")
        if name in self.bracketed:
            from pyarrow import compute

            spaced = compute.utf8_trim(
                compute.replace_substring(column.cast(pa.large_string()), ",", " "), "[] \t\r\n"
            )
            column = compute.ascii_split_whitespace(spaced)
        if isinstance(column.type, _LISTS):
            lengths = _lengths(column)
            if len(wrong := np.flatnonzero(lengths != width)):
                fault = f"it has {lengths[wrong[0]]} values, but the first row has {width}"
                raise _fault(chunk, int(wrong[0]), name, fault)
            column = _flattened(column, width)
            if column.null_count and not allows_missing:
                raise _fault(chunk, _first_null(column) // width, name, "a value is missing")
        if not pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
            try:
                column = column.cast(pa.float64())
            except pa.ArrowException:
                raise _not_a_number(chunk, name, column, width) from None
        if not is_numeric(column):
            raise _fault(chunk, 0, name, f"it holds {column.type}, not numbers")
        return to_numpy(column)


def _lengths(lists: pa.Array) -> np.ndarray:
    if isinstance(lists.type, pa.FixedSizeListType):
        return np.array([lists.type.list_size])
    return to_numpy(lists.sizes) if hasattr(lists, "sizes") else np.diff(to_numpy(lists.offsets))


def _flattened(lists: pa.Array, width: int) -> pa.Array:
    if isinstance(lists.type, pa.ListViewType):
        return lists.flatten()
    is_fixed = isinstance(lists.type, pa.FixedSizeListType)
    return lists.values.slice(
        lists.offset * width if is_fixed else lists.offsets[0].as_py(), len(lists) * width
    )


def _first_null(column: pa.Array) -> int:
    return int(to_numpy(column.is_null()).argmax())


def _fault(chunk: Chunk, row: int, name: str | None, fault: str) -> FileError:
    return FileError(f"{chunk.where(row)}, column {name!r}: {fault}.")


def _not_a_number(chunk: Chunk, name: str, column: pa.Array, width: int) -> FileError:
    for place, cell in enumerate(column):
        try:
            cell.cast(pa.float64())
        except pa.ArrowException:
            return _fault(chunk, place // width, name, f"{str(cell)[:40]!r} is not a number")
    return _fault(chunk, 0, name, f"it holds {column.type}, not numbers")


class TableShard(Shard):
    def __init__(self, file: TableFile, fields: Fields) -> None:
        self.name, self.width = file.name, sum(fields.widths)
        self.file, self.fields = file, fields

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        fields = self.fields
        numbers = [name for name in fields.chosen if name not in fields.bracketed]
        numbers += filter(None, [fields.weight_column])
        others = [*fields.bracketed, *fields.coded.names, *filter(None, [fields.id_column])]
        return (partial(self._batch, job) for job in self.file.chunks(numbers, others, size, span))

    def _batch(self, job: Callable[[], Chunk]) -> Noted:
        chunk = job()
        batch, blanks = self.fields.batch(chunk, self.allows_missing), chunk.blank_lines
        found = [Oddity(_BLANK, len(blanks), f"{self.name}, line {blanks[0]}")] if blanks else []
        return Noted(batch, found)
