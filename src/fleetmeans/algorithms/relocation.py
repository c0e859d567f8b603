"""Moving the centres that are cheapest to remove into the clusters that cost most.

The idea is that of e-means (Bessa et al., arXiv 2611.09501). We differ in keeping no principal axis
for each cluster: the gain from a split is estimated from its inertia, and its direction is that of
one of its rows, from which the next steps turn it to the best one.
"""

from typing import Any

import numpy as np

from ..data.interface import Learner, Lesson
from ..kernels.counting import tally_lesson
from .reseeding import split_centers

# Tuned with the decay schedule's constants. A split is taken to gain this share of what removing a
# typical centre would cost, in a cluster of mean inertia.
_GAIN_SHARE = 0.12
_MOST_MOVED = 0.25


class Relocator:
    """Tallies are under the same growing weights as the learner's sums, so old batches fade."""

    def __init__(self, n_clusters: int) -> None:
        self._weights, self._inertias, self._removal_costs = self._tallies = np.zeros(
            (3, n_clusters)
        )
        self._members = np.full(n_clusters, -1)
        self._just_split = np.zeros(n_clusters, bool)

    def observe(self, lesson: Lesson, rows: np.ndarray, weights: np.ndarray) -> float:
        """Return the recent inertia for each unit of weight."""
        tally_lesson(*lesson, rows, weights, self._tallies, self._members)
        return float(self._inertias.sum() / (self._weights.sum() or 1))

    def scale(self, factor: float) -> None:
        self._tallies *= factor

    def relocate(self, learner: Learner, values: Any) -> None:
        inertias, costs, n_clusters = self._inertias, self._removal_costs, len(self._weights)
        if not inertias.any():
            return
        gain_share = min(_GAIN_SHARE * np.median(costs) / inertias.mean(), 0.5)
        # Twins are cheap to remove until they have parted.
        movers = np.where(self._just_split, np.inf, costs).argsort(kind="stable")
        hosts = np.where(self._members < 0, 0, -inertias).argsort(kind="stable")
        most = int(n_clusters * _MOST_MOVED) + 1
        movers, hosts = movers[:most], hosts[:most]
        pays = (costs[movers] <= gain_share * inertias[hosts]) & (inertias[hosts] > 0)
        pays &= ~self._just_split[movers] & ~np.isin(movers, hosts) & (self._members[hosts] >= 0)
        movers, hosts = movers[pays], hosts[pays]
        self._just_split[:] = False
        if len(movers) == 0:
            return
        split_centers(learner, hosts, movers, values[self._members[hosts]])
        both = np.concatenate([movers, hosts])
        self._tallies[:, both] = np.tile(self._tallies[:, hosts] / 2, 2)
        self._just_split[both], self._members[both] = True, -1
