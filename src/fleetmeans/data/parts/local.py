"""Parts that this process visits one at a time, on all its threads."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..memory import Budget
from ..store import Growing, Space
from ..workers import Workers, in_order
from .blocks import Batch, Block, Extent, Held
from .part import Needs, Part
from .parts import Merge, Parts, Visit

# Measured on Zen 5: a smaller part is mapped sooner than another thread can be told to.
_LEAST_FETCHED_AHEAD = 12 << 20


def visit_each(parts: list[Part], visit: Visit, needs: Needs) -> Iterator[Any]:
    """The next part is fetched from its files while this one is worked on."""

    def fetched(part: Part) -> Part:
        part.fetch(needs)
        return part

    fetches = (functools.partial(fetched, part) for part in parts)
    is_ahead = len(parts) > 1 and parts[0].block.extent.nbytes >= _LEAST_FETCHED_AHEAD
    for part in in_order(fetches, int(is_ahead)):
        with part.visited():
            result = visit(part)
        yield result


def numbered(parts: Iterable[Part], first: int, width: int, weights: np.ndarray | None) -> None:
    """Tell consecutive parts where they lie among all rows. `weights` are of just these."""
    start = 0
    for part in parts:
        part.first, part.width = first + start, width
        part.given_weights = None if weights is None else weights[start : start + part.n_rows]
        start += part.n_rows


def growing(budget: Budget) -> Growing:
    """For a result with a few numbers for each row."""
    return Growing(lambda size: budget.allows(16 * size), budget.scratch_dir)


class LocalParts(Parts):
    is_in_turn = True

    def __init__(
        self,
        blocks: list[Block],
        weights: np.ndarray | None,
        space: Space,
        budget: Budget,
        workers: Workers,
        least_width: int = 0,
    ) -> None:
        extent = functools.reduce(Extent.joined, (block.extent for block in blocks))
        is_weighted = extent.is_weighted or weights is not None
        extent = extent._replace(width=max(extent.width, least_width), is_weighted=is_weighted)
        super().__init__(extent, budget, workers)
        self.members = [Part(block, space, workers) for block in blocks]
        numbered(self.members, 0, extent.width, weights)

    def fold(self, visit: Visit, merge: Merge, needs: Needs) -> Any:
        return functools.reduce(merge, self.each(visit, needs))

    def each(self, visit: Visit, needs: Needs) -> Iterator[Any]:
        return visit_each(self.members, visit, needs)

    def column(self, visit: Visit, needs: Needs) -> Any:
        if self.whole is not None:
            return next(self.each(visit, needs))
        column = growing(self.budget)
        for piece in self.each(visit, needs):
            column.append(piece.copy())  # It may be a view of the part's store.
        return column.whole()


def in_memory(batch: Batch, workers: Workers, budget: Budget | None = None) -> Parts:
    parts = LocalParts([Held(batch)], None, Space(np.inf), budget or Budget(), workers)
    parts.whole = batch
    return parts
