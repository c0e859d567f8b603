"""Mini-batch steps on dense rows: each centre is the mean of the rows that it has been given."""

from typing import NamedTuple

import numpy as np

from ..arithmetic import (
    add_scaled,
    add_scaled_fetching,
    divide,
    normalise,
    squared_distance,
    squared_distance_fetching,
)
from ..arrays import F64_1D, F64_2D, I32_1D, I64_1D
from ..jit import helper, hot_kernel
from ..projection import Ball, project
from .source import Source, fetch_row, read_row, rows_ahead


class Means(NamedTuple):
    offsets: F64_1D  # (width,) what is taken from each row before it is summed, or empty
    sums: F64_2D  # (centres, width)
    masses: F64_1D  # (centres,) A centre with no mass is replaced by the first row that it takes.
    centers: F64_2D  # (centres, width)
    stale: I32_1D  # (centres,) 1 where the centre is not yet the projected mean of its sum
    shifts: F64_1D  # (centres,) set to 1 where the centre changes


@helper
def _refresh(
    means: Means, ball: Ball, spherical: bool, scratch: np.ndarray, start: int, stop: int
) -> None:
    width, mean = means.sums.shape[1], scratch[0]
    for cluster in range(start, stop):
        mass = means.masses[cluster]
        if not means.stale[cluster]:
            continue
        means.stale[cluster] = 0
        divide(mean, means.sums[cluster] if mass else means.centers[cluster], mass or 1.0, width)
        add_scaled(mean, means.offsets, 1.0, len(means.offsets) if mass else 0)
        if ball.radius < np.inf and project(mean, width, ball, scratch[1]) and mass:
            divide(means.sums[cluster], mean, 1 / mass, width)
        if not spherical or normalise(mean, width) > 0:
            center = means.centers[cluster]
            for column in range(width):
                center[column] = mean[column]
            means.shifts[cluster] = 1


@helper
def _absorb(
    source: Source, weights: np.ndarray, means: Means, labels: np.ndarray, squares: np.ndarray,
    rows: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    width, ahead = source.width, rows_ahead(source)
    for position, row in enumerate(rows):
        coming, cluster = fetch_row(source, rows[min(position + ahead, len(rows) - 1)]), labels[row]
        read_row(source, row, values)
        squares[row] = squared_distance_fetching(values, means.centers[cluster], width, coming[0])
        if weights[row] == 0:
            continue
        if means.masses[cluster] == 0:
            for column in range(width):
                means.sums[cluster, column] = 0
        add_scaled(values, means.offsets, -1.0, len(means.offsets))
        add_scaled_fetching(means.sums[cluster], values, weights[row], width, coming[1])
        means.masses[cluster] += weights[row]
        means.stale[cluster] = 1


@hot_kernel
def learn_batches(
    source: Source,
    weights: F64_1D,
    batch_size: int,
    searches: bool,
    means: Means,
    ball: Ball,
    spherical: bool,
    labels: I32_1D,
    squares: F64_1D,
    runners_up: F64_1D,
    scratch: F64_2D,
    listed: I64_1D,
    first_cluster: int,
    stop_cluster: int,
) -> None:
    """Give the source's rows to a range of the clusters, a batch at a time.

    Writes each row's squared distance to its centre. If `searches`, also its label and the squared
    distance to the next centre. A row of no weight or a negative label changes nothing.
    `scratch` is (2, width), and `listed` is scratch of any length.
    """
    width, values = source.width, scratch[0]
    for first in range(0, source.n_rows, batch_size):
        last = min(first + batch_size, source.n_rows)
        for row in range(first, last if searches else first):
            if labels[row] < 0:
                continue
            read_row(source, row, values)
            least = next_least = np.inf
            for center in range(len(means.centers)):
                square = squared_distance(values, means.centers[center], width)
                labels[row] = center if square < least else labels[row]
                least, next_least = min(least, square), min(next_least, max(least, square))
            runners_up[row] = next_least
        for run in range(first, last, len(listed)):
            count = 0
            for row in range(run, min(run + len(listed), last)):
                listed[np.uint64(count)] = row
                count += (first_cluster <= labels[row]) & (labels[row] < stop_cluster)
            _absorb(source, weights, means, labels, squares, listed[:count], values)
        _refresh(means, ball, spherical, scratch, first_cluster, stop_cluster)
