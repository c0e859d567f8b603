"""What the search for duplicates asks of dense and of sparse rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...data.parts.part import Needs, Part
from ...data.parts.parts import Parts
from ...kernels.pairs.lists import Lists

# However low the memory limit, this many rows are worked on together.
LEAST_LOAD = 256


class Picked(NamedTuple):
    """Some rows of a matrix in memory, by ascending rank."""

    values: Any
    places: np.ndarray  # int64, in `values`
    ranks: np.ndarray  # int32
    slots: np.ndarray  # int32, among all the rows that were asked for


class Matcher(Protocol):
    """Rows are compared only if they share a cell. Cells are dealt out to shelves."""

    n_zero_rows: int
    is_exhaustive: bool  # whether every pair that matches shares a cell

    def prepared(self, values: Any) -> Any:
        """Rows as the other methods take them."""

    def n_shelves(self, n_loads: int) -> int:
        """How many shelves suit targets that fill the memory this many times."""

    def shelves_of(
        self, values: Any, ranks: np.ndarray, n_shelves: int, are_targets: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a place in `values` and a shelf that the row must be on. Pairs may repeat."""

    def match(
        self, queries: Picked, targets: Picked, lists: Lists, shelf: int, n_shelves: int
    ) -> None:
        """Add to each query's list the earlier targets that it matches in the shelf's cells."""


def batches_of(parts: Parts, rows: np.ndarray) -> Iterator[Any]:
    """The values of the rows with these sorted numbers, a few at a time."""
    if parts.whole is not None:
        step = max(parts.rows_at_once, LEAST_LOAD)
        for start in range(0, len(rows), step):
            yield parts.whole.values[rows[start : start + step]]
        return
    for values in parts.each(partial(_values_of, rows), Needs(len(rows) / len(parts))):
        if values is not None:
            yield values


def _values_of(rows: np.ndarray, part: Part) -> Any:
    own = rows[part.among(rows)] - part.first
    if len(own) == 0:
        return None
    return part.values if len(own) == part.n_rows else part.values[own]
