"""Each sparse row's distance to its nearest seed, as k-means++ adds them.

In text, a document that shares no word with the others is as far from the seeds as a whole topic
is, and would keep its centre to itself. So a trial gets no credit for its own row, the first seed
is also the best of several, and there are at least `_LEAST_TRIALS`. Empty rows are not drawn: the
origin is nearer to most documents than any other document is.
"""

from typing import TYPE_CHECKING

import numpy as np

from ...kernels.sparse.measures import gain_of, measure_pool
from ..seeds import SeedSquares
from .table import TermTable

if TYPE_CHECKING:
    from .rows import SparseRows

_LEAST_TRIALS = 8


class SparseSeedDistances(SeedSquares):
    largest_pool = 64  # A pass keeps a float32 for each row and trial.

    def __init__(self, rows: "SparseRows", n_trials: int, chosen: bool) -> None:
        super().__init__(rows.n_rows, rows.all_weights * (rows.squares > 0), rows.matrix.workers)
        self.n_trials = self.n_first_trials = n_trials if chosen else max(n_trials, _LEAST_TRIALS)
        self._rows = rows
        # Brings typical squares to 1, or lower if the largest would overflow float32.
        self._unit = 1 / max(rows.typical_length**2, float(rows.squares.max()) * 1e-36, 1e-300)
        self._measured = np.empty((0, rows.n_rows), np.float32)

    def start(self, trials: np.ndarray) -> int:
        self.offer(trials)
        measured, weights = self._measured[: len(trials)], self._rows.all_weights
        # The least mean square to the other rows.
        others = np.maximum(weights.sum() - weights[trials], 1e-300)
        best = int((np.einsum("ij,j->i", measured, weights) / others).argmin())
        self.squares[:] = measured[best]
        return int(trials[best])

    def resume(self, squares: np.ndarray, n_seeds: int) -> None:
        self.squares[:] = squares * self._unit

    def offer(self, pool: np.ndarray) -> None:
        matrix, self._pool = self._rows.matrix, pool
        table, scratches = TermTable.of(self._rows.take(pool)).arrays, matrix.scratches(len(pool))
        if len(self._measured) < len(pool):
            self._measured = np.empty((len(pool), matrix.n_rows), np.float32)

        def task(worker: int, start: int, stop: int) -> None:
            measure_pool(
                matrix.source, table, self._unit, self._measured, scratches[worker], start, stop
            )

        matrix.workers.run(task, matrix.n_rows, 2 * matrix.row_cost(len(pool)), 16)

    def add_best(self, trials: list[int]) -> int:
        weights = self._rows.all_weights

        def task(_: int, start: int, stop: int) -> list[float]:
            return [gain_of(self.squares, self._measured[t], weights) for t in trials[start:stop]]

        gains = np.concatenate(self._workers.run(task, len(trials), len(weights) / 4))
        own = (self.squares[self._pool[trials]]) * weights[self._pool[trials]]
        best = trials[int((gains - own * (1 - 1e-9)).argmax())]
        np.minimum(self.squares, self._measured[best], out=self.squares)
        return best
