"""What the bounds of each group of centres lose in a pass, by their age."""

import numpy as np

from ...kernels.dense.ages import AGE_ROUNDING, AGES, follow_trail
from ...kernels.dense.encoding import FAR
from .encoded import Matrix


def trail_bytes(centers: np.ndarray) -> int:
    return 4 * AGES * centers.size


class Trail:
    """Where centres, which change in place, were in the last few passes."""

    def __init__(self, matrix: Matrix, centers: np.ndarray) -> None:
        self._matrix, self._centers, self._n_passes = matrix, centers, 0
        self._past = np.zeros((len(centers), AGES, matrix.width), np.float32)
        self._lost: np.ndarray | None = None  # by a bound of each age, in all
        self._distances()

    def losses(self, order: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """For the groups that begin at `firsts` in the `order`. One may be negative."""
        lost = np.maximum.reduceat(np.fmin(self._distances(), 4 * FAR)[order], firsts)
        losses = lost.copy()
        if self._lost is not None:
            losses[:, 1:] -= self._lost[:, :-1]
        self._lost = lost
        return losses + np.abs(losses) * AGE_ROUNDING

    def _distances(self) -> np.ndarray:
        matrix, distances = self._matrix, np.empty((len(self._centers), AGES))
        newest, self._n_passes = self._n_passes % AGES, self._n_passes + 1

        def task(worker: int, start: int, stop: int) -> None:
            frame, values = matrix.encoding.frame, matrix.vectors[worker]
            follow_trail(frame, self._centers, self._past, newest, distances, values, start, stop)

        matrix.workers.run(task, len(distances), 40 + matrix.width)
        return distances
