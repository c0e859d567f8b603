"""Greedy k-means++ (Arthur and Vassilvitskii, SODA 2007), with trials drawn many steps ahead.

Each step draws a few trial rows in proportion to D(x)^2, the squared distance to the nearest seed,
and keeps the one that lowers inertia most. Here the trials of many steps come from one pool, so
that rows meet them in one pass. A pooled row is accepted with probability D(x)^2 now over D(x)^2
when it was drawn. That is rejection sampling, so each step's trials have the paper's distribution.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..data.interface import HeldRows, SeedDistances
from ..data.parts.blocks import Batch
from ..data.parts.local import in_memory
from .progress import SILENT, Progress
from .random_rows import fill_up


def usual_trials(count: int) -> int:
    return 2 + int(math.log(count))


def _pool_size(n_seeds: int, n_missing: int, n_trials: int, most: int) -> int:
    """Trials for an eighth as many steps as there are seeds: few of those go stale."""
    steps = min(n_seeds // 8 + 1, n_missing)
    if steps == 1:
        return n_trials
    return max(min(-(-steps * n_trials // 32) * 32, most), n_trials)


def further_seeds(
    distances: SeedDistances,
    draw: Callable[[np.ndarray], np.ndarray | None],
    n_seeds: int,
    count: int,
    random: np.random.Generator,
    progress: Progress,
) -> Iterator[int]:
    """Seeds until there are `count`, or until `draw`, which is as `distances.draw`, gives None."""
    n_trials = distances.n_trials
    while n_seeds < count:
        progress.seeded(n_seeds, count)
        size = _pool_size(n_seeds, count - n_seeds, n_trials, distances.largest_pool)
        uniforms, chances = random.random((2, size))
        pool = draw(uniforms)
        if pool is None:
            return
        thresholds = chances * distances.squares[pool]
        distances.offer(pool)
        trials = list(range(n_trials))
        while len(trials) == n_trials and n_seeds < count:
            yield int(pool[distances.add_best(trials)])
            used, n_seeds = trials[-1] + 1, n_seeds + 1
            accepted = (distances.squares[pool[used:]] > thresholds[used:]).nonzero()[0]
            trials = (accepted[:n_trials] + used).tolist()


def plusplus_rows(
    rows: HeldRows,
    count: int,
    random: np.random.Generator,
    progress: Progress = SILENT,
    n_trials: int | None = None,
) -> np.ndarray:
    distances = rows.seed_distances(n_trials or usual_trials(count), n_trials is not None)
    first, seeds = distances.draw(random.random(distances.n_first_trials)), []
    if first is not None:
        seeds.append(distances.start(first))
        seeds += further_seeds(distances, distances.draw, 1, count, random, progress)
    if len(seeds) == count:
        return np.array(seeds)
    parts = in_memory(Batch(rows.values, rows.weights), rows.workers)  # Every row lies on a seed.
    metric = "cosine" if rows.spherical else "euclidean"
    return fill_up(parts, metric, np.array(seeds, np.int64), count, random)
