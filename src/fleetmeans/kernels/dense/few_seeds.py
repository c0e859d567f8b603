"""A step of k-means++ on so few rows that measuring every trial in full is the quickest way."""

from ..arrays import F64_1D, F64_2D, I64_1D
from ..jit import kernel
from ..vectors import F64, Memory, Value, Variable, constant, emitted, loop, minimum

TRIAL_ROWS = 32


@emitted("float64")
def _try_seed(
    columns: Memory, seed: Value, nearest: Memory, weights: Memory, squares: Memory
) -> Value:
    gain = Variable(constant(F64, 0, TRIAL_ROWS))
    for first in loop(0, columns.shape[1], TRIAL_ROWS):
        square = Variable(constant(F64, 0, TRIAL_ROWS))
        for column in loop(0, columns.shape[0]):
            difference = columns[column].load(first, TRIAL_ROWS) - columns[column][seed]
            square.value += difference * difference
        old = nearest.load(first, TRIAL_ROWS)
        squares[first] = new = minimum(square.value, old)
        gain.value += (old - new) * weights.load(first, TRIAL_ROWS)
    return gain.value.reduce(Value.__add__)


@kernel
def add_best_trial(
    columns: F64_2D, trials: I64_1D, nearest: F64_1D, weights: F64_1D, squares: F64_2D
) -> int:
    """Lower `nearest` by the first of the rows in `trials` that gains most, and return its place.

    `columns` is (width, rows), padded to whole TRIAL_ROWS with rows of no weight. `squares` is
    scratch for two trials.
    """
    best, most, side = 0, -1.0, 0
    for place in range(len(trials)):
        gain = _try_seed(columns, trials[place], nearest, weights, squares[1 - side])
        if not gain <= most:
            best, most, side = place, gain, 1 - side
    for row in range(len(nearest)):
        nearest[row] = squares[side, row]
    return best
