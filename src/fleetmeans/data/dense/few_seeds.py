"""Each of a few dense rows' distance to its nearest seed, from a float64 copy in column order."""

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.dense.few_seeds import TRIAL_ROWS, add_best_trial
from ..seeds import SeedSquares, largest_pool_for
from .encoded import Matrix, take


def are_few(matrix: Matrix, n_trials: int) -> bool:
    """Measured on Zen 5: past this, screening trials saves more than its calls cost.

    A larger copy comes from fresh pages, whose faults take longer than the seeding.
    """
    is_small = matrix.n_rows * matrix.width <= 50_000
    return is_small and n_trials * matrix.n_rows * (matrix.width + 4) <= 1_200_000


class FewSeedDistances(SeedSquares):
    def __init__(self, matrix: Matrix, weights: np.ndarray, n_trials: int) -> None:
        super().__init__(0, weights, matrix.workers)
        self.n_first_trials, self.largest_pool = 1, largest_pool_for(matrix.width)
        n_rows, padded = matrix.n_rows, ceil_div(matrix.n_rows, TRIAL_ROWS) * TRIAL_ROWS
        self.n_trials, self._columns = n_trials, aligned((matrix.width, padded), np.float64)
        self._columns[:, :n_rows] = take(matrix.source, np.arange(n_rows)).T
        self._columns[:, n_rows:] = 0
        state = aligned((4, padded), np.float64, np.zeros)
        self._state = state[0], state[1], state[2:]
        self.squares = state[0, :n_rows]
        self.squares[:], state[1, :n_rows] = 1, weights if len(weights) else 1

    def start(self, trials: np.ndarray) -> int:
        self.squares[:] = np.inf
        add_best_trial(self._columns, trials, *self._state)
        return int(trials[0])

    def resume(self, squares: np.ndarray, n_seeds: int) -> None:
        self.squares[:] = squares

    def offer(self, pool: np.ndarray) -> None:
        self._pool = pool

    def add_best(self, trials: list[int]) -> int:
        return trials[add_best_trial(self._columns, self._pool[trials], *self._state)]
