"""Greedy k-means++ in a few passes over many rows, with the same result wherever they lie.

A pass draws a large reserve of rows in proportion to D(x)^2. Trials are taken from it by rejection,
as from the pools of `plusplus`, so they have the distribution that the paper asks for over all
rows. Only which trial is best is judged on the reserve, in which a row stands for 1 / D(x)^2 rows.
When the reserve is used up, another pass draws the next.
"""

import numpy as np

from ..data.factory import held_rows
from ..data.interface import SeedDistances
from ..data.parts.parts import Parts
from ..data.parts.reach import Reach
from .plusplus import further_seeds, plusplus_rows, usual_trials
from .progress import Progress
from .random_rows import fill_up

# With no more values than this, or no more rows than two reserves, all rows judge the trials.
_FEW_VALUES = 1 << 22
_VALUES_IN_RESERVE, _FIRST_RESERVE = 1 << 23, 1024


def _reserve_size(parts: Parts, count: int) -> int:
    fitting = _VALUES_IN_RESERVE * len(parts) // max(parts.extent.n_stored, 1)
    wanted = min(max(64 * count, min(512 * count, 32_768)), fitting)
    return max(wanted, min(32 * count, 4 * fitting), 8 * count, 2048)


def needs_reserve(parts: Parts, count: int) -> bool:
    is_large = max(parts.extent.n_stored, 8 * len(parts)) > _FEW_VALUES
    return is_large and len(parts) > 2 * _reserve_size(parts, count)


class _Reserve:
    """Gives its draws in turn, each with probability D(x)^2 now over D(x)^2 when it was drawn."""

    def __init__(self, distances: SeedDistances, draws: np.ndarray, chances: np.ndarray) -> None:
        self._distances, self._draws = distances, draws
        self._thresholds, self._used = chances * distances.squares[draws], 0

    def draw(self, uniforms: np.ndarray) -> np.ndarray | None:
        size, span = len(uniforms), 4 * len(uniforms)
        while True:
            ahead = slice(self._used, self._used + span)
            draws = self._draws[ahead]
            accepted = (self._distances.squares[draws] > self._thresholds[ahead]).nonzero()[0]
            if len(accepted) >= size:
                self._used += accepted[size - 1] + 1
                return draws[accepted[:size]]
            if len(draws) < span:
                return None
            span *= 4


def reserve_rows(
    parts: Parts, metric: str, count: int, random: np.random.Generator, progress: Progress
) -> np.ndarray:
    # The origin is nearer to most documents than any other document is, so it is no seed.
    reach, seeds = Reach(parts, metric, directed=parts.is_sparse), np.empty(0, np.int64)
    while len(seeds) < count and (lottery := reach.lottery()).total:
        size = _reserve_size(parts, count) if len(seeds) else _FIRST_RESERVE
        drawn, squares = lottery.draw(size, random)
        distinct, firsts, draws, copies = np.unique(drawn, True, True, True)
        squares = squares[firsts]
        weights = np.maximum(copies * (squares.min() / squares), 1e-80)
        reserve = held_rows(parts.take(distinct).values, weights, metric, parts.workers)
        if len(seeds):
            distances = reserve.seed_distances(usual_trials(count), chosen=False)
            distances.resume(squares, len(seeds))
            draw = _Reserve(distances, draws, random.random(size)).draw
            found = list(further_seeds(distances, draw, len(seeds), count, random, progress))
        else:
            found = plusplus_rows(reserve, 1, random).tolist()
        if not found:  # What is left of the squares is too small for the trials to tell from 0.
            break
        seeds = np.concatenate([seeds, distinct[found]])
        if len(seeds) < count:
            reach.add(distinct[found])
    return fill_up(parts, metric, seeds, count, random)
