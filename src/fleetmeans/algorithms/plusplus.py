"""Greedy k-means++ (Arthur and Vassilvitskii, SODA 2007), with trials drawn many steps ahead.

Each step draws a few trial rows in proportion to D(x)^2, the squared distance to the nearest seed,
and keeps the one that lowers inertia most. Here the trials of many steps come from one pool, so
that rows meet them in one pass. A pooled row is accepted with probability D(x)^2 now over D(x)^2
when it was drawn. That is rejection sampling, so each step's trials have the paper's distribution.
"""

import math

import numpy as np

from ..data.interface import Rows
from .progress import SILENT, Progress
from .random_rows import fill_up


def _pool_size(n_seeds: int, n_missing: int, n_trials: int, most: int) -> int:
    """Trials for an eighth as many steps as there are seeds: few of those go stale."""
    steps = min(n_seeds // 8 + 1, n_missing)
    if steps == 1:
        return n_trials
    return max(min(-(-steps * n_trials // 32) * 32, most), n_trials)


def plusplus_rows(
    rows: Rows,
    count: int,
    random: np.random.Generator,
    progress: Progress = SILENT,
    n_trials: int | None = None,
) -> np.ndarray:
    distances = rows.seed_distances(n_trials or 2 + int(math.log(count)), n_trials is not None)
    n_trials, first = distances.n_trials, distances.draw(random.random(distances.n_first_trials))
    if first is None:
        return fill_up(rows, np.empty(0, np.int64), count, random)
    seeds = [distances.start(first)]
    while len(seeds) < count:
        progress.seeded(len(seeds), count)
        size = _pool_size(len(seeds), count - len(seeds), n_trials, distances.largest_pool)
        uniforms, chances = random.random((2, size))
        pool = distances.draw(uniforms)
        if pool is None:  # Every row lies on a seed.
            return fill_up(rows, np.array(seeds), count, random)
        thresholds = chances * distances.squares[pool]
        distances.offer(pool)
        trials = list(range(n_trials))
        while len(trials) == n_trials and len(seeds) < count:
            seeds.append(int(pool[distances.add_best(trials)]))
            used = trials[-1] + 1
            accepted = (distances.squares[pool[used:]] > thresholds[used:]).nonzero()[0]
            trials = (accepted[:n_trials] + used).tolist()
    return np.array(seeds)
