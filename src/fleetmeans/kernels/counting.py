"""How many rows have each label."""

import numpy as np

from .arrays import I32_1D, I64_2D
from .jit import kernel

N_COUNTERS = 4  # Neighbours often share a label, and would wait for one counter.


@kernel
def count_labels(labels: I32_1D, counts: I64_2D) -> None:
    """Add to `counts`, which is (clusters, N_COUNTERS)."""
    for row in range(np.uint64(len(labels))):
        counts[np.uint32(labels[row]), row % np.uint64(N_COUNTERS)] += 1
