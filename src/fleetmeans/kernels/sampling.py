"""Drawing rows, with no array as long as the rows: by weight times square, or in shuffled order."""

import numpy as np

from .arithmetic import dot, total_of
from .arrays import BLOCK, F64_1D, I64_1D
from .jit import kernel
from .vectors import I64, Memory, Value, Variable, constant, emitted, loop, select

SHUFFLE_LANES = 32


@kernel
def sum_blocks(squares: F64_1D, weights: F64_1D, totals: F64_1D, start: int, stop: int) -> None:
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        if len(weights):
            totals[first // BLOCK] = dot(squares[first:], weights[first:], size)
        else:
            totals[first // BLOCK] = total_of(squares[first:], size)


@kernel
def draw_rows(
    squares: F64_1D, weights: F64_1D, totals: F64_1D, uniforms: F64_1D, rows: I64_1D
) -> bool:
    """Write a row for each number in [0, 1), and turn the blocks' `totals` into running sums.

    Returns False if no row has any chance.
    """
    for block in range(1, len(totals)):
        totals[block] += totals[block - 1]
    if not totals[-1] > 0:
        return False
    for draw in range(len(uniforms)):
        target, low, high = uniforms[draw] * totals[-1], 0, len(totals) - 1
        while low < high:
            middle = (low + high) // 2
            passed = totals[middle] <= target and totals[middle] < totals[-1]
            low, high = (middle + 1, high) if passed else (low, middle)
        left = target - (totals[low - 1] if low else 0.0)
        for row in range(np.uint64(low * BLOCK), np.uint64(min((low + 1) * BLOCK, len(squares)))):
            chance = squares[row] * weights[row] if len(weights) else squares[row]
            if chance > 0:
                rows[draw] = row
                left -= chance
                if left < 0:
                    break
    return True


@emitted("boolean")
def _walk(places: Memory, least: Value, count: Value, bits: Value, keys: Memory) -> Value:
    """Permute those of the first items that reach `least`. Return whether any reaches `count`."""
    old, mask = places.load(0, SHUFFLE_LANES), (constant(I64, 1) << bits) - 1
    items = Variable(old)
    for key in (keys[at] for at in loop(0, keys.shape[0])):
        mixed = (items.value * (key | 1) + (key >> 20)) & mask
        items.value = mixed ^ (mixed >> ((bits + 1) >> 1))
    places[0] = new = select(old < least, old, items.value)
    return (~(new < count)).bits() > 0


@kernel
def shuffle_places(places: I64_1D, count: int, keys: I64_1D) -> None:
    """Replace each place below `count` by its item in the permutation that the `keys` choose.

    Each round is one to one on numbers of as many bits as `count` has. A number that lands beyond
    `count` goes round again (cycle walking: Black and Rogaway, CT-RSA 2002). `places` are in whole
    SHUFFLE_LANES.
    """
    bits = 2
    while 1 << bits < count:
        bits += 1
    for first in range(0, len(places), SHUFFLE_LANES):
        least = 0
        while _walk(places[first:], least, count, bits, keys):
            least = count
