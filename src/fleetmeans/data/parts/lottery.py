"""Drawing rows by their chances. Where the rows are cut into parts changes only the rounding."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .part import Needs, Part
from .parts import Parts

# For each row of a part: its chance, and a number that is wanted of it if it is drawn.
Odds = Callable[[Part], tuple[np.ndarray, np.ndarray]]
_NO_ROWS = Needs(0)


class Lottery:
    """The rows' chances, laid end to end from 0 to `total`."""

    def __init__(self, parts: Parts, odds: Odds, needs: Needs = _NO_ROWS) -> None:
        self._parts, self._odds, self._needs = parts, odds, needs._replace(share=0)
        self._firsts, totals = zip(*parts.collect(partial(_total, odds), needs), strict=True)
        self._edges = np.cumsum([0, *totals])
        self.total = float(self._edges[-1])

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row that covers each point, and its number from the odds."""
        order = points.argsort()
        ordered = np.minimum(points[order], np.nextafter(self.total, 0))
        cuts = ordered.searchsorted(self._edges)
        by_part = {
            first: ordered[start:stop] - edge
            for first, edge, start, stop in zip(
                self._firsts, self._edges, cuts, cuts[1:], strict=False
            )
            if start < stop
        }
        found = self._parts.collect(partial(_find, self._odds, by_part), self._needs)
        rows, numbers = np.empty(len(points), np.int64), np.empty(len(points))
        rows[order], numbers[order] = map(np.concatenate, zip(*found, strict=True))
        return rows, numbers

    def draw(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.at(random.random(count) * self.total)


def _total(odds: Odds, part: Part) -> tuple[int, float]:
    return part.first, float(odds(part)[0].sum())


def _find(
    odds: Odds, by_part: dict[int, np.ndarray], part: Part
) -> tuple[np.ndarray, np.ndarray] | None:
    if part.first not in by_part:
        return None
    chances, numbers = odds(part)
    running = chances.cumsum(dtype=np.float64)
    rows = running.searchsorted(by_part[part.first], "right")
    np.minimum(rows, running.searchsorted(running[-1]), out=rows)
    return rows + part.first, numbers[rows]
