"""Choosing among each row's nearest centres when clusters have prices."""

import numpy as np

from .arrays import F64_1D, F64_2D, I32_1D, I32_2D
from .jit import kernel


@kernel
def choose_by_price(
    candidates: I32_2D,
    squares: F64_2D,
    prices: F64_1D,
    crowding: float,
    places: I32_1D,
    regrets: F64_1D,
    sizes: F64_1D,
    start: int,
    stop: int,
) -> None:
    """Move each row in turn to the candidate of least square + price + crowding * size.

    Updates `places`, which index a row's candidates, and `sizes`. A row's regret is how much more
    its next choice would cost.
    """
    for row in range(start, stop):
        sizes[candidates[row, places[row]]] -= 1
        best, least, next_least = 0, np.inf, np.inf
        for place in range(candidates.shape[1]):
            cluster = np.uint32(candidates[row, place])
            cost = squares[row, place] + prices[cluster] + crowding * sizes[cluster]
            if cluster == candidates[row, best] and place != best:  # It may be listed twice.
                continue
            best = place if cost < least else best
            least, next_least = min(least, cost), min(next_least, max(least, cost))
        places[row], regrets[row] = best, next_least - least
        sizes[candidates[row, best]] += 1
