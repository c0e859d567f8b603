"""The seedings of sofia-kmeans that pick each seed from a fresh sample of the rows.

Their cost does not grow with the number of rows. D(x) is the distance to the nearest seed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data.checks import check_values, is_sparse
from ..data.factory import finder_for
from .progress import SILENT, Progress

# From the sample's D(x)^2 to a place in the sample.
Pick = Callable[[np.ndarray, np.random.Generator], int]


def pick_by_square(squares: np.ndarray, random: np.random.Generator) -> int:
    """In proportion to D(x)^2, as k-means++ does."""
    running = squares.cumsum()
    return int(running.searchsorted((1 - random.random()) * running[-1]))


def pick_farthest(squares: np.ndarray, _: np.random.Generator) -> int:
    return int(squares.argmax())


def sampled_rows(
    values: Any,
    count: int,
    sample_size: int,
    pick: Pick,
    random: np.random.Generator,
    n_threads: int | None = None,
    progress: Progress = SILENT,
) -> np.ndarray:
    n_rows = values.shape[0]
    seeds = random.integers(n_rows, size=1)
    check_values(values, rows=seeds)
    while len(seeds) < count:
        progress.seeded(len(seeds), count)
        sample = random.choice(n_rows, min(sample_size, n_rows), replace=False)
        check_values(values, rows=sample)
        finder = finder_for(values[seeds], "euclidean", is_sparse(values))
        squares = finder.nearest(values[sample], 1, n_threads)[1][:, 0]
        seeds = np.append(seeds, sample[pick(squares, random)])
    return seeds
