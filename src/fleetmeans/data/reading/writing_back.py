"""The tables behind a reader, ready to be written again with their labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...io.errors import FileError
from ...io.tables.appending import Appender
from .dataset import is_dask, library_of
from .fields import TableShard
from .reader import Reader


def _is_telling(frame: Any) -> bool:
    """Whether a frame's index says more than its columns and the order of its rows."""
    names, columns = frame.index.names, getattr(frame, "columns", ())
    is_plain = names == [None] and frame.index.dtype.kind in "iu"
    return not is_plain and not any(name in columns for name in names)


def appender_for(reader: Reader, path: Path, column: str) -> Appender:
    source = reader.dataset.source
    if is_dask(source) or isinstance(source, Iterator):
        raise FileError(f"Cannot write {path}: it takes files, or a table in memory.")
    files = []
    for shard in reader.each_shard():
        if not isinstance(shard, TableShard):
            raise FileError(
                f"Cannot write {path}: {shard.name} is a plain matrix, and not a table that a "
                "column could be added to. Its labels alone can be written (--labels)."
            )
        files.append(shard.file)
    if library_of(source) == "pandas" and _is_telling(source):
        files = [reader.opened(source.reset_index(), "X")]
    if not files:
        raise FileError(f"{reader.name} has no rows.")
    return Appender(files, path, column, reader.budget.batch_bytes // 4, reader.tell)
