"""The weighted median of each column in each cluster."""

import numpy as np

from ..weights import sizes_of
from ..workers import Workers

# This many values stay in the second-level cache while they are turned and selected from.
_VALUES_AT_ONCE = 1 << 17
_LEAST_COLUMNS = 4


def medians_of(columns: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Of each row of `columns`, which is reordered. An even split gives the midpoint."""
    if weights is None:
        middle = columns.shape[1] // 2
        columns.partition(middle, axis=1)  # NumPy vectorises this for one place, but not for two.
        high = columns[:, middle]
        low = high if columns.shape[1] % 2 else columns[:, :middle].max(axis=1)
    else:
        order = columns.argsort(axis=1)
        sums = weights[order].cumsum(axis=1)
        half, each = sums[:, -1:] / 2, np.arange(len(columns))
        slack = half * 2.0**-44  # Weights such as 0.1 split evenly only up to rounding.
        low = columns[each, order[each, (sums >= half - slack).argmax(axis=1)]]
        high = columns[each, order[each, (sums > half + slack).argmax(axis=1)]]
    return (low.astype(np.float64) + high) / 2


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
    for cluster in clusters:
        rows = members[cluster]
        step = max(_VALUES_AT_ONCE // len(rows), _LEAST_COLUMNS)
        jobs += [(cluster, rows, slice(at, at + step)) for at in range(0, values.shape[1], step)]

    def task(_: int, start: int, stop: int) -> None:
        for cluster, rows, span in jobs[start:stop]:
            # Float32 holds every narrower type, and is selected from faster than they are.
            dtype = np.promote_types(values.dtype, np.float32)
            columns = values[rows, span].T.astype(dtype, order="C")
            centers[cluster, span] = medians_of(columns, None if weights is None else weights[rows])

    n_values = values.shape[1] * sum(len(members[cluster]) for cluster in clusters)
    workers.run(task, len(jobs), 1 + 2 * n_values / max(len(jobs), 1))
