"""Finding the terms of all documents, or the categories of all rows, within the memory limit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..parts.blocks import Batch
from ..reading.dataset import is_dask
from ..reading.reader import Reader
from ..reading.terms import Counts, Strings, Terms
from .coding import Vocabulary

_ALL_LOTS = 1 << 32
_MOST_CATEGORIES = 100_000
_LEAST_TALLY_BYTES = 1 << 16


class _Tally:
    """How many cells hold each term, of the terms whose lot is in a range.

    The range is halved whenever they take too much room. Later passes count the other terms.
    """

    def __init__(self, low: int = 0, span: int = _ALL_LOTS, room: float = np.inf) -> None:
        self.low, self.high, self._room = low, min(low + span, _ALL_LOTS), room
        self.terms, self._counts = Terms(), np.zeros(0, np.int64)

    @property
    def counts(self) -> np.ndarray:
        return self._counts[: len(self.terms)]

    def add(self, strings: Strings, counts: np.ndarray) -> None:
        if self.high - self.low < _ALL_LOTS:
            lots = strings.lots()
            own = np.flatnonzero((self.low <= lots) & (lots < self.high))
            strings, counts = strings.take(own), counts[own]
        if len(self.terms) == 0:
            self.terms = Terms(room=strings.size + 1)
        numbers = self.terms.add(strings)
        if len(self.terms) > len(self._counts):
            self._counts = np.concatenate([self._counts, np.zeros(len(self.terms), np.int64)])
        self._counts[numbers] += counts
        size = 48 * len(self.terms) + 2 * self.terms.table.edges[len(self.terms)]
        if size > self._room and len(self.terms) > 1 and self.high - self.low > 1:
            held = self.terms.strings(), self.counts
            self.terms, self._counts = Terms(), np.zeros(0, np.int64)
            self.high = (self.low + self.high) // 2
            self.add(*held)


def _holders(counts: Counts) -> tuple[Strings, np.ndarray]:
    return counts.terms, np.bincount(counts.counted.terms, minlength=counts.terms.size)


def _summary(batch: Batch | None) -> tuple[int, list[tuple[Strings, np.ndarray]]]:
    if batch is None or batch.n_rows == 0:
        return 0, []
    return batch.n_rows, list(map(_holders, batch.values.counts))


class Survey:
    """Passes over the cells. If they all fit in memory they are `kept`, and read only once."""

    def __init__(self, reader: Reader, scheduler: Any) -> None:
        self.kept: list[Batch] | None = None
        self._reader, self._scheduler = reader, scheduler

    def _summaries(self) -> Iterator[Any]:
        reader = self._reader
        if is_dask(reader.dataset.source):
            from ..reading.lazy import each_chunk

            yield from each_chunk(reader, _summary, self._scheduler)
            return
        kept: list[Batch] = []
        size, may_keep = 0, self._scheduler is None
        for batch in self.kept or reader.pieces():
            assert isinstance(batch, Batch)
            if batch.n_rows:
                size += batch.values.nbytes + getattr(batch.ids, "nbytes", 0)
                may_keep = may_keep and reader.budget.allows(4 * size)
                kept.append(batch)
                if not may_keep:
                    kept.clear()
                yield _summary(batch)
            if not may_keep and isinstance(reader.dataset.source, Iterator):
                raise ValueError(
                    "Text and categories that do not fit in memory are read twice, which an "
                    "iterator cannot be. Pass a function that returns one."
                )
        self.kept = kept or None

    def categories(self) -> list[Terms]:
        tallies: list[_Tally] = []
        for _, found in self._summaries():
            tallies = tallies or [_Tally() for _ in found]
            names = self._reader.columns.coded.names
            for name, tally, holders in zip(names, tallies, found, strict=False):
                tally.add(*holders)
                if len(tally.terms) > _MOST_CATEGORIES:
                    raise ValueError(
                        f"Column {name!r} has more than {_MOST_CATEGORIES:,} distinct values, "
                        "so they are ids or text, and not categories."
                    )
        found = [tally.terms.strings() for tally in tallies]
        return [Terms(strings.take(strings.order())) for strings in found]

    def vocabulary(self) -> Vocabulary:
        dataset, budget = self._reader.dataset, self._reader.budget
        room = max(budget.share(4, 1 << 62), _LEAST_TALLY_BYTES) if budget.limit else 1 << 30
        best, low, span, n_eligible = _Tally(), 0, _ALL_LOTS, 0
        while low < _ALL_LOTS:
            tally, n_rows = _Tally(low, span, room), 0
            for count, found in self._summaries():
                n_rows += count
                for holders in found:
                    tally.add(*holders)
            low, span = tally.high, tally.high - tally.low
            strings, counts = tally.terms.strings(), tally.counts
            eligible = (counts >= dataset.min_df) & (counts <= dataset.max_df * n_rows)
            n_eligible += int(np.count_nonzero(eligible))
            if not eligible.all():
                strings, counts = strings.take(np.flatnonzero(eligible)), counts[eligible]
            if span < _ALL_LOTS:
                best.add(strings, counts)
                strings, counts = best.terms.strings(), best.counts
            chosen = _commonest(strings, counts, dataset.max_features)
            strings, counts = strings.take(chosen), counts[chosen]
            if low < _ALL_LOTS:
                (best := _Tally()).add(strings, counts)
        if n_eligible == 0:
            raise ValueError(
                "The documents hold no terms: they are empty, or min_df and max_df leave none."
            )
        if n_eligible > strings.size:
            self._reader.tell(
                f"Of {n_eligible:,} terms, only the {strings.size:,} in the most documents are "
                "used. Raise max_features (--max-features) to use more."
            )
        return Vocabulary(Terms(strings), np.log((1 + n_rows) / (1 + counts)) + 1)


def _commonest(strings: Strings, counts: np.ndarray, most: int) -> np.ndarray:
    """In alphabetical order, which also decides between equal counts."""
    order = strings.order()
    if len(order) <= most:
        return order
    return order[np.sort(np.argsort(-counts[order], kind="stable")[:most])]
