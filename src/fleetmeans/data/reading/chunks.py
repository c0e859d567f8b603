"""The chunks of a Dask array or data frame, as batches of rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...io.errors import FileError
from ..checks import as_matrix
from ..parts.blocks import Batch
from .formats import check_no_columns
from .reader import Reader, as_arrow
from .steps import Step


def chunks_of(collection: Any) -> list[Any]:
    """A delayed object for each run of whole rows."""
    return list(np.ravel(np.array(in_whole_rows(collection).to_delayed(), object)))


def computed(collection: Any) -> Iterator[Any]:
    return (chunk.compute() for chunk in chunks_of(collection))


def in_whole_rows(collection: Any) -> Any:
    if not hasattr(collection, "rechunk"):
        return collection
    if collection.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {collection.shape}.")
    return collection.rechunk({1: -1}) if collection.numblocks[1] > 1 else collection


class Decoder(NamedTuple):
    """How a chunk becomes a batch."""

    fields: Any
    step: Step | None


def decoder_of(reader: Reader) -> Decoder:
    return Decoder(_frame_fields(reader), reader.step)


def _frame_fields(reader: Reader) -> Any:
    """Choose a data frame's columns from its first rows. None for an array."""
    source = reader.dataset.source
    if hasattr(source, "rechunk"):
        check_no_columns(reader.dataset, "X")
        return None
    for number in range(source.npartitions):
        head = source.partitions[number].map_partitions(lambda frame: frame.head(200)).compute()
        if reader.admitted(reader.opened(head, "X")):
            return reader.fields
    raise FileError("X has no rows.")


def chunk_batch(decoder: Decoder, number: int, chunk: Any) -> Batch | None:
    fields, step = decoder
    if chunk.shape[0] == 0:
        return None
    if fields is None:
        batch = Batch(as_matrix(chunk))
    else:
        from ...io.tables.file import Chunk, by_row

        table = Chunk(as_arrow(chunk), by_row(f"Partition {number}", 0))
        batch = fields.batch(table, step is not None and step.allows_missing)
    return batch if step is None else step.of(batch)
