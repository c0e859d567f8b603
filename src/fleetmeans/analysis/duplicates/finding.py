"""Finding the near-duplicates among rows in parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.parts.parts import Parts
from ...data.parts.spool import in_blocks
from ...kernels.pairs.lists import NOBODY
from .dense import DenseMatcher, cells_for
from .greedy import keepers_of
from .matcher import Matcher
from .shelves import Search, row_bytes

_ROWS_IN_TABLE = 1 << 16


@dataclass
class Duplicates:
    """What `dedup` found. Each array has one value for each row, in the input's order.

    Attributes
    ----------
    keep : bool array
    group : int32 array
        Groups are numbered in the order of their kept rows. A row with no copy is its own group.
    keeper : int32 array
        The number of the group's kept row.
    similarity : float64 array
        The cosine similarity to that row, which is at least the threshold; 1 for a kept row.
    ids : Arrow array or None
        The id column, if the input is a table that has one.
    n_zero_rows : int
        Rows of zeros have no cosine, so they match nothing and are all kept.
    exhaustive : bool
        Whether the result is that of comparing every pair.
    """

    keep: np.ndarray
    group: np.ndarray
    keeper: np.ndarray
    similarity: np.ndarray
    ids: Any
    n_zero_rows: int
    exhaustive: bool

    def to_arrow(self) -> Any:
        """The table that the command writes: id, group, keep, duplicate_of and similarity."""
        import pyarrow as pa

        return pa.concat_tables(self.tables())

    def tables(self) -> Iterator[Any]:
        """As `to_arrow`, a run of rows at a time."""
        from ...io.tables.converting import from_numpy, table_of

        for start in range(0, len(self.keep), _ROWS_IN_TABLE):
            run = slice(start, start + _ROWS_IN_TABLE)
            keep = self.keep[run]
            keepers = from_numpy(self.keeper[run].astype(np.int64), keep)
            yield table_of(
                {
                    "id": np.arange(start, start + len(keep))
                    if self.ids is None
                    else self.ids[run],
                    "group": self.group[run],
                    "keep": keep,
                    "duplicate_of": keepers if self.ids is None else self.ids.take(keepers),
                    "similarity": from_numpy(self.similarity[run], keep),
                }
            )


def find_duplicates(
    parts: Parts, threshold: float, order: np.ndarray | None, probes: int | None
) -> Duplicates:
    """`order` lists the rows from the first to be kept. With no `probes`, no pair is missed."""
    n_rows = len(parts)
    if n_rows >= NOBODY:
        raise ValueError(f"X has {n_rows:,} rows, and dedup takes fewer than {NOBODY:,}.")
    needs = n_rows * row_bytes(parts) - (0 if parts.is_sparse else parts.extent.nbytes)
    holds = parts.whole is not None and parts.budget.allows(parts.held_bytes + needs)
    matcher: Matcher
    if parts.is_sparse:
        from .sparse import SparseMatcher

        matcher = SparseMatcher(parts, threshold)
    else:
        parts = parts if holds else in_blocks(parts)
        matcher = DenseMatcher(parts, order, threshold, cells_for(parts, threshold, probes), holds)
    keeper, similarity = keepers_of(Search(parts, order, matcher, holds), n_rows)
    if order is not None:
        keeper[order], similarity[order] = order[keeper], similarity.copy()
    keep = keeper == np.arange(n_rows, dtype=np.int32)
    group = keep.cumsum(dtype=np.int32)[keeper] - 1
    return Duplicates(
        keep, group, keeper, similarity, None, matcher.n_zero_rows, matcher.is_exhaustive
    )
