"""The rows that are farthest from their centres, kept while all rows go by."""

from typing import Any, NamedTuple

import numpy as np


class Farthest(NamedTuple):
    """Farthest first. Equal distances are in the order of the rows."""

    rows: np.ndarray  # counting from 0
    labels: np.ndarray
    distances: np.ndarray
    ids: list[Any] | None


class FarthestRows:
    """Holds at most twice `count` rows, besides the run that it is given."""

    def __init__(self, count: int) -> None:
        self._count, self._n_seen, self._n_held, self._floor = count, 0, 0, -1.0
        self._runs: list[tuple[np.ndarray, ...]] = []

    def add(self, ids: Any, labels: np.ndarray, distances: np.ndarray) -> None:
        """The next rows. `ids` is an Arrow array, or None."""
        rows = np.flatnonzero(distances > self._floor)
        if len(rows) > self._count:
            rows = rows[
                distances[rows] >= np.partition(distances[rows], -self._count)[-self._count]
            ]
            rows = rows[np.argsort(-distances[rows], kind="stable")[: self._count]]
        run = [rows + self._n_seen, labels[rows], distances[rows]]
        if ids is not None:
            from ..io.tables.converting import from_numpy

            run.append(np.fromiter(ids.take(from_numpy(rows)).to_pylist(), object, len(rows)))
        if len(rows):
            self._runs.append(tuple(run))
        self._n_seen, self._n_held = self._n_seen + len(labels), self._n_held + len(rows)
        if self._n_held > 2 * self._count:
            self._floor = float(self._merged()[2][-1])

    def _merged(self) -> tuple[np.ndarray, ...]:
        columns = [np.concatenate(pieces) for pieces in zip(*self._runs, strict=True)]
        order = np.lexsort((columns[0], -columns[2]))[: self._count]
        self._runs, self._n_held = [tuple(column[order] for column in columns)], len(order)
        return self._runs[0]

    def found(self) -> Farthest:
        rows, labels, distances, *ids = self._merged()
        return Farthest(rows, labels, distances, ids[0].tolist() if ids else None)
