"""The nearest centre to rows of one column, by bisection among the centres in order."""

import numpy as np

from ..arrays import F64_1D, F64_2D, I32_1D, I64_1D
from ..jit import kernel
from .counts import MOVED, READ, SCORED, WILD, Moves, note_move
from .source import Source, read_row

LINE_ROWS = 32


@kernel
def search_line(
    source: Source,
    points: F64_1D,
    owners: I32_1D,
    largest: float,
    labels: I32_1D,
    moves: Moves,
    values: F64_2D,
    places: I64_1D,
    counts: I64_1D,
    start: int,
    stop: int,
) -> None:
    """`points` are the distinct centres in order, and `owners` the first centre at each.

    `values` (LINE_ROWS, 1) and `places` are scratch. A value beyond `largest` is wild.
    """
    n_moves, n_points = start, len(points)
    for first in range(start, stop, LINE_ROWS):
        size = min(LINE_ROWS, stop - first)
        for row in range(size):
            read_row(source, first + row, values[row])
            places[row] = 0
        # Rows take each step together, so that no load waits for the one before it.
        length = n_points
        while length > 1:
            half = length // 2
            for row in range(size):
                places[row] += half * (points[np.uint64(places[row] + half)] <= values[row, 0])
            length -= half
        for row in range(size):
            value, below = values[row, 0], places[row]
            counts[WILD] += not abs(value) <= largest
            above = min(below + 1, n_points - 1)
            least = min((value - points[below]) ** 2, (value - points[above]) ** 2)
            nearest = below + ((value - points[below]) ** 2 > least)
            label = owners[nearest]
            # Squares grow away from the nearest, but may round to the same number.
            for step in (-1, 1):
                place = nearest + step
                while 0 <= place < n_points and (value - points[place]) ** 2 == least < np.inf:
                    label, place = min(label, owners[place]), place + step
            n_moves = note_move(moves, n_moves, first + row, labels[first + row], label)
            labels[first + row] = label
    counts[SCORED] += 2 * (stop - start)
    counts[READ] += stop - start
    counts[MOVED] += n_moves - start
