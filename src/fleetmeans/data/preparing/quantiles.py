"""Exact quantiles of columns, in a few passes over rows that need not fit in memory.

Each pass counts the rows below some probes, and so narrows each wanted rank down to the values
between two of them. Probes are spaced evenly in the bits of a float64, so 64 bits bound the passes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..checks import as_dense, is_sparse
from ..parts.part import Needs, Part
from ..parts.parts import Parts
from .moments import Moments

_LEAST_BINS, _MOST_BINS = 16, 4096
_COLUMNS_AT_ONCE = 8


class _Sorted(NamedTuple):
    """The values of one column that are present and weigh something."""

    values: np.ndarray
    below: np.ndarray | None  # the weight before each place and the end, unless all weigh 1

    @classmethod
    def of(cls, column: np.ndarray, weights: np.ndarray | None) -> "_Sorted":
        if weights is None:
            column.sort()
            return cls(column[: column.searchsorted(np.nan)], None)
        kept = np.flatnonzero((weights > 0) & ~np.isnan(column))
        kept = kept[column[kept].argsort()]
        return cls(column[kept], np.concatenate([[0], weights[kept].cumsum()]))

    def at(self, ranks: np.ndarray) -> np.ndarray:
        places = ranks if self.below is None else self.below.searchsorted(ranks, "right") - 1
        return self.values.take(places.astype(np.int64), mode="clip")

    def bins(self, probes: np.ndarray) -> np.ndarray:
        """Bin i ends at probe i. Returns the weight up to each end, and each bin's range."""
        ends = self.values.searchsorted(probes, "right")
        starts = np.column_stack([self.values.searchsorted(probes[:, 0]), ends[:, :-1]])
        found = np.full((3, *probes.shape), np.inf)
        found[0], used = ends if self.below is None else self.below[ends], ends > starts
        found[1, used], found[2, used] = self.values[starts[used]], -self.values[ends[used] - 1]
        return found


def _by_column(
    columns: np.ndarray, ask: Callable[[_Sorted, Any], Any], questions: np.ndarray, part: Part
) -> np.ndarray:
    """`ask` of each column with its own question."""
    values, weights = part.values, part.weights
    size = min(_COLUMNS_AT_ONCE, (1 << 21) // part.n_rows + 1)
    by_column = values[:, columns].tocsc() if is_sparse(values) else None

    def task(_: int, start: int, stop: int) -> list[Any]:
        answers = []
        for first in range(start, stop, size):
            some = slice(first, min(first + size, stop))
            taken = values[:, columns[some]] if by_column is None else as_dense(by_column[:, some])
            taken = np.ascontiguousarray(taken.T, np.float64)
            for column, question in zip(taken, questions[some], strict=True):
                answers.append(ask(_Sorted.of(column, weights), question))
        return answers

    found = part.workers.run(task, len(columns), 10.0 * part.n_rows)
    return np.array([answer for answers in found for answer in answers])


def _joined_bins(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first[:, 0] += second[:, 0]
    np.minimum(first[:, 1:], second[:, 1:], out=first[:, 1:])
    return first


def _probes(low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    def in_order(bits: np.ndarray) -> np.ndarray:  # its own inverse
        return bits ^ (bits >> 63 & np.iinfo(np.int64).max)

    first, last = (in_order((end + 0.0).view(np.int64)).view(np.uint64) for end in (low, high))
    span = (last - first)[..., None]
    steps = np.minimum((span // np.uint64(count - 1) + 1) * np.arange(count, dtype=np.uint64), span)
    return in_order((first[..., None] + steps).view(np.int64)).view(np.float64)


def _at_ranks(parts: Parts, columns: np.ndarray, moments: Moments, ranks: np.ndarray) -> np.ndarray:
    if parts.whole is not None:
        return next(parts.each(partial(_by_column, columns, _Sorted.at, ranks), Needs()))
    low, high = (np.repeat(end[:, None], ranks.shape[1], 1) for end in moments[3:])
    while len(unsettled := np.flatnonzero((low < high).any(axis=1))):
        room = parts.budget.batch_bytes // (32 * ranks[unsettled].size)
        probes = _probes(low[unsettled], high[unsettled], min(max(room, _LEAST_BINS), _MOST_BINS))
        visit = partial(_by_column, columns[unsettled], _Sorted.bins, probes)
        below, least, minus_most = parts.fold(visit, _joined_bins, Needs()).swapaxes(0, 1)
        used = np.isfinite(least)
        passes = used & (below > ranks[unsettled, :, None])
        last = used.shape[2] - 1 - used[..., ::-1].argmax(axis=2)  # if rounded weights fall short
        chosen = np.where(passes.any(axis=2), passes.argmax(axis=2), last)[..., None]
        low[unsettled] = np.take_along_axis(least, chosen, 2)[..., 0]
        high[unsettled] = -np.take_along_axis(minus_most, chosen, 2)[..., 0]
    return low


def _least_weight(part: Part) -> float:
    return 1.0 if part.weights is None else part.weights.min(initial=1, where=part.weights > 0)


def _stored_weights(columns: np.ndarray, part: Part) -> np.ndarray:
    rows, weights = part.values, part.weights
    pattern = type(rows)((rows.data != 0, rows.indices, rows.indptr), rows.shape)
    return (pattern.T @ (np.ones(part.n_rows) if weights is None else weights))[columns]


def quartiles_of(parts: Parts, columns: np.ndarray, moments: Moments) -> np.ndarray:
    """Of shape (3, columns): what `np.nanpercentile` gives, with whole weights as repeats."""
    unit = parts.fold(_least_weight, min, Needs(0)) if parts.extent.is_weighted else 1.0
    places = (moments.weight[:, None] / unit - 1) * np.array([0.25, 0.5, 0.75])
    asked = np.ones(len(columns), bool)
    if parts.is_sparse:  # If few values are stored, zeros fill the ranks between the quartiles.
        stored = parts.fold(partial(_stored_weights, columns), np.add, Needs())
        asked = stored / unit + 1 > places[:, 0]
    quartiles = np.zeros(places.shape)
    if asked.any():
        whole, fraction = np.divmod(places[asked], 1)
        ranks = (np.hstack([whole, whole + (fraction > 0)]) + 0.5) * unit
        own = Moments(*(each[asked] for each in moments))
        below, above = np.hsplit(_at_ranks(parts, columns[asked], own, ranks), 2)
        quartiles[asked] = below + (above - below) * fraction
    return quartiles.T
