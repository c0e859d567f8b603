"""The nearest centres of any input a run at a time, and the farthest rows among those."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..algorithms.limits import check_parameters
from ..data.farthest import Farthest, FarthestRows
from ..data.parts.blocks import Batch
from ..data.reading.dataset import as_dataset, is_dask
from ..data.reading.loading import loaded


def nearest_in_runs(
    model: Any, X: Any, wants_ids: bool = False
) -> Iterator[tuple[Batch, np.ndarray, np.ndarray]]:
    """Runs of rows with their weights and ids, their labels, and their plain distances."""
    if (dataset := as_dataset(X)) is None:
        finder, rows = model._query(X)
        labels, squares = finder.nearest(rows, 1, model.n_threads)
        yield Batch(None), labels[:, 0], np.sqrt(squares[:, 0])
        return
    query, reader = model._streamed(dataset, "nearest", wants_ids=wants_ids)
    with reader.naming_files():
        for batch, (labels, squares) in _answers(query, reader):
            yield batch, labels[:, 0], np.sqrt(squares[:, 0])


def _answers(query: Any, reader: Any) -> Iterator[Any]:
    if is_dask(reader.dataset.source):
        with loaded(reader) as parts:
            yield from query.of_parts(parts)
    else:
        yield from query.of_reader(reader)


def farthest_rows(model: Any, X: Any, count: int) -> Farthest:
    check_parameters(count=count)
    farthest = FarthestRows(int(count))
    for batch, labels, distances in nearest_in_runs(model, X, wants_ids=True):
        farthest.add(batch.ids, labels, distances)
    return farthest.found()
