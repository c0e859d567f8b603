"""Keeping a row's nearest few centres in order."""

import numpy as np

from .jit import inlined


@inlined
def rank_center(labels: np.ndarray, squares: np.ndarray, center: int, square: float) -> None:
    """Put a centre in its place among a row's nearest, if it has one. Ties go by index."""
    place = len(labels)
    while place and (
        square < squares[place - 1] or (square == squares[place - 1] and center < labels[place - 1])
    ):
        place -= 1
        if place + 1 < len(labels):
            labels[place + 1], squares[place + 1] = labels[place], squares[place]
    if place < len(labels):
        labels[place], squares[place] = center, square
