"""Sums over the rows that have each label."""

import numpy as np

from .arrays import F64_1D, F64_2D, I32_1D, I64_1D, I64_2D
from .jit import kernel

N_COUNTERS = 4  # Neighbours often share a label, and would wait for one counter.


@kernel
def count_labels(labels: I32_1D, counts: I64_2D) -> None:
    """Add to `counts`, which is (clusters, N_COUNTERS)."""
    for row in range(np.uint64(len(labels))):
        counts[np.uint32(labels[row]), row % np.uint64(N_COUNTERS)] += 1


@kernel
def tally_lesson(
    labels: I32_1D, squares: F64_1D, runners_up: F64_1D, rows: I64_1D, weights: F64_1D,
    tallies: F64_2D, members: I64_1D,
) -> None:  # fmt: skip
    """Add to each cluster's weight, inertia and cost of removal, and note one of its rows."""
    for at in range(len(labels)):
        if labels[at] >= 0:
            cluster, weight = np.uint32(labels[at]), weights[at]
            tallies[0, cluster] += weight
            tallies[1, cluster] += weight * squares[at]
            tallies[2, cluster] += weight * min(max(runners_up[at] - squares[at], 0.0), 1e205)
            members[cluster] = rows[at]
