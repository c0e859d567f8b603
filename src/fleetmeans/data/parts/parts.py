"""All the rows of a fit, wherever they are, and the few things that can be done with them."""

import abc
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..checks import check_values
from ..memory import Budget
from ..workers import Workers
from .blocks import Batch, Extent, joined
from .part import Needs, Part

Visit = Callable[[Part], Any]
Merge = Callable[[Any, Any], Any]


class Parts(abc.ABC):
    """A visit is a function of a part that can be pickled, and gives one result however often run.

    What it keeps in the part's stores only saves time: the part may have lost that by the next.
    Only where parts are visited in turn may it also change an array of its caller's.
    """

    whole: Batch | None = None  # the rows, if they are one array that a fit can keep its state for
    is_local = True  # whether parts are visited in this process
    is_in_turn = False  # whether `fold` visits each once, and one at a time
    held_bytes = 0  # of `whole`, if it was read for this fit

    def __init__(self, extent: Extent, budget: Budget, workers: Workers) -> None:
        self.extent, self.budget, self.workers = extent, budget, workers
        self.shape, self.dtype, self.is_sparse = extent[:2], extent.dtype, extent.is_sparse

    @abc.abstractmethod
    def fold(self, visit: Visit, merge: Merge, needs: Needs) -> Any:
        """Visit every part, and merge the results. `merge` may change its first argument."""

    @abc.abstractmethod
    def each(self, visit: Visit, needs: Needs) -> Iterator[Any]:
        """The result for each part in turn, of which few are held at once."""

    @abc.abstractmethod
    def column(self, visit: Visit, needs: Needs) -> Any:
        """An int32 for each row, as an array that need not be in this process's memory."""

    def collect(self, visit: Visit, needs: Needs) -> list[Any]:
        """The results that are not None, in the order of the rows."""
        found = self.fold(partial(_numbered, visit), operator.iadd, needs)
        return [result for _, result in sorted(found, key=operator.itemgetter(0))]

    @property
    def rows_at_once(self) -> int:
        """How many rows may be taken into this process's memory."""
        return int(self.budget.part_bytes / 2 / (self.extent.nbytes / self.shape[0] + 48)) + 1

    def take(self, rows: np.ndarray) -> Batch:
        """The rows with these sorted numbers, checked, and their weights."""
        return joined(self.collect(partial(_take, rows), Needs(len(rows) / self.shape[0])))

    def gathered(self) -> Batch:
        return self.whole or self.take(np.arange(self.shape[0]))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        """As for an array, by a slice or by row numbers."""
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        if self.whole is not None:
            check_values(self.whole.values, rows=np.asarray(numbers))
            return self.whole.values[numbers]
        distinct, places = np.unique(
            np.where(np.less(numbers, 0), np.add(numbers, len(self)), numbers), return_inverse=True
        )
        return self.take(distinct).values[places]


def _numbered(visit: Visit, part: Part) -> list[tuple[int, Any]]:
    result = visit(part)
    return [] if result is None else [(part.first, result)]


def _take(rows: np.ndarray, part: Part) -> Batch | None:
    own = rows[part.among(rows)] - part.first
    if len(own) == 0:
        return None
    values, weights = part.values[own], part.weights
    try:
        check_values(values)
    except ValueError:
        check_values(part.values, rows=own)  # The same error, with the row's own number.
    return Batch(values, None if weights is None else weights[own])
