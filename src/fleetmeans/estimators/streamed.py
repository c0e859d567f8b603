"""A fitted estimator's answers about files, batches and Dask collections."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data.checks import is_sparse, naming_rows
from ..data.parts.local import growing
from ..data.preparing.preparation import Preparation
from ..data.queries import Query
from ..data.reading.dataset import is_dask
from ..data.reading.reader import Reader
from ..data.weights import as_weights, total_inertia
from ..data.workers import Workers

_VALUES_AT_ONCE = 1 << 21


def tell(message: str) -> None:
    """Messages name the command line's flags, which here are a `Dataset`'s parameters."""
    warnings.warn(message.replace("with --columns", "with Dataset(columns=...)"), stacklevel=2)


def prepared_runs(rows: Any, preparation: Preparation, workers: Workers) -> Iterator[Any]:
    """An array as prepared rows, of which only a few are held at once."""
    step = _VALUES_AT_ONCE // rows.shape[1] + 1
    if is_sparse(rows) and preparation.scaling and preparation.scaling.offsets is None:
        step = rows.shape[0]
    for start in range(0, rows.shape[0], step):
        with naming_rows(None, start):
            run = rows if step >= rows.shape[0] else rows[start : start + step]
            yield preparation.finished(run, workers)


def answers(query: Query, reader: Reader) -> list[Any]:
    """Arrays, in scratch files if they are too large for memory; or lazy ones for Dask."""
    if is_dask(reader.dataset.source):
        from ..data.reading.lazy import lazy_answers

        return lazy_answers(query, reader)
    columns = [growing(reader.budget) for _ in range(2)]
    with reader.naming_files():
        for _, answer in query.of_reader(reader):
            for column, piece in zip(columns, answer, strict=False):
                column.append(piece)
    return [column.whole() for column in columns[: len(answer)]]


def minus_inertia(query: Query, reader: Reader, sample_weight: Any) -> float:
    if sample_weight is not None:
        squares = np.asarray(answers(query, reader)[1])[:, 0]
        return -total_inertia(squares, as_weights(sample_weight, len(squares)))
    if is_dask(reader.dataset.source):
        from ..data.reading.lazy import lazy_inertia

        return -float(lazy_inertia(query, reader).compute())
    with reader.naming_files():
        found = query.of_reader(reader)
        return -sum(total_inertia(squares[:, 0], batch.weights) for batch, (_, squares) in found)
