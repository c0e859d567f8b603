"""A mini-batch fit's rows, drawn ahead so that parts can be asked for many batches at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data.interface import Learner, Lesson
from ..data.parts.parts import Parts

# That many more row numbers, and their weights. How the draws are cut up must not change them.
Draw = Callable[[int], tuple[np.ndarray, np.ndarray]]


class Feed:
    def __init__(self, parts: Parts, draw: Draw, most: int, expected: int) -> None:
        """At `most` so many rows are drawn. Windows start at the number `expected`, and grow."""
        self._parts, self._draw, self._left, self._window = parts, draw, most, expected
        self._rows, self._weights = np.empty(0, np.int64), np.empty(0)
        self._values: Any = None
        self._places = self._rows  # of the drawn rows in `_values`

    def teach(
        self, learner: Learner, gains: np.ndarray, batch_size: int
    ) -> tuple[Lesson, np.ndarray, np.ndarray]:
        """A batch for each gain, which multiplies its weights. Also returns rows and weights."""
        size = len(gains) * batch_size
        if len(self._rows) < size:
            self._refill(size)
        rows, weights = self._rows[:size], self._weights[:size] * gains.repeat(batch_size)
        lesson = learner.learn(self._values, self._places[:size].reshape(-1, batch_size), weights)
        self._rows, self._weights = self._rows[size:], self._weights[size:]
        self._places = self._places[size:]
        return lesson, rows, weights

    def _refill(self, size: int) -> None:
        parts, self._values = self._parts, None  # Frees the old window before fetching the new.
        largest = parts.rows_at_once if parts.whole is None else max(len(parts) // 4, 1 << 16)
        count = max(min(self._window, largest, self._left), size - len(self._rows))
        rows, weights = self._draw(count)
        self._rows = np.concatenate([self._rows, rows])
        self._weights = np.concatenate([self._weights, weights])
        self._left, self._window = self._left - count, 4 * count
        if parts.whole is not None:
            self._values, self._places = parts.whole.values, self._rows
        else:
            distinct, self._places = np.unique(self._rows, return_inverse=True)
            self._values = parts.take(distinct).values
