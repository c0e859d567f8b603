"""The tables behind a reader, ready to be written again with their labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...io.errors import FileError
from ...io.tables.appending import Appender
from ...io.tables.file import TableFile
from .dataset import is_dask, library_of
from .fields import TableShard
from .reader import Reader


def _has_own_index(frame: Any) -> bool:
    """Whether a frame's index says more than its columns and the order of its rows."""
    names, columns = frame.index.names, getattr(frame, "columns", ())
    is_plain = names == [None] and frame.index.dtype.kind in "iu"
    return not is_plain and not any(name in columns for name in names)


def _tables_of(reader: Reader, path: Path) -> Iterator[TableFile]:
    source = reader.dataset.source
    if library_of(source) == "pandas" and len(source) and _has_own_index(source):
        yield reader.opened(source.reset_index(), "X")
        return
    for shard in reader.each_shard():
        if not isinstance(shard, TableShard):
            raise FileError(
                f"Cannot write {path}: {shard.name} is a plain matrix, and not a table that a "
                "column could be added to. Its labels alone can be written (--labels)."
            )
        yield shard.file


def appender_for(reader: Reader, path: Path, column: str) -> Appender:
    if is_dask(reader.dataset.source) or isinstance(reader.dataset.source, Iterator):
        raise FileError(f"Cannot write {path}: it takes files, or a table in memory.")
    if not (files := list(_tables_of(reader, path))):
        raise FileError(f"{reader.name} has no rows.")
    return Appender(files, path, column, reader.budget.batch_bytes // 4, reader.tell)
