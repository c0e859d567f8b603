"""Float64 measures of sparse rows: lengths, and distances to every centre of a table."""

import numpy as np

from ..arrays import F32_1D, F32_2D, F64_1D, F64_2D, I32_2D
from ..jit import kernel
from ..vectors import F64, Fold, Memory, Value, emitted, maximum, sweep
from .search import TIE, exact_squares, first_nearest
from .source import Row, SparseSource, read_sparse_row, start_of
from .table import Scratch, Table


@kernel
def measure_lengths(source: SparseSource, squares: F64_1D, row: Row, start: int, stop: int) -> bool:
    """Write squared lengths, NaN for bad rows. Return whether a row holds a term twice."""
    repeats = False
    for number in range(start, stop):
        count, squares[number], _ = read_sparse_row(source, number, row)
        repeats |= count != start_of(source, number + 1) - start_of(source, number)
    return repeats


@kernel
def add_to_columns(source: SparseSource, sums: F64_1D, row: Row, start: int, stop: int) -> float:
    """Add rows to `sums`, and return by how much that raises its squared length."""
    growth = 0.0
    for number in range(start, stop):
        count, square, _ = read_sparse_row(source, number, row)
        for at in range(np.uint64(count)):
            square += 2 * sums[row.terms[at]] * row.values[at]
            sums[row.terms[at]] += row.values[at]
        growth += square
    return growth


@kernel
def measure_squares(
    source: SparseSource, table: Table, squares: F64_2D, row: Row, start: int, stop: int
) -> None:
    """Write squared distances to all centres, from row 0 of `squares`."""
    for number in range(start, stop):
        count, square, _ = read_sparse_row(source, number, row)
        exact_squares(table, row, count, square, squares[number - start])


@kernel
def rank_sparse_rows(
    source: SparseSource,
    table: Table,
    labels: I32_2D,
    squares: F64_2D,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    """Write each row's nearest centres in order. The rows must have been checked."""
    n_centers, top = len(table.sum_squares), labels.shape[1]
    for number in range(start, stop):
        count, square, _ = read_sparse_row(source, number, scratch.row)
        exact_squares(table, scratch.row, count, square, scratch.scores)
        # The least of each of `top` runs of centres bounds the last place from above.
        limit, n_listed = 0.0, 0
        for run in range(top):
            least = np.inf
            for center in range(run * n_centers // top, (run + 1) * n_centers // top):
                least = min(least, scratch.scores[center])
            limit = max(limit, least)
        for center in range(n_centers):
            scratch.candidates[n_listed] = center
            n_listed += scratch.scores[center] <= limit + TIE * (square + table.squares[center])
        for place in range(top):
            label = first_nearest(table, square, scratch.scores, scratch.candidates, n_listed)
            labels[number, place], squares[number, place] = label, scratch.scores[label]
            scratch.scores[label] = np.inf


@kernel
def measure_pool(
    source: SparseSource,
    table: Table,
    unit: float,
    squares: F32_2D,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    """Write `squares` (centres, rows) times `unit`. Those that tie with zero are zero."""
    for number in range(start, stop):
        count, square, _ = read_sparse_row(source, number, scratch.row)
        exact_squares(table, scratch.row, count, square, scratch.scores)
        for center in range(len(table.sum_squares)):
            distance = scratch.scores[center]
            squares[center, number] = distance * unit if distance > 2 * TIE * square else 0


@emitted("float64")
def _gain(nearest: Memory, squares: Memory, weights: Memory) -> Value:
    total = Fold()
    for at, lanes in sweep(nearest.shape[0]):
        fall = nearest.load(at, lanes) - squares.load(at, lanes).to(F64)
        total.add(maximum(fall, 0) * weights.load(at, lanes))
    return total.result()


@kernel
def gain_of(nearest: F64_1D, squares: F32_1D, weights: F64_1D) -> float:
    """How far a seed at these squared distances would lower the weighted sum of `nearest`."""
    return _gain(nearest, squares, weights)
