"""Sums over dense rows that no clustering changes."""

from typing import NamedTuple

import numpy as np


class Summary(NamedTuple):
    """Offsets and squares are from the frame's origin, in the user's units."""

    offsets: np.ndarray
    squares: float
    weighted_squares: float
    n_rows: int
    weight: float
    zero_weight: float  # of rows that have no direction, which `weight` leaves out

    def joined(self, other: "Summary") -> "Summary":
        return Summary(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]

    def mean_variance(self) -> float:
        variance = self.squares / self.n_rows - float(np.square(self.offsets / self.n_rows).sum())
        return max(variance, 0.0) / len(self.offsets)
