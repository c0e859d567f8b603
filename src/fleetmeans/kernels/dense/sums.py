"""Each cluster's sum of rows, kept up to date as rows move, and the means that follow from it."""

import numpy as np

from ..arithmetic import (
    add_scaled,
    add_scaled_fetching,
    normalise,
    squared_distance,
    squared_distance_fetching,
)
from ..arrays import F64_1D, F64_2D, I32_1D, I64_1D, U32_1D
from ..jit import hot_kernel, inlined
from ..vectors import Fetch, Fold, Memory, Value, emitted, prefetch, sweep
from .source import Source, fetch_row, read_row, rows_ahead

# A cluster's row of `totals` is its sum of rows, then these. COUNT is a whole number, so exact.
# CHURN is the weight that has left, counting more for a row the farther out it lies.
WEIGHT, COUNT, CHURN = range(3)
N_TALLIES = 3


@inlined
def _add_row(
    total: np.ndarray, values: np.ndarray, weight: float, width: int, fetch: Fetch
) -> None:
    add_scaled_fetching(total, values, weight, width, fetch)
    total[width + WEIGHT] += weight
    total[width + COUNT] += 1 if weight > 0 else -1


@inlined
def _list_moves(
    labels: np.ndarray, rows: np.ndarray, old_labels: np.ndarray, first_cluster: int,
    n_mine: np.uint64, is_whole: bool, first: int, listed: np.ndarray,
) -> int:  # fmt: skip
    """Of as many moves from `first` as `listed` has room for, those that touch these clusters."""
    count = 0
    for step in range(len(listed)):
        listed[np.uint64(count)], move = step, np.uint64(first + step)
        if is_whole:
            count += 1
            continue
        new = labels[np.uint64(rows[move]) if len(rows) else move]
        old = old_labels[move] if len(old_labels) else new
        count += int(min(np.uint64(new - first_cluster), np.uint64(old - first_cluster)) < n_mine)
    return count


@hot_kernel
def move_rows(
    source: Source,
    weights: F64_1D,
    labels: I32_1D,
    rows: I64_1D,
    old_labels: I32_1D,
    origin: F64_1D,
    offsets: F64_1D,
    typical_length: float,
    totals: F64_2D,
    values: F64_1D,
    listed: U32_1D,
    start: int,
    stop: int,
    first_cluster: int,
    stop_cluster: int,
) -> None:
    """Apply moves `start` to `stop` to a range of clusters, in order.

    With no `rows`, move i is of row i. With no `old_labels`, rows leave no cluster. Sums are
    of the rows less `offsets`, which is empty if they are all 0. `listed` is scratch of any length.
    """
    width, n_mine, ahead = source.width, np.uint64(stop_cluster - first_cluster), rows_ahead(source)
    is_whole = stop_cluster - first_cluster == len(totals)
    for first in range(start, stop, len(listed)):
        run = listed[: min(len(listed), stop - first)]
        count = _list_moves(labels, rows, old_labels, first_cluster, n_mine, is_whole, first, run)
        for position in range(count):
            move, later = run[np.uint64(position)], run[np.uint64(min(position + ahead, count - 1))]
            move, later = first + move, first + later
            row, later = (rows[move], rows[later]) if len(rows) else (move, later)
            prefetch(labels, later)
            new, old = labels[np.uint64(row)], old_labels[move] if len(old_labels) else -1
            coming, weight = fetch_row(source, later), weights[row] if len(weights) else 1.0
            if weight == 0:
                continue
            read_row(source, row, values)
            leaves = np.uint64(old - first_cluster) < n_mine
            if leaves:
                length = np.sqrt(squared_distance_fetching(values, origin, width, coming[0]))
                totals[old, width + CHURN] += weight * (1 + length / typical_length)
            add_scaled(values, offsets, -1.0, len(offsets))
            if np.uint64(new - first_cluster) < n_mine:
                whole = Fetch(coming[0].address, 2 * coming[0].step)
                _add_row(totals[np.uint32(new)], values, weight, width, whole)
            if leaves:
                _add_row(totals[np.uint32(old)], values, -weight, width, coming[1])


@emitted("float64", "float64")
def _write_mean(
    total: Memory, weight: Value, offsets: Memory, origin: Memory, old: Memory, mean: Memory
) -> tuple[Value, Value]:
    """Return the mean's squared distances from the origin and from the old centre."""
    from_origin, from_old = Fold(), Fold()
    for column, lanes in sweep(origin.shape[0]):
        value = total.load(column, lanes) / weight + offsets.load(column, lanes)
        mean[column] = value
        for fold, point in ((from_origin, origin), (from_old, old)):
            difference = value - point.load(column, lanes)
            fold.add(difference * difference)
    return from_origin.result(), from_old.result()


@hot_kernel
def update_centers(
    totals: F64_2D,
    offsets: F64_1D,
    origin: F64_1D,
    spherical: bool,
    centers: F64_2D,
    shifts: F64_1D,
    explained: F64_1D,
    mean: F64_1D,
    start: int,
    stop: int,
) -> None:
    """Move centres to their means and write how far they went. One with no mean stays.

    `explained` is by how much a cluster's inertia about its old centre is below that about the
    origin, which is W (|mean - origin|^2 - |mean - old centre|^2).
    """
    width = centers.shape[1]
    for cluster in range(start, stop):
        total, center = totals[cluster], centers[cluster]
        shifts[cluster] = explained[cluster] = 0
        if total[width + COUNT] == 0:
            continue
        from_origin, from_old = _write_mean(
            total, total[width + WEIGHT], offsets, origin, center, mean
        )
        explained[cluster] = total[width + WEIGHT] * (from_origin - from_old)
        if spherical:
            if normalise(mean, width) == 0:
                continue
            from_old = squared_distance(mean, center, width)
        shifts[cluster] = np.sqrt(from_old)
        for column in range(width):
            center[column] = mean[column]
