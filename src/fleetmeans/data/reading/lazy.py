"""A model's answers about a Dask collection, as Dask objects that are computed when asked for."""

import math
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..checks import naming_rows, result_dtype
from ..queries import Answer, Query
from ..weights import total_inertia
from .distributed import chunk_batch, chunks_of, frame_fields
from .reader import Reader


def _answer(
    query: Query, fields: Any, number: int, first: Any, empty: Answer, chunk: Any
) -> Answer:
    with naming_rows(*((f"Chunk {number}", 0) if math.isnan(first) else (None, int(first)))):
        batch = chunk_batch(fields, number, chunk)
        answer = empty if batch is None else query(batch.values, 1)  # Dask has the threads.
    return tuple(
        part.astype(like.dtype, copy=False) for part, like in zip(answer, empty, strict=True)
    )


def _inertia(query: Query, fields: Any, number: int, chunk: Any) -> float:
    with naming_rows(f"Chunk {number}"):
        batch = chunk_batch(fields, number, chunk)
        return (
            0.0 if batch is None else total_inertia(query(batch.values, 1)[1][:, 0], batch.weights)
        )


def _shared(reader: Reader, query: Query) -> list[Any]:
    """Each once in the graph, and opaque to it."""
    return [dask.delayed(each, traverse=False) for each in (query, frame_fields(reader))]


def lazy_answers(query: Query, reader: Reader) -> list[Any]:
    source, shared = reader.dataset.source, _shared(reader, query)
    chunks = chunks_of(source)
    lengths = source.chunks[0] if hasattr(source, "rechunk") else [np.nan] * len(chunks)
    dtype = result_dtype(np.dtype(source.dtype if hasattr(source, "rechunk") else float))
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
