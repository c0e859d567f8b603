"""Distances from a matrix's rows to given centres."""

from functools import partial

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.counts import (
    N_COUNTS,
)
from ...kernels.dense.direct import TABLE_CENTERS, TABLE_ROWS, measure_all, measure_own
from ...kernels.dense.panels import PANEL
from ...kernels.dense.ranking import RANK_ROWS, RankScratch, rank_rows
from ...kernels.dense.tile import LIST_PADDING
from ..checks import LARGEST_VALUE, check_values
from ..workers import PerWorker
from .choice import single_search
from .encoded import NO_WEIGHTS, Matrix
from .panels import ALONE, PackedCenters
from .searches import NO_MOVES, check_if_wild


def own_inertia(
    matrix: Matrix,
    centers: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray = NO_WEIGHTS,
    squares: np.ndarray | None = None,
) -> float:
    """The weighted sum of squared distances to the labelled centres. Fills `squares` if given."""
    totals = np.empty(ceil_div(matrix.n_rows, BLOCK))
    written = np.empty(0) if squares is None else squares

    def task(worker: int, start: int, stop: int) -> None:
        values = matrix.vectors[worker]
        measure_own(matrix.source, centers, labels, weights, written, totals, values, start, stop)

    matrix.workers.run(task, matrix.n_rows, matrix.row_cost, BLOCK)
    return float(totals.sum())


def nearest_labels(matrix: Matrix, packed: PackedCenters) -> np.ndarray:
    search = single_search(matrix, packed)
    matrix.workers.run(partial(search.run, NO_MOVES), matrix.n_rows, search.row_cost, BLOCK)
    labels = search.labels[: matrix.n_rows]
    labels[matrix.zero_rows] = 0
    return labels


def rank_scratch(n_centers: int, width: int) -> RankScratch:
    n_panels = ceil_div(n_centers, PANEL)
    return RankScratch(
        values=aligned((width,), np.float64),
        rows=np.arange(RANK_ROWS + LIST_PADDING, dtype=np.uint32),
        lower=aligned((n_panels * RANK_ROWS, PANEL), np.float32),
        least=np.empty((n_panels, RANK_ROWS), np.float32),
        counts=np.zeros(N_COUNTS, np.int64),
    )


def nearest_centers(
    matrix: Matrix, packed: PackedCenters, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `top` nearest centres and squared distances, nearest first."""
    centers, squares = packed.centers, np.empty((matrix.n_rows, top))
    if top == 1:
        is_alone = len(centers) == 1  # As the first seed of k-means++ is.
        nearest = np.zeros(matrix.n_rows, np.int32) if is_alone else nearest_labels(matrix, packed)
        inertia = own_inertia(matrix, centers, nearest, squares=squares[:, 0])
        if is_alone and not inertia < LARGEST_VALUE:
            check_values(matrix.values, rows=matrix.order)
        return undirected(nearest[:, None], squares, matrix.zero_rows)
    labels = np.empty((matrix.n_rows, top), np.int32)
    n_panels = len(packed.panels(matrix.encoding.frame, matrix.workers).words)
    scratches = PerWorker(partial(rank_scratch, *centers.shape))

    def task(worker: int, start: int, stop: int) -> None:
        scratch = scratches[worker]
        while start < stop:
            encoding = matrix.encoding
            panels = packed.panels(encoding.frame, ALONE)
            scratch.counts[:] = 0
            reached = rank_rows(
                matrix.source, encoding.frame, encoding.sketch(worker), centers, panels,
                labels, squares, scratch, start, stop,
            )  # fmt: skip
            check_if_wild(matrix, scratch.counts, start, reached)
            matrix.review(scratch.counts)
            start = reached

    cost = (n_panels + 2 * top) * matrix.row_cost + top * (n_panels + top / 4)
    matrix.workers.run(task, matrix.n_rows, cost, RANK_ROWS)
    return undirected(labels, squares, matrix.zero_rows)


def undirected(
    labels: np.ndarray, squares: np.ndarray, zero_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of zeros are at distance 1 from every centre, so the first centres are their nearest."""
    if len(zero_rows):
        labels[zero_rows], squares[zero_rows] = np.arange(labels.shape[1]), 1
    return labels, squares


def table_panels(centers: np.ndarray) -> np.ndarray:
    """Centres laid out for `all_distances`."""
    n_panels, width = ceil_div(len(centers), TABLE_CENTERS), centers.shape[1]
    padded = np.zeros((n_panels * TABLE_CENTERS, width))
    padded[: len(centers)] = centers
    panels = aligned((n_panels, width, TABLE_CENTERS), np.float64)
    panels[:] = padded.reshape(n_panels, TABLE_CENTERS, width).transpose(0, 2, 1)
    return panels.reshape(n_panels, -1)


def all_distances(
    matrix: Matrix, panels: np.ndarray, n_centers: int, dtype: np.dtype
) -> np.ndarray:
    """The Euclidean distance from each row to each centre, computed in float64."""
    distances, padded = np.empty((matrix.n_rows, n_centers), dtype), len(panels) * TABLE_CENTERS
    # As many rows as keep their values and distances in the second-level cache.
    step = min(matrix.n_rows, 65_536 // (matrix.width + padded) + 1)
    step = ceil_div(step, TABLE_ROWS) * TABLE_ROWS

    def task(_: int, start: int, stop: int) -> None:
        part, values = aligned((step, padded), np.float64), np.zeros((step, matrix.width))
        for first in range(start, stop, step):
            last = min(first + step, stop)
            measure_all(matrix.source, panels, part, values, first, last)
            distances[first:last] = part[: last - first, :n_centers]

    matrix.workers.run(task, matrix.n_rows, padded * (1 + matrix.width / 40), TABLE_ROWS)
    return distances
