"""Each row's distance to its nearest seed, on a GPU, as k-means++ adds them."""

import numpy as np
import torch

from ..seeds import SeedSquares, largest_pool_for
from ..workers import Workers
from .points import Points

_TABLE_SHARE = 1 / 16  # of the GPU's memory


class GpuSeedDistances(SeedSquares):
    """A pool is measured in one pass if its table fits, and else a step's trials at a time.

    Rows are drawn on the host, from a copy of the squares, so that the seeds are the CPU's.
    """

    def __init__(
        self, points: Points, weights: np.ndarray | None, n_trials: int, workers: Workers
    ) -> None:
        super().__init__(points.n_rows, np.empty(0) if weights is None else weights, workers)
        self.n_trials, self.n_first_trials = n_trials, 1
        self.largest_pool = largest_pool_for(points.width)
        self._points, self._gpu = points, points.gpu
        self._weights = None if weights is None else self._gpu.send(weights, torch.float64)
        self._table: torch.Tensor | None = None

    def start(self, trials: np.ndarray) -> int:
        self._squares = self._measured(trials[:1])[0]
        (self.squares,) = self._gpu.fetch(self._squares)
        return int(trials[0])

    def resume(self, squares: np.ndarray, n_seeds: int) -> None:
        self.squares, self._squares = squares.copy(), self._gpu.send(squares, torch.float64)

    def offer(self, pool: np.ndarray) -> None:
        self._pool, self._table = pool, None  # Frees the old before making the new.
        if 8 * len(pool) * self._points.n_rows <= _TABLE_SHARE * self._gpu.room():
            self._table = self._measured(pool)

    def add_best(self, trials: list[int]) -> int:
        if self._table is None:
            squares = self._measured(self._pool[trials])
        else:
            squares = self._table[self._gpu.send(np.array(trials), torch.int64)]
        gains = (self._squares - squares).clamp_(min=0)
        best = (gains if self._weights is None else gains.mul_(self._weights)).sum(1).argmax()
        self._squares = torch.minimum(self._squares, squares.index_select(0, best[None])[0])
        self.squares, place = self._gpu.fetch(self._squares, best)
        return trials[int(place)]

    def _measured(self, rows: np.ndarray) -> torch.Tensor:
        points, chosen = self._points, self._gpu.send(rows, torch.int64)
        seeds = points.values[chosen].double().contiguous()
        if points.norms is not None:
            seeds /= points.norms[chosen, None]
        return points.all_squares(seeds)
