"""What every search for each row's nearest centre does, and what they share."""

from typing import NamedTuple, Protocol

import numpy as np

from ...kernels.arrays import ceil_div
from ...kernels.dense.counts import (
    MOVED,
    READ,
    SCORED,
    WILD,
    Moves,
)
from ...kernels.dense.encoding import FAR, UP
from ...kernels.dense.tile import LANES
from ..checks import check_values
from .encoded import Matrix

NO_MOVES = Moves(np.empty(0, np.int64), np.empty(0, np.int32))


class Report(NamedTuple):
    n_scored: int
    n_read: int
    moves: slice  # where in `Moves` the rows that moved are listed


class Search(Protocol):
    """Finds labels for an array of centres that its caller changes in place."""

    algorithm: str
    labels: np.ndarray  # padded to whole vectors
    row_cost: float  # about the nanoseconds that a row takes when no bound helps

    def follow(self, shifts: np.ndarray) -> None:
        """Take in that the centres have moved by these distances. Once between two passes."""

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        """Update the labels of a range of rows."""


class BatchSearch(Search, Protocol):
    """A search with no bounds, whose matrix may be given other rows between passes."""

    def forget(self) -> None: ...

    def runners_up(self, squares: np.ndarray) -> np.ndarray:
        """Lower bounds on the squared distances to the next centre, given those to the nearest."""


def drifts_of(shifts: np.ndarray, unit: float) -> np.ndarray:
    """Shifts in the frame's units, rounded up. The longest outruns every lower bound."""
    return np.minimum(shifts * (unit * float(UP)), 4 * FAR).astype(np.float32)


def in_whole_vectors(n_rows: int) -> int:
    return ceil_div(n_rows, LANES) * LANES


def report_of(counts: np.ndarray, start: int) -> Report:
    tallies = counts.tolist()
    return Report(tallies[SCORED], tallies[READ], slice(start, start + tallies[MOVED]))


def check_if_wild(matrix: Matrix, counts: np.ndarray, start: int, stop: int) -> None:
    """Rows that were not checked beforehand show a bad value by being wild."""
    if counts[WILD] and not matrix.checked:
        rows = range(start, stop) if matrix.order is None else matrix.order[start:stop]
        check_values(matrix.values, rows=rows)
