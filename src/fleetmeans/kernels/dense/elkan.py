"""Elkan's algorithm (ICML 2003): a lower bound for each row and centre, and no tiles.

The paper's u(x) is `upper_bounds` and l(x, c) is `lower_bounds`. Its test on distances between
centres is left out: that table is k by k, and the bounds for each centre rule out nearly as much.
"""

import numpy as np

from ..arithmetic import squared_distance
from ..arrays import F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes
from ..jit import kernel
from ..vectors import I64, Memory, Value, Variable, constant, emitted, loop, multiply_add
from .counts import MOVED, READ, SCORED, Moves, note_move
from .encoding import DOWN, FAR, UP
from .source import Source, read_row
from .tile import LANES


@emitted("int64")
def _select_centers(bounds: Memory, drifts: Memory, upper: Value, centers: Memory) -> Value:
    count = Variable(constant(I64, 0))
    for first in loop(0, bounds.shape[0], LANES):
        bound = multiply_add(bounds.load(first, LANES), DOWN, drifts.load(first, LANES) * -1)
        bounds[first] = bound
        append_lanes(~(bound > upper), first, centers, count)
    return count.value


@kernel
def search_elkan(
    source: Source,
    unit: float,
    centers: F64_2D,
    drifts: F32_1D,
    labels: I32_1D,
    upper_bounds: F32_1D,
    lower_bounds: F32_2D,
    moves: Moves,
    values: F64_1D,
    listed: U32_1D,
    counts: I64_1D,
    start: int,
    stop: int,
) -> None:
    """Update `labels` and both bounds.

    `drifts` and `lower_bounds` are padded to whole vectors, and `listed` is a vector longer.
    """
    measured, n_moves = 0, start
    for row in range(start, stop):
        best, bounds = labels[row], lower_bounds[row]
        upper = (upper_bounds[row] + drifts[best]) * UP
        least, own = -1.0, best
        for position in range(_select_centers(bounds, drifts, upper, listed)):
            center = np.int32(listed[position])
            if center == own or center >= len(centers):
                continue
            if least < 0:
                read_row(source, row, values)
                counts[READ] += 1
                least = squared_distance(values, centers[own], source.width)
                upper = np.float32(np.sqrt(least) * unit + 1e-15) * UP
                bounds[own] = np.float32(min(np.sqrt(least) * unit, FAR)) * DOWN
                measured += 1
            if bounds[center] > upper:  # d(x, c) >= l(x, c) > u(x) >= d(x, best)
                continue
            square = squared_distance(values, centers[center], source.width)
            bounds[center] = np.float32(min(np.sqrt(square) * unit, FAR)) * DOWN
            measured += 1
            if square < least or (square == least and center < best):
                best, least = center, square
                upper = np.float32(np.sqrt(least) * unit + 1e-15) * UP
        labels[row], upper_bounds[row] = best, upper
        n_moves = note_move(moves, n_moves, row, own, best)
    counts[SCORED] += measured
    counts[MOVED] += n_moves - start
