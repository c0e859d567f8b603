"""First centres that outliers do not capture.

k-means++ draws far rows on purpose, and a row that is far enough repays a centre of its own even
under plain distances. So remote rows are found first, without regard to k, and are never drawn.
"""

from typing import Any

import numpy as np

from ...data.parts.blocks import Batch
from ...data.queries import Query
from ...data.robust.pairs import distances_to, pairs_of
from ...data.workers import Workers
from ..progress import Progress
from ..starts import given_centers
from ..usable_sample import weights_of
from .settings import RobustSettings

# A row is remote beyond this many times the radius that holds all but `max_outliers` of the rows.
_REMOTE = 3
_N_MIDDLES, _N_TRIALS = 64, 16
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 2048, 32


def _spaced_draws(weights: np.ndarray, count: int, offset: float) -> np.ndarray:
    """Rows in proportion to weight, at even steps through the total."""
    sums = weights.cumsum()
    return sums.searchsorted((np.arange(count) + offset) / count * sums[-1] * (1 - 1e-15), "right")


def _reach(values: Any, centers: Any, metric: str, workers: Workers) -> np.ndarray:
    return np.sqrt(Query(centers, metric).nearest(values, workers)[1])


def remote_rows(rows: Batch, settings: RobustSettings, workers: Workers) -> np.ndarray:
    """A mask. Rows near centres that the user gave are not remote."""
    values, weights, metric = rows.values, weights_of(rows), settings.metric
    few = values[_spaced_draws(weights, _N_MIDDLES, 0.5)]
    middle = few[[distances_to(few, few, metric, workers).sum(axis=0).argmin()]]
    reach = _reach(values, middle, metric, workers)
    share = 1 - settings.max_outliers
    radius = np.quantile(reach, share, method="inverted_cdf", weights=rows.weights)
    remote = (reach > _REMOTE * radius) & (weights > 0)
    if radius == 0 or np.count_nonzero(weights[~remote]) < settings.n_clusters:
        remote[:] = False  # The others are too few, or too alike, to give every centre a row.
    if settings.has_fixed_start and remote.any():
        centers = given_centers(settings.init, settings, values)
        remote[remote] = _reach(values[remote], centers, metric, workers) > _REMOTE * radius
    return remote


def seed_rows(
    rows: Batch,
    settings: RobustSettings,
    random: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> np.ndarray:
    """Rows of positive weight, which are repeated only if there are too few."""
    weights, count = weights_of(rows), settings.n_clusters
    usable, seeds = np.flatnonzero(weights), np.empty(0, np.int64)
    if settings.seeding != "random":
        size = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * count)
        sample, shares = usable, weights[usable]
        if len(usable) > size:
            shuffled = random.permutation(usable)
            drawn = shuffled[_spaced_draws(weights[shuffled], size, random.random())]
            sample, shares = np.unique(drawn, return_counts=True)
        pairs = pairs_of(rows.values[sample], settings.metric, workers)
        seeds = sample[_greedy_seeds(pairs, shares, count, random, progress)]
    if len(seeds) < count:
        others = np.setdiff1d(usable, seeds)
        keys = random.exponential(size=len(others)) / weights[others]
        seeds = np.concatenate([seeds, others[keys.argsort()[: count - len(seeds)]]])
    return np.resize(seeds, count)


def _greedy_seeds(
    pairs: Any, weights: np.ndarray, count: int, random: np.random.Generator, progress: Progress
) -> list[int]:
    """Keep the trial that most lowers the sum of plain distances, until all rows lie on seeds.

    Half of the trials are drawn by distance, and half by its square, which finds the last
    unserved cluster sooner.
    """
    seeds: list[int] = []
    reach, relative = np.full(len(weights), np.inf), np.ones(len(weights))
    while len(seeds) < count:
        progress.seeded(len(seeds), count)
        chances = weights * relative, weights * np.square(relative)
        trials = np.concatenate(
            [_spaced_draws(each, _N_TRIALS // 2, random.random()) for each in chances]
        )
        reaches = np.minimum(pairs.distances(trials), reach[:, None])
        best = np.einsum("i,ij->j", weights, reaches).argmin()
        seeds.append(trials[best])
        reach = reaches[:, best]
        reach[seeds[-1]] = 0
        if not reach.any():
            break
        relative = reach / reach.max()
    return seeds
