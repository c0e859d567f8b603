"""Drawing rows in proportion to their weight times their squared distance to the nearest seed."""

import numpy as np

from ..kernels.arrays import BLOCK, ceil_div
from ..kernels.sampling import draw_rows, sum_blocks
from .workers import Workers


def largest_pool_for(width: int) -> int:
    """Of dense rows anywhere, so that all draw the same seeds. A screen keeps a bit for each."""
    return 256 if width >= 32 else 64


class SeedSquares:
    """What dense and sparse `SeedDistances` share. Empty `chances` are all 1."""

    def __init__(self, n_rows: int, chances: np.ndarray, workers: Workers) -> None:
        self.squares = np.ones(n_rows)
        self._chances, self._workers = chances, workers

    def draw(self, uniforms: np.ndarray) -> np.ndarray | None:
        totals = np.empty(ceil_div(len(self.squares), BLOCK))
        rows = np.empty(len(uniforms), np.int64)

        def task(_: int, start: int, stop: int) -> None:
            sum_blocks(self.squares, self._chances, totals, start, stop)

        self._workers.run(task, len(self.squares), 0.3, BLOCK)
        return rows if draw_rows(self.squares, self._chances, totals, uniforms, rows) else None
