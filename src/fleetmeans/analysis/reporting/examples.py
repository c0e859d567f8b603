"""The few rows of each group with the least keys, kept while all the rows stream past."""

from typing import Any, NamedTuple

import numpy as np

from ...data.parts.blocks import Batch, joined


class Rows(NamedTuple):
    """Some rows. Each field has one entry for each."""

    numbers: np.ndarray
    labels: np.ndarray
    squares: np.ndarray
    keys: np.ndarray
    groups: np.ndarray
    ids: np.ndarray  # of objects: None if the input has no ids
    values: Any


def _least(groups: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """By group and then by key. Of equal keys, the earlier."""
    order = np.lexsort((keys, groups))
    ordered = groups[order]
    return order[np.arange(len(order)) - ordered.searchsorted(ordered) < count]


class Examples:
    def __init__(self, n_groups: int, count: int, keeps_values: bool) -> None:
        self.rows: Rows | None = None
        self._count, self._keeps_values = count, keeps_values
        self._cutoffs = np.full(n_groups, np.inf)

    def add(
        self, batch: Batch, first: int, labels: np.ndarray, squares: np.ndarray, keys: np.ndarray
    ) -> None:
        """Groups are clusters, unless there is only one. A row with an infinite key is left out."""
        groups = labels if len(self._cutoffs) > 1 else np.zeros_like(labels)
        own = np.flatnonzero(keys < self._cutoffs[groups])
        own = own[_least(groups[own], keys[own], self._count)]
        if len(own) == 0:
            return
        ids = np.full(len(own), None)
        for place, row in enumerate(() if batch.ids is None else own.tolist()):
            ids[place] = batch.ids[row].as_py()
        values = batch.values[own] if self._keeps_values else np.empty((len(own), 0))
        rows = Rows(first + own, labels[own], squares[own], keys[own], groups[own], ids, values)
        if self.rows is not None:
            values = joined([Batch(self.rows.values), Batch(values)]).values
            pairs = zip(self.rows[:-1], rows[:-1], strict=True)
            rows = Rows._make([*map(np.concatenate, pairs), values])
        kept = _least(rows.groups, rows.keys, self._count)
        self.rows = rows = Rows._make(field[kept] for field in rows)
        is_last = np.arange(len(kept)) - rows.groups.searchsorted(rows.groups) == self._count - 1
        self._cutoffs[rows.groups[is_last]] = rows.keys[is_last]

    def of(self, group: int) -> range:
        """The places in `rows` of a group's examples."""
        if self.rows is None:
            return range(0)
        return range(*self.rows.groups.searchsorted([group, group + 1]))
