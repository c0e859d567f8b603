"""Each row's squared distance to the nearest of a growing set of seeds, kept with the row."""

import secrets
from functools import partial
from typing import NamedTuple

import numpy as np

from ..queries import Query
from .lottery import Lottery
from .part import Needs, Part
from .parts import Parts


class _Seeds(NamedTuple):
    """All that has been added, so that a part which has lost its distances can catch up."""

    token: str
    directed: bool
    queries: tuple[Query, ...]
    barred: np.ndarray  # sorted rows that are not to be drawn

    def nearest(self, part: Part) -> tuple[np.ndarray, np.ndarray]:
        store = part.store("run")
        token, done = store.stamp or (None, 0)
        if token != self.token:
            store.clear()
            done = 0
        store.stamp = None
        owners = store.array("owners", (part.n_rows,), np.int32)
        squares = store.array("squares", (part.n_rows,), np.float64, np.inf)
        for number, query in list(enumerate(self.queries))[done:]:
            labels, new_squares = query.nearest(part.values, part.workers)
            first = sum(earlier.centers.shape[0] for earlier in self.queries[:number])
            np.add(labels, first, out=owners, where=new_squares < squares)
            np.minimum(squares, new_squares, out=squares)
        store.stamp = self.token, len(self.queries)
        return owners, squares

    def odds(self, part: Part) -> tuple[np.ndarray, np.ndarray]:
        squares = self.nearest(part)[1] if self.queries else np.ones(part.n_rows)
        weights = part.usable_weights(self.directed)
        chances = squares.copy() if weights is None else squares * weights
        chances[self.barred[part.among(self.barred)] - part.first] = 0
        return chances, squares

    def weights(self, count: int, part: Part) -> np.ndarray:
        owners, weights = self.nearest(part)[0], part.usable_weights(self.directed)
        return np.bincount(owners, weights, count).astype(np.float64)


class Reach:
    """Rows of zeros have no chance if rows must be `directed`. Before any seed, squares are 1."""

    def __init__(self, parts: Parts, metric: str, directed: bool = False) -> None:
        self._parts, self._metric = parts, metric
        directed = directed or metric == "cosine"
        self._seeds = _Seeds(secrets.token_hex(8), directed, (), np.empty(0, np.int64))

    def bar(self, rows: np.ndarray) -> None:
        self._seeds = self._seeds._replace(barred=np.union1d(self._seeds.barred, rows))

    def add(self, rows: np.ndarray) -> None:
        query = Query(self._parts[rows], self._metric)
        self._seeds = self._seeds._replace(queries=(*self._seeds.queries, query))
        self.bar(rows)

    def lottery(self) -> Lottery:
        """Draws rows in proportion to weight times square, and gives their squares."""
        reads = bool(self._seeds.queries) or self._seeds.directed
        return Lottery(self._parts, self._seeds.odds, Needs(float(reads)))

    def weights(self) -> np.ndarray:
        """For each seed in the order of adding, the weight of the rows that are nearest to it."""
        count = sum(query.centers.shape[0] for query in self._seeds.queries)
        return self._parts.fold(partial(self._seeds.weights, count), np.add, Needs())
