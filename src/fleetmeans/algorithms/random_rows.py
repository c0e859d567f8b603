"""Seeds that are distinct rows, drawn in proportion to their weights."""

import numpy as np

from ..data.interface import Rows


def random_rows(rows: Rows, count: int, random: np.random.Generator) -> np.ndarray:
    if rows.weights is None:
        return random.choice(rows.n_rows, count, replace=False)
    return fill_up(rows, np.empty(0, np.int64), count, random)


def fill_up(rows: Rows, chosen: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Add other rows to `chosen` until there are `count`. Rows of no weight are never added.

    If too few rows have a weight, some are repeated.
    """
    weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights.copy()
    weights[chosen] = 0
    others = np.flatnonzero(weights)
    # Each row waits an exponential time at a rate of its weight, and the first to come are taken.
    waits = np.log(random.standard_exponential(len(others))) - np.log(weights[others])
    wanted = count - len(chosen)
    if wanted < len(others):
        others = others[np.argpartition(waits, wanted)[:wanted]]
    return np.resize(np.concatenate([chosen, others]), count)
