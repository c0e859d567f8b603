"""Bringing together the rows that share cells: where they lie, or through a scratch file."""

from typing import Any

import numpy as np

from ...data.parts.blocks import Batch, Spooled, joined
from ...data.parts.parts import Parts
from ...data.store import Slot, Space, opened
from ...kernels.arrays import ceil_div
from ...kernels.pairs.lists import Lists, empty_lists
from .matcher import LEAST_LOAD, Matcher, Picked, batches_of


class _Shelf:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._pieces: list[tuple[Slot, Spooled]] = []

    def add(self, values: Any, slots: np.ndarray) -> None:
        self._pieces.append((self._space.joined([slots]), Spooled([Batch(values)], self._space)))

    def slots(self) -> np.ndarray:
        found = [opened(slots).copy() for slots, _ in self._pieces]
        return np.sort(np.concatenate(found or [np.empty(0, np.int32)]))

    def take(self, slots: np.ndarray, ranks: np.ndarray) -> Picked:
        """The rows in these sorted slots. `ranks` has one for every slot."""
        batches, found = [], []
        for kept_slots, block in self._pieces:
            own = opened(kept_slots)
            wanted = np.flatnonzero(slots.take(slots.searchsorted(own), mode="clip") == own)
            if len(wanted):
                batches.append(Batch(block.values(scattered=16 * len(wanted) < len(own))[wanted]))
                found.append(own[wanted])
        places = np.concatenate(found).argsort(kind="stable")
        return Picked(joined(batches).values, places, ranks[slots], slots)


class Search:
    """Lists the earliest targets that rows match. How the work is cut does not change the lists.

    `order` lists the rows by rank, unless that is their own order.
    """

    def __init__(
        self, parts: Parts, order: np.ndarray | None, matcher: Matcher, holds: bool
    ) -> None:
        self._parts, self._order, self._matcher = parts, order, matcher
        self._values = matcher.prepared(parts.gathered().values) if holds else None

    def __call__(self, queries: np.ndarray, targets: np.ndarray, room: int) -> Lists:
        """Both are ascending int32 ranks. A row matches only earlier ones."""
        lists = empty_lists(queries, room)
        if len(queries) == 0 or len(targets) == 0:
            return lists
        if self._values is None:
            self._on_shelves(queries, targets, lists)
            return lists
        rows = self._held(queries)
        self._matcher.match(rows, rows if targets is queries else self._held(targets), lists, 0, 1)
        return lists

    def _rows_of(self, ranks: np.ndarray) -> np.ndarray:
        return (ranks if self._order is None else self._order[ranks]).astype(np.int64)

    def _held(self, ranks: np.ndarray) -> Picked:
        slots = np.arange(len(ranks), dtype=np.int32)
        return Picked(self._values, self._rows_of(ranks), ranks, slots)

    def _on_shelves(self, queries: np.ndarray, targets: np.ndarray, lists: Lists) -> None:
        budget = self._parts.budget
        load = max(int(budget.working / 6 / row_bytes(self._parts)), LEAST_LOAD)
        n_shelves = self._matcher.n_shelves(ceil_div(len(targets), load))
        space = Space(budget.working / 16, budget.scratch_dir)
        homes = self._shelved(targets, n_shelves, space, are_targets=True)
        visits = self._shelved(queries, n_shelves, space, are_targets=False)
        for shelf, (home, visit) in enumerate(zip(homes, visits, strict=True)):
            residents, visitors = home.slots(), visit.slots()
            for start in range(0, len(residents), load):
                # A row whose list is full of earlier matches has no use for these targets.
                earliest = targets[residents[start]]
                visitors = visitors[queries[visitors] > earliest]
                visitors = visitors[lists.matches[visitors, -1] > earliest]
                if len(visitors) == 0:
                    break
                loaded = home.take(residents[start : start + load], targets)
                for first in range(0, len(visitors), load):
                    some = visitors[first : first + load]
                    self._matcher.match(visit.take(some, queries), loaded, lists, shelf, n_shelves)
                del loaded

    def _shelved(
        self, ranks: np.ndarray, n_shelves: int, space: Space, are_targets: bool
    ) -> list[_Shelf]:
        rows, shelves = self._rows_of(ranks), [_Shelf(space) for _ in range(n_shelves)]
        slots, done = rows.argsort(kind="stable").astype(np.int32), 0
        rows.sort()
        for batch in batches_of(self._parts, rows):
            values = self._matcher.prepared(batch)
            own, done = slots[done : done + batch.shape[0]], done + batch.shape[0]
            places, numbers = self._matcher.shelves_of(values, ranks[own], n_shelves, are_targets)
            pairs = np.sort(numbers.astype(np.int64) * len(own) + places)
            numbers, places = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(own))
            starts = numbers.searchsorted(np.arange(n_shelves + 1))
            for number in np.flatnonzero(np.diff(starts)):
                chosen = places[starts[number] : starts[number + 1]]
                shelves[number].add(values[chosen], own[chosen])
        return shelves


def row_bytes(parts: Parts) -> float:
    """About what a row takes while it is compared, with its copies, codes and lists."""
    if parts.is_sparse:
        return 32 * parts.extent.n_stored / len(parts) + 100
    return parts.extent.nbytes / len(parts) + parts.shape[1] + 100
