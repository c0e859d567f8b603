"""Parquet and Arrow files, and Arrow data in memory."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from ..errors import FileError
from ..places import Place
from ..spans import WHOLE, Span, has_middle
from .file import SAMPLE_ROWS, Chunk, TableFile, by_row


@contextlib.contextmanager
def _opened(place: Place, kind: str, first: int | None = None) -> Iterator[Any]:
    try:
        with pa.OSFile(place.path) if place.path else place.open() as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        where = "" if first is None else f" from row {first} on"
        raise FileError(f"{place.name} is not a readable {kind} file{where}: {error}") from error


def _as_table(data: Any) -> Any:
    """`pa.table` would import pandas."""
    return pa.Table.from_batches([data]) if isinstance(data, pa.RecordBatch) else data


def _cut(
    name: str, batches: Iterable[Any], names: list[str], size: int, first: int = 0
) -> Iterator[Callable[[], Chunk]]:
    for batch in batches:
        table = _as_table(batch.select(names))
        step = size * table.num_rows // max(table.nbytes, 1) + 1
        for start in range(0, table.num_rows, step):
            yield partial(Chunk, table.slice(start, step), by_row(name, first + start))
        first += table.num_rows


def _head(batches: Iterable[Any], schema: pa.Schema) -> pa.Table:
    taken, n_rows = [], 0
    for batch in batches:
        taken.append(batch.slice(0, SAMPLE_ROWS - n_rows))
        if (n_rows := n_rows + len(taken[-1])) == SAMPLE_ROWS:
            break
    return pa.Table.from_batches(taken, None if taken else schema)


class ParquetTable(TableFile):
    def __init__(self, place: Place) -> None:
        self.name, self._place = place.name, place
        with _opened(place, "Parquet") as file:
            reader = self._reader(file)
            batches = reader.iter_batches(SAMPLE_ROWS, use_threads=False)
            self.sample = sample = _head(batches, reader.schema_arrow)
        sizes = (column.nbytes / max(len(sample), 1) for column in sample.columns)
        self._row_bytes = dict(zip(sample.column_names, sizes, strict=True))

    def _reader(self, file: Any, metadata: Any = None) -> Any:
        from pyarrow.parquet import ParquetFile

        return ParquetFile(file, metadata=metadata, buffer_size=1 << 20, pre_buffer=False)

    def chunks(
        self, numbers: list[str], others: list[str], size: int, span: Span = WHOLE
    ) -> Iterator[Callable[[], Chunk]]:
        names = list(dict.fromkeys(numbers + others))
        with _opened(self._place, "Parquet") as file:
            metadata = self._reader(file).metadata
        step = int(size / max(sum(self._row_bytes[name] for name in names), 8 * len(names))) + 1
        counts = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        starts = [0, *itertools.accumulate(counts)]
        groups = [
            group
            for group, count in enumerate(counts)
            if count and span[0] <= (starts[group] + count / 2) / starts[-1] < span[1]
        ]
        while groups:
            taken = [groups.pop(0)]
            while groups and starts[groups[0] + 1] - starts[taken[0]] <= step:
                taken.append(groups.pop(0))
            first = starts[taken[0]]
            if counts[taken[0]] <= 4 * step:  # Small enough for each thread to decode its own.
                yield partial(self._read, metadata, taken, names, first)
                continue
            with _opened(self._place, "Parquet", first) as file:
                reader = self._reader(file, metadata)
                batches = reader.iter_batches(step, taken, names, use_threads=len(names) > 2)
                yield from _cut(self.name, batches, names, 4 * size, first)

    def _read(self, metadata: Any, groups: list[int], names: list[str], first: int) -> Chunk:
        with _opened(self._place, "Parquet", first) as file:
            table = self._reader(file, metadata).read_row_groups(groups, names, False)
        return Chunk(table, by_row(self.name, first))


class ArrowTable(TableFile):
    """Arrow's file format, which is also Feather's, or its stream format."""

    def __init__(self, place: Place) -> None:
        self.name, self._place = place.name, place
        self.sample = _head(self._batches(), pa.schema([]))

    def _batches(self) -> Iterator[Any]:
        with _opened(self._place, "Arrow") as file:
            is_stream = file.read(6) != b"ARROW1"
            file.seek(0)
            reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
            for batch in (
                reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            ):
                batch.validate(full=True)  # Its offsets come straight from the file.
                yield batch

    def chunks(
        self, numbers: list[str], others: list[str], size: int, span: Span = WHOLE
    ) -> Iterator[Callable[[], Chunk]]:
        batches = self._batches() if has_middle(span) else ()
        return _cut(self.name, batches, list(dict.fromkeys(numbers + others)), size)


class ArrowData(TableFile):
    """A table, a record batch, or a data set or scanner of `pyarrow.dataset`."""

    def __init__(self, data: Any, name: str = "X", first: int = 0) -> None:
        self.name, self._first = name, first
        self._data = _as_table(data)
        is_held = isinstance(self._data, pa.Table)
        self.sample = self._data.slice(0, SAMPLE_ROWS) if is_held else data.head(SAMPLE_ROWS)

    def chunks(
        self, numbers: list[str], others: list[str], size: int, span: Span = WHOLE
    ) -> Iterator[Callable[[], Chunk]]:
        names, data = list(dict.fromkeys(numbers + others)), self._data
        if isinstance(data, pa.Table):
            batches = [data]
        elif hasattr(data, "scanner"):
            batches = data.to_batches(columns=names, batch_readahead=1, fragment_readahead=1)
        else:
            batches = data.to_batches()
        return _cut(self.name, batches if has_middle(span) else (), names, size, self._first)
