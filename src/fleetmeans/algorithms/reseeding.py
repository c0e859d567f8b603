"""Putting a learner's centres in new places."""

from typing import Any

import numpy as np

from ..data.checks import is_sparse, scaled_rows
from ..data.interface import Learner

_NUDGE = 0.05


def means_of(learner: Learner, clusters: np.ndarray) -> Any:
    centers, lengths = learner.centers(clusters), learner.mean_lengths(clusters)
    return centers if (lengths == 1).all() else scaled_rows(centers, lengths)


def replace_centers(
    learner: Learner, clusters: np.ndarray, rows: Any, masses: np.ndarray, are_means: bool = False
) -> None:
    learner.masses[clusters] = 0
    learner.give(rows, clusters, np.where(masses > 0, masses, 1.0), are_means)
    learner.masses[clusters[masses == 0]] = 0


def split_centers(learner: Learner, hosts: np.ndarray, movers: np.ndarray, members: Any) -> None:
    """Give each mover half of its host's mass, and a place a little toward one of its rows."""
    means, halves = means_of(learner, hosts), learner.masses[hosts] / 2
    replace_centers(learner, hosts, means, halves, are_means=True)
    replace_centers(learner, movers, means, halves * (1 - _NUDGE), are_means=True)
    learner.give(members, movers, halves * _NUDGE)


class Reseeder:
    """Moves centres whose mass is a small share of the greatest to rows of the last batch."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._n_since = random, 0

    def after(
        self, learner: Learner, ratio: float, values: Any, rows: np.ndarray, labels: np.ndarray
    ) -> None:
        """A row with a negative label is not used."""
        masses, self._n_since = learner.masses, self._n_since + len(rows)
        if ratio == 0 or (self._n_since < 10 * len(masses) and masses.all()):
            return
        self._n_since, usable = 0, np.flatnonzero(labels >= 0)
        n_starved = min(int(np.count_nonzero(masses < ratio * masses.max())), len(masses) - 1)
        if not (count := min(n_starved, len(usable) // 2)):
            return
        lightest = masses.argsort(kind="stable")
        starved, chosen = lightest[:count], self._random.choice(usable, count, replace=False)
        taken = values[rows[chosen]]
        if not is_sparse(taken):
            # With the least mass that is left, a centre is not at once reseeded again.
            replace_centers(learner, starved, taken, masses[lightest[[count] * count]])
            return
        # A lone document is farther from every other than any mean is, so it would starve again.
        fed = np.flatnonzero(~np.isin(labels[chosen], starved))
        hosts, first = np.unique(labels[chosen[fed]].astype(np.int64), return_index=True)
        if len(hosts):
            split_centers(learner, hosts, starved[: len(hosts)], taken[fed[first]])
