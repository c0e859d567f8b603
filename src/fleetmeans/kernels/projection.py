"""The nearest point with an L1 norm of at most a radius, which is a soft threshold.

Both methods are from Sculley (WWW 2010): his LTL1P, which is the pivoting of Duchi et al. (ICML
2008), and his bisection. They seek a `level`, the largest magnitude less the papers' theta, and
measure values by their `depth` below the largest. Unlike theta, those keep their precision when
the radius is tiny.
"""

from typing import NamedTuple

import numpy as np

from .arrays import F64_1D
from .bits import append_values
from .jit import helper, kernel
from .vectors import F64, I64, Fold, Memory, Value, Variable, emitted, math, maximum, select, sweep


class Ball(NamedTuple):
    radius: float  # infinite for no projection
    epsilon: float  # 0 for the exact projection


@emitted("float64", "float64")
def _norms(values: Memory, count: Value) -> tuple[Value, Value]:
    total, largest = Fold(), Fold(maximum)
    for at, lanes in sweep(count):
        size = math("fabs", values.load(at, lanes))
        total.add(size)
        largest.add(size)
    return total.result(), largest.result()


@emitted("float64", "float64")
def _fill_to(depths: Memory, count: Value, level: Value) -> tuple[Value, Value]:
    """The L1 norm that a level leaves, and how many depths are at most that level."""
    total, reached = Fold(), Fold()
    for at, lanes in sweep(count):
        height = level - depths.load(at, lanes)
        total.add(maximum(height, 0))
        reached.add((~(height < 0)).to(F64, signed=False))
    return total.result(), reached.result()


@emitted()
def _write_depths(depths: Memory, values: Memory, count: Value, largest: Value) -> None:
    for at, lanes in sweep(count):
        depths[at] = largest - math("fabs", values.load(at, lanes))


@emitted("int64")
def _keep_between(depths: Memory, count: Value, low: Value, high: Value) -> Value:
    n_kept = Variable(count & 0)
    for at, lanes in sweep(count):
        depth = depths.load(at, lanes)
        between = (depth > low) & (depth < high)
        if lanes:
            append_values(between, depth, depths, n_kept)
        else:
            depths[n_kept.value] = depth
            n_kept.value += between.to(I64, signed=False)
    return n_kept.value


@emitted()
def _cut(values: Memory, count: Value, largest: Value, level: Value) -> None:
    for at, lanes in sweep(count):
        value = values.load(at, lanes)
        height = level - (largest - math("fabs", value))
        kept = (height > 0) & ~value.equals(0)
        values[at] = select(kept, math("copysign", height, value), 0)


@helper
def _exact_level(depths: np.ndarray, count: int, radius: float) -> float:
    """Partition about pivots, keeping the side that is still undecided. Overwrites `depths`."""
    floor = norm = n_kept = 0.0  # The level is above `floor`, at which the norm is `norm`.
    state = count
    while count:
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        pivot = depths[state * count >> 31]
        filled, reached = _fill_to(depths, count, pivot)
        at_pivot = norm + n_kept * (pivot - floor) + filled
        low, high = -1.0, pivot
        if at_pivot < radius:
            floor, norm, n_kept, low, high = pivot, at_pivot, n_kept + reached, pivot, np.inf
        count = _keep_between(depths, count, low, high)
    return floor + (radius - norm) / n_kept


@helper
def _bisected_level(depths: np.ndarray, count: int, ball: Ball, high: float) -> float:
    low = 0.0
    while low < (low + high) / 2 < high:  # Ends when no float is left between them.
        level = (low + high) / 2
        norm = _fill_to(depths, count, level)[0]
        if norm < ball.radius:
            low = level
        elif norm > ball.radius * (1 + ball.epsilon):
            high = level
        else:
            return level
    return high


@helper
def project(values: np.ndarray, count: int, ball: Ball, depths: np.ndarray) -> bool:
    """Project `values[:count]` in place, and return whether they changed. `depths` is scratch."""
    norm, largest = _norms(values, count)
    widest = ball.radius * (1 + ball.epsilon)
    if not norm > widest:
        return False
    # The level is at most what it would be if every value were kept, or if only one were.
    high = min(largest - (norm - widest) / count * (1 - 1e-6) + 1e-9 * largest, widest, largest)
    _write_depths(depths, values, count, largest)
    n_depths = _keep_between(depths, count, -1.0, high)
    if ball.epsilon:
        level = _bisected_level(depths, n_depths, ball, high)
    else:
        level = _exact_level(depths, n_depths, ball.radius)
    _cut(values, count, largest, level)
    return True


@kernel
def project_vector(values: F64_1D, ball: Ball, depths: F64_1D) -> None:
    project(values, len(values), ball, depths)
