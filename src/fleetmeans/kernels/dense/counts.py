"""What a search reports besides labels: counts of its work, and the rows that it moved."""

from typing import NamedTuple

import numpy as np

from ..arrays import I32_1D, I64_1D
from ..jit import inlined

# Scores; float64 distances that a sharper filter would have saved; wild rows staged; rows moved;
# rows whose values were read.
SCORED, WASTED, WILD, MOVED, READ = range(5)
N_COUNTS = 5


class Moves(NamedTuple):
    """A search of the rows from `start` lists their moves from `start`. Empty if not wanted."""

    rows: I64_1D
    old_labels: I32_1D


@inlined
def note_move(moves: Moves, at: int, row: int, old_label: int, label: int) -> int:
    """Return where the next move goes."""
    if len(moves.rows) == 0:
        return at
    moves.rows[np.uint64(at)], moves.old_labels[np.uint64(at)] = row, old_label
    return at + (old_label != label)


@inlined
def is_wasteful(counts: np.ndarray) -> bool:
    """Whether float tiles would beat 8-bit ones. On Zen 5 they add a 25th of a distance a score."""
    return bool((counts[WASTED] - 1024) * 25 > counts[SCORED])
