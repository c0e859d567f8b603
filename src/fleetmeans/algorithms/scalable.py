"""k-means|| (Bahmani et al., VLDB 2012): a few rounds of oversampling, reduced by k-means++.

The paper's oversampling factor l is 2k and its number of rounds r is 5, as in its experiments.
"""

import numpy as np

from ..data.interface import Rows
from .plusplus import plusplus_rows
from .progress import SILENT, Progress
from .random_rows import fill_up, random_rows

_OVERSAMPLING, _ROUNDS = 2, 5


def scalable_rows(
    rows: Rows, count: int, random: np.random.Generator, progress: Progress = SILENT
) -> np.ndarray:
    candidates = random_rows(rows, 1, random)
    owners, squares = rows.nearest(rows.take(candidates))
    rounds = 0
    while rounds < _ROUNDS or len(candidates) < count:
        costs = squares if rows.weights is None else squares * rows.weights
        if not costs.any():
            break
        drawn = np.flatnonzero(
            random.random(rows.n_rows) * costs.sum() < costs * (_OVERSAMPLING * count)
        )
        if len(drawn):
            labels, new_squares = rows.nearest(rows.take(drawn))
            closer = new_squares < squares
            owners[closer], squares[closer] = labels[closer] + len(candidates), new_squares[closer]
            candidates = np.concatenate([candidates, drawn])
        rounds += 1
    if len(candidates) <= count:
        return fill_up(rows, candidates, count, random)
    weights = np.bincount(owners, rows.weights, len(candidates)).astype(np.float64)
    return candidates[plusplus_rows(rows.subset(candidates, weights), count, random, progress)]
