"""A model's answers about a Dask collection, as Dask objects that are computed when asked for."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..checks import naming_rows, result_dtype
from ..queries import Answer, Query
from ..weights import total_inertia
from .chunks import chunk_batch, chunks_of, decoder_of
from .reader import Reader

_CHUNKS_AT_ONCE = 32


def _answer(
    query: Query, decoder: Any, number: int, first: Any, empty: Answer, chunk: Any
) -> Answer:
    with naming_rows(*((f"Chunk {number}", 0) if math.isnan(first) else (None, int(first)))):
        batch = chunk_batch(decoder, number, chunk)
        answer = empty if batch is None else query(batch.values, 1)  # Dask has the threads.
    return tuple(
        part.astype(like.dtype, copy=False) for part, like in zip(answer, empty, strict=True)
    )


def _inertia(query: Query, decoder: Any, number: int, chunk: Any) -> float:
    with naming_rows(f"Chunk {number}"):
        batch = chunk_batch(decoder, number, chunk)
        return (
            0.0 if batch is None else total_inertia(query(batch.values, 1)[1][:, 0], batch.weights)
        )


def _shared(reader: Reader, query: Query) -> list[Any]:
    """Each once in the graph, and opaque to it."""
    return [dask.delayed(each, traverse=False) for each in (query, decoder_of(reader))]


def lazy_answers(query: Query, reader: Reader) -> list[Any]:
    source, shared = reader.dataset.source, _shared(reader, query)
    chunks = chunks_of(source)
    lengths = source.chunks[0] if hasattr(source, "rechunk") else [np.nan] * len(chunks)
    dtype = result_dtype(np.dtype(source.dtype if hasattr(source, "rechunk") else float))
    dtype = dtype if reader.step is None else query.centers.dtype
    empty = {
        "labels": (np.empty(0, np.int32),),
        "distances": (
            np.empty((0, query.centers.shape[0]), np.promote_types(dtype, query.centers.dtype)),
        ),
    }.get(query.kind, (np.empty((0, query.top), np.int32), np.empty((0, query.top))))
    firsts = np.cumsum([0, *lengths]).tolist()
    found = [
        dask.delayed(_answer)(*shared, number, firsts[number], empty, chunk)
        for number, chunk in enumerate(chunks)
    ]
    return [
        da.concatenate(
            [
                da.from_delayed(answer[place], (length, *like.shape[1:]), meta=like)
                for answer, length in zip(found, lengths, strict=True)
            ]
        )
        for place, like in enumerate(empty)
    ]


def lazy_inertia(query: Query, reader: Reader) -> Any:
    shared, chunks = _shared(reader, query), chunks_of(reader.dataset.source)
    return dask.delayed(sum)([dask.delayed(_inertia)(*shared, *pair) for pair in enumerate(chunks)])


def _asked(ask: Callable[[Any], Any], decoder: Any, number: int, chunk: Any) -> Any:
    return ask(chunk_batch(decoder, number, chunk))


def each_chunk(reader: Reader, ask: Callable[[Any], Any], scheduler: Any) -> Iterator[Any]:
    """`ask` of each chunk's batch, or of None for an empty one. Few answers are held at once."""
    decoder = dask.delayed(decoder_of(reader), traverse=False)
    chunks = enumerate(chunks_of(reader.dataset.source))
    tasks = [dask.delayed(_asked)(ask, decoder, *pair) for pair in chunks]
    client = scheduler if hasattr(scheduler, "submit") else None
    for start in range(0, len(tasks), _CHUNKS_AT_ONCE):
        yield from dask.compute(*tasks[start : start + _CHUNKS_AT_ONCE], scheduler=client)
