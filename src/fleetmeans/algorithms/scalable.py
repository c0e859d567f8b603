"""k-means|| (Bahmani et al., VLDB 2012): a few rounds of oversampling, reduced by k-means++.

The paper's oversampling factor l is 2k and its number of rounds r is 5, as in its experiments. A
round here is l draws, where the paper gives each row its own chance of being drawn.
"""

import numpy as np

from ..data.factory import held_rows
from ..data.parts.parts import Parts
from ..data.parts.reach import Reach
from .plusplus import plusplus_rows
from .progress import Progress
from .random_rows import fill_up, random_rows

_OVERSAMPLING, _ROUNDS = 2, 5


def scalable_rows(
    parts: Parts, metric: str, count: int, random: np.random.Generator, progress: Progress
) -> np.ndarray:
    reach, candidates, rounds = Reach(parts, metric), random_rows(parts, metric, 1, random), 0
    reach.add(candidates)
    while (rounds < _ROUNDS or len(candidates) < count) and (lottery := reach.lottery()).total:
        drawn = np.unique(lottery.draw(_OVERSAMPLING * count, random)[0])
        reach.add(drawn)
        candidates, rounds = np.concatenate([candidates, drawn]), rounds + 1
    if len(candidates) <= count:
        return fill_up(parts, metric, candidates, count, random)
    rows = held_rows(parts[candidates], reach.weights(), metric, parts.workers)
    return candidates[plusplus_rows(rows, count, random, progress)]
