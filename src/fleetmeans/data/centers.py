"""A model's centres, and the forms of them that answer queries quickly."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .checks import as_dense, as_matrix, is_sparse
from .factory import finder_for
from .gpu.names import Device
from .interface import Finder


class Centers:
    """Keeps finders between queries, and drops them if the user has edited the centres in place.

    Comparing the centres with a copy costs more than assigning one row. So it is done only while
    an edit is possible: after `lend`, and until nobody else holds the array or a view of it.
    """

    def __init__(self, values: Any | Callable[[], Any]) -> None:
        """From an array, a CSR array, or a function that is called for one when it is needed."""
        self._lent = not (is_sparse(values) or callable(values))
        self._array = values if self._lent else None
        self._settled: Any = None if self._lent else values
        self._unshared = np.empty(0)
        self._finders: dict[tuple[Any, ...], Finder] = {}
        self._as_learned = callable(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Centers, (self.current().copy(),)

    def current(self) -> Any:
        """The centres as they are now, sparse if they began so. Not to be changed."""
        if callable(self._settled):
            self._settled = self._settled()
        if self._lent:
            self._notice_edits()
        return self._settled

    def is_as_learned(self) -> bool:
        """Whether the centres came from a function, and have not been edited since."""
        if self._lent:
            self._notice_edits()
        return self._as_learned

    def lend(self) -> Any:
        """The dense centres, which the caller may edit."""
        if self._array is None:
            current = self.current()
            self._array = as_dense(current) if is_sparse(current) else current.copy()
        self._lent = True
        return self._array

    def finder(self, metric: str, sparse_rows: bool, device: Device = "cpu") -> Finder:
        if self._lent:
            self._notice_edits()
        key = metric, sparse_rows, device if isinstance(device, str) else tuple(device)
        finder = self._finders.get(key)
        if finder is None:
            finder = finder_for(self.current(), metric, sparse_rows, device)
            self._finders[key] = finder
        return finder

    def _notice_edits(self) -> None:
        owned = type(self._array) is np.ndarray and self._array.base is None
        shared = not owned or sys.getrefcount(self._array) > sys.getrefcount(self._unshared)
        array, settled = as_matrix(self._array, "cluster_centers_"), self._settled
        if settled is None or not _equal(array, settled):
            self._finders, self._as_learned = {}, False
            self._settled = type(settled)(array) if is_sparse(settled) else array.copy()
        self._lent = shared


def _equal(array: np.ndarray, settled: Any) -> bool:
    if not is_sparse(settled):
        return np.array_equal(array, settled)
    rows = np.repeat(np.arange(settled.shape[0]), np.diff(settled.indptr))
    return (
        array.shape == settled.shape
        and np.count_nonzero(array) == np.count_nonzero(settled.data)
        and np.array_equal(array[rows, settled.indices], settled.data)
    )
