"""One run of rows, as a function that visits it sees it."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..checks import naming_rows
from ..gpu.array import wrapped
from ..gpu.names import device_of, gpu_named
from ..store import KeptStore, Space
from ..weights import set_aside, zero_rows_of
from ..workers import Workers
from .blocks import Block, widened

# Reading one row in this many bytes costs a disk as much as reading them all.
_SEEK_BYTES = 64 << 10


class Needs(NamedTuple):
    """What a visit will read, so that it can be fetched while the part before is worked on."""

    share: float = 1.0  # of the rows
    stores: tuple[str, ...] = ()


class Part:
    def __init__(self, block: Block, space: Space, workers: Workers) -> None:
        self.block, self.workers = block, workers
        self.n_rows, self.width = block.extent[:2]
        self.first = 0  # the number of its first row among all rows
        self.given_weights: np.ndarray | None = None
        self.twin: Part | None = None  # the same rows on a GPU, if they are visited through this
        self.space, self._scattered = space, False
        self._stores: dict[str, KeptStore] = {}
        self._values: Any = None

    @property
    def values(self) -> Any:
        if self._values is None:
            self._values = widened(self.block.values(self._scattered), self.width)
        return self._values

    @property
    def weights(self) -> np.ndarray | None:
        return self.block.weights() if self.given_weights is None else self.given_weights

    def usable_weights(self, directed: bool) -> np.ndarray | None:
        """The weights, which are 0 for a row of zeros if rows must be `directed`."""
        if not directed:
            return self.weights
        zero_rows = self.store("zeros").recall("rows", lambda: zero_rows_of(self.values))
        return set_aside(zero_rows, self.weights, self.n_rows)[0]

    def store(self, name: str) -> KeptStore:
        if name not in self._stores:
            self._stores[name] = KeptStore(self.space)
        return self._stores[name]

    def numbered_as(self, other: "Part") -> "Part":
        self.first, self.width, self.given_weights = other.first, other.width, other.given_weights
        return self

    def among(self, rows: np.ndarray) -> slice:
        """Where this part's rows are in a sorted list of row numbers."""
        return slice(*rows.searchsorted([self.first, self.first + self.n_rows]))

    def fetch(self, needs: Needs) -> None:
        self._scattered = needs.share * _SEEK_BYTES < self.block.extent.nbytes / self.n_rows
        if not self._scattered:
            _ = self.values
        is_searched = needs.share == 1 or "rows" in needs.stores
        if is_searched and (device := device_of(self.workers)) != "cpu":
            self._values = wrapped(self.values)
            self._values.upload(gpu_named(device), self.workers)
        if self.twin is not None:
            self.twin.fetch(needs)
        for name in self._stores.keys() & needs.stores:
            self._stores[name].open()

    @contextlib.contextmanager
    def visited(self) -> Iterator[None]:
        """Afterwards, what lies in files is no longer resident."""
        try:
            with naming_rows(*self.block.origin or (None, self.first)):
                yield
        finally:
            self._close()

    def _close(self) -> None:
        self._values = None
        for store in self._stores.values():
            store.close()
        if self.twin is not None:
            self.twin._close()
