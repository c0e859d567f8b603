"""The mean silhouette of a sample (Rousseeuw, 1987), and its standard error.

A sampled row adds noise twice: by its own score, and as a neighbour in the others' scores. The
error counts both, by the delta method. Without the second it is far too small.
"""

from functools import partial

import numpy as np

from .scores import Sample, members_of

_DISTANCES_AT_ONCE = 1 << 20


def silhouettes(sample: Sample, labellings: list[np.ndarray]) -> list[tuple[float, float]]:
    """Each distance is computed once for all labellings, and only a strip of them is held."""
    tallies, n_rows = [_Tally(labels, sample.weights) for labels in labellings], len(sample.weights)
    wanted, step = [each for each in tallies if each.is_defined], -(-_DISTANCES_AT_ONCE // n_rows)

    def task(
        own: np.ndarray, strips: tuple[np.ndarray, ...], _: int, start: int, stop: int
    ) -> None:
        for tally in wanted[start:stop]:
            tally.add(own, *strips)

    for first in range(0, n_rows, step):
        own = np.arange(first, min(first + step, n_rows))
        strip = sample.distances_to(sample.values[own])
        strip[own, own - first] = 0
        sample.workers.run(partial(task, own, (strip, strip.T.copy())), len(wanted), strip.size / 2)
    return [tally.result(sample.share) for tally in tallies]


class _Tally:
    def __init__(self, labels: np.ndarray, weights: np.ndarray) -> None:
        self._labels, self._shares = (
            np.unique(labels, return_inverse=True)[1],
            weights / weights.sum(),
        )
        self._totals = np.bincount(self._labels, self._shares)
        self._members = members_of(self._labels, self._shares, len(self._totals))
        self._scores, self._pulls = np.zeros((2, len(labels)))
        self.is_defined = len(self._totals) > 1

    def add(self, own: np.ndarray, to_own: np.ndarray, from_own: np.ndarray) -> None:
        """Score some rows, from distances (rows, own) and their transpose. A lone row has 0."""
        labels, shares, each = self._labels[own], self._shares[own], np.arange(len(own))
        sums, fellows = self._members @ to_own, self._totals[labels] - shares
        fellows = np.where(fellows > 0, fellows, np.inf)
        within, means = sums[labels, each] / fellows, sums / self._totals[:, None]
        means[labels, each] = np.inf
        rivals = means.argmin(axis=0)
        between = means[rivals, each]
        larger = np.maximum(within, between)
        larger[np.isinf(fellows) | (larger == 0)] = np.inf
        self._scores[own] = (between - within) / larger
        # How the mean score follows each row's mean distances to its own and its rival cluster.
        slopes = (
            (labels, within, -between / larger / larger * shares / fellows),
            (rivals, between, within / larger / larger * shares / self._totals[rivals]),
        )
        for clusters, mean, slope in slopes:
            weighing, rows = members_of(clusters, slope, len(means)), np.arange(len(self._labels))
            self._pulls += (weighing @ from_own)[self._labels, rows]
            self._pulls -= (weighing @ mean)[self._labels]

    def result(self, sampled_share: float) -> tuple[float, float]:
        if not self.is_defined:
            return np.nan, np.nan
        mean = float((self._scores * self._shares).sum())
        influences = (self._scores - mean + self._pulls) * self._shares
        return mean, float(np.sqrt(np.square(influences).sum() * (1 - sampled_share)))
