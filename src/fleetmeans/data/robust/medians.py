"""The weighted median of each column in each cluster."""

import numpy as np

from ...kernels.dense.source import source_of
from ...kernels.robust.brackets import Brackets, fill_brackets
from ..weights import sizes_of
from ..workers import Workers

# This many values stay in the second-level cache while they are turned and sorted.
_VALUES_AT_ONCE = 1 << 17
_LEAST_COLUMNS = 4
# From this many rows a bracket repays its sample. This many columns keep their brackets in cache.
_BRACKETED_ROWS, _BRACKETED_COLUMNS = 1000, 128


def _medians_of(columns: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Of each row of `columns`, which is reordered. An even split gives the midpoint."""
    if weights is None:
        columns.sort(axis=1)  # NumPy's selection is several times slower on many equal values.
        low, high = columns[:, (columns.shape[1] - 1) // 2], columns[:, columns.shape[1] // 2]
    else:
        order = columns.argsort(axis=1)
        sums = weights[order].cumsum(axis=1)
        half, each = sums[:, -1:] / 2, np.arange(len(columns))
        slack = half * 2.0**-44  # Weights such as 0.1 split evenly only up to rounding.
        low = columns[each, order[each, (sums >= half - slack).argmax(axis=1)]]
        high = columns[each, order[each, (sums > half + slack).argmax(axis=1)]]
    return (low.astype(np.float64) + high) / 2


def _turned(block: np.ndarray) -> np.ndarray:
    """A row for each column. Float32 holds every narrower type, and sorts faster than they do."""
    return block.T.astype(np.promote_types(block.dtype, np.float32), order="C")


def _bracketed_medians(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """After Floyd and Rivest (CACM 1975): only values near a sample's median are sorted.

    A column whose median falls outside its bracket is sorted whole, so the result is exact.
    """
    n_rows, width = len(rows), values.shape[1]
    sample = np.sort(_turned(values[rows[:: int(n_rows ** (1 / 3) / 1.5) | 1]]), axis=1)
    size = sample.shape[1]
    reach = int(1.5 * size**0.5)  # three standard deviations of the median's rank
    low, high = (sample[:, size // 2 + step].astype(np.float64) for step in (-reach, reach))
    room = (3 * reach * n_rows // size) | 1
    below, up_to_low, up_to_high, n_inside = np.zeros((4, width), np.int64)
    inside, each = np.full((width, room), np.inf), np.arange(width)
    found = Brackets(low, high, below, up_to_low, up_to_high, n_inside, inside)
    fill_brackets(source_of(values, order=rows), found, np.empty(width))
    inside[each, np.minimum(n_inside, room - 1)] = np.inf
    inside.sort(axis=1)
    ranks = np.array([[(n_rows - 1) // 2], [n_rows // 2]])
    places = ranks - up_to_low
    within = np.where(places < n_inside, inside[each, places.clip(0, room - 1)], high)
    medians = np.where(places < 0, low, within).sum(axis=0) / 2
    for column in np.flatnonzero(
        (ranks[0] < below) | (ranks[1] >= up_to_high) | (n_inside >= room)
    ):
        medians[column] = _medians_of(_turned(values[rows, column, None]), None)[0]
    return medians


def move_to_medians(
    values: np.ndarray,
    weights: np.ndarray | None,
    labels: np.ndarray,
    clusters: np.ndarray,
    centers: np.ndarray,
    workers: Workers,
) -> None:
    """Write the listed rows of `centers`. Each needs a row whose weight is above 0."""
    narrow = labels.astype(np.uint16) if len(centers) <= 1 << 16 else labels  # for a radix sort
    order = narrow.argsort(kind="stable")
    members = np.split(order, sizes_of(labels, len(centers)).cumsum()[:-1])
    jobs = []

    def is_bracketed(rows: np.ndarray) -> bool:
        return weights is None and len(rows) >= _BRACKETED_ROWS

    for cluster in clusters:
        rows = members[cluster]
        step = max(_VALUES_AT_ONCE // len(rows), _LEAST_COLUMNS)
        if is_bracketed(rows):
            step = _BRACKETED_COLUMNS
        jobs += [(cluster, rows, slice(at, at + step)) for at in range(0, values.shape[1], step)]

    def task(_: int, start: int, stop: int) -> None:
        for cluster, rows, span in jobs[start:stop]:
            if is_bracketed(rows):
                centers[cluster, span] = _bracketed_medians(values[:, span], rows)
            else:
                own_weights = None if weights is None else weights[rows]
                centers[cluster, span] = _medians_of(_turned(values[rows, span]), own_weights)

    n_values = values.shape[1] * sum(len(members[cluster]) for cluster in clusters)
    workers.run(task, len(jobs), 1 + 2 * n_values / max(len(jobs), 1))
