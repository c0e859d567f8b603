"""Every row's nearest centre, kept with the row, for centres that no longer learn."""

import secrets
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..checks import is_sparse
from ..interface import Census, Far
from ..queries import Query
from ..weights import farthest_of, sizes_of, total_inertia
from .part import Needs, Part
from .parts import Parts


class _Centers(NamedTuple):
    stamp: str
    query: Query
    earlier: str  # the stamp of centres that differ from these only in `moved`
    moved: np.ndarray

    def nearest(self, part: Part) -> tuple[np.ndarray, np.ndarray]:
        store = part.store("run")
        stamp, store.stamp = store.stamp, None
        if stamp not in (self.stamp, self.earlier):
            store.clear()
        labels = store.array("labels", (part.n_rows,), np.int32)
        squares = store.array("squares", (part.n_rows,), np.float64)
        if stamp == self.earlier:
            self._follow_moves(part, labels, squares)
        elif stamp != self.stamp:
            labels[:], squares[:] = self.query.nearest(part.values, part.workers)
        store.stamp = self.stamp
        return labels, squares

    def _follow_moves(self, part: Part, labels: np.ndarray, squares: np.ndarray) -> None:
        """Only a row that had a moved centre, or is about as near to one, can change its label."""
        values, centers = part.values, self.query.centers[self.moved]
        rivals = Query(centers, self.query.metric).nearest(values, part.workers)[1]
        lengths = float((centers.astype(np.float64) ** 2).sum(axis=1).max())
        margin = 1e-10 * (squares + lengths) if is_sparse(values) else 0  # for their wider ties
        doubtful = np.flatnonzero((rivals <= squares + margin) | np.isin(labels, self.moved))
        if len(doubtful):
            labels[doubtful], squares[doubtful] = self.query.nearest(values[doubtful], part.workers)

    def usable_weights(self, part: Part) -> np.ndarray | None:
        return part.usable_weights(self.query.metric == "cosine")

    def census(self, part: Part) -> Census:
        (labels, squares), count = self.nearest(part), self.query.centers.shape[0]
        sizes, usable = sizes_of(labels, count), self.usable_weights(part)
        weights = sizes if usable is None else np.bincount(labels, usable, count)
        return Census(total_inertia(squares, part.weights), sizes, weights)

    def farthest(self, count: int, part: Part) -> Far:
        labels, squares = self.nearest(part)
        return farthest_of(squares, labels, self.usable_weights(part), count).shifted(part.first)

    def labels(self, part: Part) -> np.ndarray:
        return self.nearest(part)[0]


class Labelling:
    def __init__(self, parts: Parts, centers: Any, metric: str) -> None:
        self._parts = parts
        self._centers = _Centers(secrets.token_hex(8), Query(centers, metric), "", np.empty(0))

    def move(self, centers: Any, moved: np.ndarray) -> None:
        """Go on with new centres, which are the old but for those listed."""
        old = self._centers
        query = Query(centers, old.query.metric)
        self._centers = _Centers(secrets.token_hex(8), query, old.stamp, moved)

    def census(self) -> Census:
        return self._parts.fold(self._centers.census, Census.joined, Needs())

    def farthest(self, count: int) -> np.ndarray:
        """After `census`, as are the labels."""
        visit = partial(self._centers.farthest, count)
        return self._parts.fold(visit, partial(Far.joined, count=count), Needs(0)).rows

    def labels(self) -> Any:
        return self._parts.column(self._centers.labels, Needs(0))
