"""Rows that are no error, but that the user should hear of."""

from collections.abc import Iterable
from typing import NamedTuple


class Oddity(NamedTuple):
    meaning: str  # what such a row has, and what follows from that
    n_rows: int
    first: str | None = None  # where the first is, if that is known

    def __str__(self) -> str:
        have = "row has" if self.n_rows == 1 else "rows have"
        where = f" The first is in {self.first}." if self.first else ""
        return f"{self.n_rows:,} {have} {self.meaning}{where}"


def totals_of(oddities: Iterable[Oddity]) -> list[Oddity]:
    """One for each meaning that some row has."""
    totals: dict[str, Oddity] = {}
    for each in oddities:
        if earlier := totals.get(each.meaning):
            totals[each.meaning] = earlier._replace(n_rows=earlier.n_rows + each.n_rows)
        elif each.n_rows:
            totals[each.meaning] = each
    return list(totals.values())
