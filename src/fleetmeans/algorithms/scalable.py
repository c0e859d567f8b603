"""k-means|| (Bahmani et al., VLDB 2012): a few rounds of oversampling, reduced by k-means++.

The paper's oversampling factor l is 2k and its number of rounds r is 5, as in its experiments.
"""

import numpy as np

from ..data.interface import Rows
from ..data.weights import total_inertia
from .plusplus import plusplus_rows
from .progress import SILENT, Progress
from .random_rows import fill_up, random_rows

_OVERSAMPLING, _ROUNDS = 2, 5
_ROWS_AT_ONCE = 1 << 15


def _draw(
    squares: np.ndarray, weights: np.ndarray | None, rate: float, random: np.random.Generator
) -> np.ndarray:
    """Each row on its own, with a chance of `rate` times its weighted square."""
    drawn = []
    for start in range(0, len(squares), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        chances = squares[part] * (1 if weights is None else weights[part]) * rate
        drawn.append(start + np.flatnonzero(random.random(len(chances)) < chances))
    return np.concatenate(drawn)


def _take_closer(
    owners: np.ndarray, squares: np.ndarray, labels: np.ndarray, new_squares: np.ndarray, first: int
) -> None:
    np.add(labels, first, out=owners, where=new_squares < squares)
    np.minimum(squares, new_squares, out=squares)


def scalable_rows(
    rows: Rows, count: int, random: np.random.Generator, progress: Progress = SILENT
) -> np.ndarray:
    candidates = random_rows(rows, 1, random)
    owners, squares = rows.nearest(rows.take(candidates))
    rounds = 0
    while rounds < _ROUNDS or len(candidates) < count:
        if not (total := total_inertia(squares, rows.weights)):
            break
        drawn = _draw(squares, rows.weights, _OVERSAMPLING * count / total, random)
        if len(drawn):
            _take_closer(owners, squares, *rows.nearest(rows.take(drawn)), len(candidates))
            candidates = np.concatenate([candidates, drawn])
        rounds += 1
    if len(candidates) <= count:
        return fill_up(rows, candidates, count, random)
    weights = np.bincount(owners, rows.weights, len(candidates)).astype(np.float64)
    return candidates[plusplus_rows(rows.subset(candidates, weights), count, random, progress)]
