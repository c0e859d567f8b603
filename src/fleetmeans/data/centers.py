"""A model's centres, and the forms of them that answer queries quickly."""

import sys
from typing import Any

import numpy as np

from .checks import as_matrix
from .dense.finder import DenseFinder
from .interface import Finder


class Centers:
    """Keeps finders between queries, and drops them if the user has edited the centres in place.

    Comparing the centres with a copy costs more than assigning one row. So it is done only while
    an edit is possible: after `lend`, and until nobody else holds the array or a view of it.
    """

    def __init__(self, values: Any) -> None:
        self._values, self._unshared = values, np.empty(0)
        self._lent = True
        self._last_seen: np.ndarray | None = None
        self._finders: dict[str, Finder] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Centers, (self._values,)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self._values)

    def lend(self) -> Any:
        self._lent = True
        return self._values

    def finder(self, metric: str) -> Finder:
        if self._lent:
            self._notice_edits()
        finder = self._finders.get(metric)
        if finder is None:
            finder = self._finders[metric] = DenseFinder(self._matrix(), is_spherical(metric))
        return finder

    def _matrix(self) -> np.ndarray:
        return as_matrix(self._values, "cluster_centers_")

    def _notice_edits(self) -> None:
        owned = type(self._values) is np.ndarray and self._values.base is None
        shared = not owned or sys.getrefcount(self._values) > sys.getrefcount(self._unshared)
        if self._last_seen is None or not np.array_equal(self._last_seen, self._matrix()):
            self._finders, self._last_seen = {}, self._matrix().copy()
        self._lent = shared


def is_spherical(metric: str) -> bool:
    if metric not in ("euclidean", "cosine"):
        raise ValueError(f"The 'metric' parameter must be 'euclidean' or 'cosine', not {metric!r}.")
    return metric == "cosine"
