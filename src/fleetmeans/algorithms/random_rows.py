"""Seeds that are distinct rows, drawn in proportion to their weights."""

import numpy as np

from ..data.parts.parts import Parts
from ..data.parts.reach import Reach
from ..data.weights import check_some_direction


def random_rows(parts: Parts, metric: str, count: int, random: np.random.Generator) -> np.ndarray:
    if not parts.extent.is_weighted and metric != "cosine":
        return random.choice(len(parts), count, replace=False)
    return fill_up(parts, metric, np.empty(0, np.int64), count, random)


def fill_up(
    parts: Parts, metric: str, chosen: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Add other rows to `chosen` until there are `count`. Rows of no weight are never added.

    If too few rows have a weight, some are repeated.
    """
    reach = Reach(parts, metric)
    while len(chosen) < count:
        reach.bar(chosen)
        lottery = reach.lottery()
        if not lottery.total:
            break
        drawn = lottery.draw(2 * (count - len(chosen)), random)[0]
        firsts = np.sort(np.unique(drawn, return_index=True)[1])
        chosen = np.concatenate([chosen, drawn[firsts]])[:count]
    check_some_direction(len(chosen))
    return np.resize(chosen, count)
