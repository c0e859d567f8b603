"""Each dense row's distance to its nearest seed, as k-means++ adds them."""

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.counts import (
    N_COUNTS,
    SCORED,
    WASTED,
)
from ...kernels.dense.panels import PANEL
from ...kernels.dense.search import RUN
from ...kernels.dense.seeding import (
    Improvements,
    SeedScratch,
    accept_trial,
    measure_trial,
    screen_trials,
)
from ...kernels.dense.tile import LANES, LIST_PADDING
from ..seeds import SeedSquares, largest_pool_for
from ..workers import PerWorker
from .encoded import Matrix, take
from .panels import PackedCenters

_NO_MASKS = np.empty(0, np.uint32)
# Covers the float32 sum of a block's bounds on a gain.
_GAIN_ROUNDING = 1 + 2.0**-10


class DenseSeedDistances(SeedSquares):
    def __init__(self, matrix: Matrix, weights: np.ndarray, n_trials: int) -> None:
        super().__init__(matrix.n_rows, weights, matrix.workers)
        self.n_trials, self.n_first_trials = n_trials, 1
        self.largest_pool = largest_pool_for(matrix.width)
        self._matrix, self._weights = matrix, weights
        self._n_blocks = ceil_div(matrix.n_rows, BLOCK)
        matrix.store_encoded(4)  # Any wider floats, and seeding would pass the promised memory.
        places = 2  # The best trial so far, and the one being measured.
        self._found = Improvements(
            rows=np.empty((places, matrix.n_rows), np.uint16),
            squares=np.empty((places, matrix.n_rows)),
            counts=np.empty((places, self._n_blocks), np.int32),
            gains=np.empty((places, self._n_blocks)),
        )
        self._scratch = PerWorker(lambda: _new_scratch(matrix.width))
        self._masks = np.empty((0, 0), np.uint32)
        self._counts = np.zeros(N_COUNTS, np.int64)
        self._n_seeds, self._packed = 0, PackedCenters(np.empty((0, 0)))

    def start(self, trials: np.ndarray) -> int:
        self.squares[:] = np.finfo(np.float64).max
        self._measure(int(trials[0]), 0)
        self._accept(0)
        return int(trials[0])

    def resume(self, squares: np.ndarray, n_seeds: int) -> None:
        self.squares[:], self._n_seeds = squares, n_seeds

    def offer(self, pool: np.ndarray) -> None:
        self._pool = pool
        self._matrix.review(self._counts)
        self._counts[SCORED], self._counts[WASTED] = len(self.squares) * max(len(pool), PANEL), 0
        self._gain_bounds = self._screen(pool).tolist()

    def add_best(self, trials: list[int]) -> int:
        best, best_gain, place = -1, -1.0, 0
        for trial in sorted(trials, key=self._gain_bounds.__getitem__, reverse=True):
            # Seeds added since the screen can only have lowered a gain, so its bound still holds.
            if self._gain_bounds[trial] < best_gain:
                break
            masks, bit = self._masks[trial // PANEL], 1 << trial % PANEL
            self._counts[WASTED] += self._measure(int(self._pool[trial]), 1 - place, masks, bit)
            gain = float(self._found.gains[1 - place].sum())
            if (gain, -trial) > (best_gain, -best):
                best, best_gain, place = trial, gain, 1 - place
        self._accept(place)
        return best

    def _screen(self, pool: np.ndarray) -> np.ndarray:
        """Mark the rows that each of the pool may bring closer. Return bounds on their gains."""
        matrix, n_panels = self._matrix, ceil_div(len(pool), PANEL)
        encoding, trials = matrix.encoding, take(matrix.source, pool)
        if len(self._packed.centers) == len(pool):
            self._packed.centers[:] = trials
            self._packed.refresh(encoding.frame, np.ones(len(pool)), matrix.workers)
        else:
            self._packed = PackedCenters(trials)
        panels = self._packed.panels(encoding.frame, matrix.workers)
        if len(self._masks) < n_panels:
            self._masks = np.empty((0, 0), np.uint32)  # Frees the old before making the new.
            self._masks = np.zeros((n_panels, matrix.n_rows + LANES), np.uint32)
        gains = np.zeros((self._n_blocks, n_panels, PANEL), np.float32)
        heaviest = float(self._weights.max()) if len(self._weights) else 1.0

        def task(worker: int, start: int, stop: int) -> None:
            screen_trials(
                matrix.source, encoding.frame, encoding.sketch(worker), panels, self.squares,
                self._weights, 1 / heaviest, self._masks, gains, self._scratch[worker], start, stop,
            )  # fmt: skip

        matrix.workers.run(task, matrix.n_rows, n_panels * matrix.row_cost, BLOCK)
        bounds = gains.sum(axis=0, dtype=np.float64).ravel() + 1e-37 * matrix.n_rows
        return bounds * (_GAIN_ROUNDING * heaviest / matrix.unit / matrix.unit)

    def _measure(self, row: int, place: int, masks: np.ndarray = _NO_MASKS, bit: int = 0) -> int:
        matrix = self._matrix

        def task(worker: int, start: int, stop: int) -> int:
            return measure_trial(
                matrix.source, row, masks, bit, self.squares, self._weights,
                self._found, place, self._scratch[worker], start, stop,
            )  # fmt: skip

        share = min(4 / self._n_seeds, 1) if bit else 1
        return sum(matrix.workers.run(task, matrix.n_rows, 0.1 + share * matrix.row_cost, BLOCK))

    def _accept(self, place: int) -> None:
        def task(_: int, start: int, stop: int) -> None:
            accept_trial(self._found, place, self.squares, start, stop)

        self._n_seeds += 1
        self._matrix.workers.run(task, len(self.squares), 3 / self._n_seeds, BLOCK)


def _new_scratch(width: int) -> SeedScratch:
    return SeedScratch(
        values=aligned((width,), np.float64),
        seed=aligned((width,), np.float64),
        counting=np.arange(BLOCK + LIST_PADDING, dtype=np.uint32),
        rows=np.empty(BLOCK + LANES, np.uint32),
        lower=aligned((RUN, PANEL), np.float32),
        least=np.empty(RUN, np.float32),
        limits=np.empty(BLOCK, np.float32),
        weights=np.empty(BLOCK, np.float32),
    )
