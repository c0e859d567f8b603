"""The scores of one clustering. Each has scikit-learn's definition, with weights added."""

from typing import Any, NamedTuple

import numpy as np

from ...data.robust.pairs import distances_to
from ...data.spread import Spread
from ...data.workers import Workers


class Sample(NamedTuple):
    """The rows on which the silhouette and the separation are measured."""

    values: Any
    weights: np.ndarray
    share: float  # of the rows
    metric: str
    workers: Workers

    def distances_to(self, points: Any) -> np.ndarray:
        return distances_to(self.values, points, self.metric, self.workers)


def calinski_harabasz(whole: Spread, spread: Spread) -> float:
    """`whole` is of the rows as one cluster."""
    total, inertia = whole.squares.sum(), spread.squares.sum()
    k, n_rows = np.count_nonzero(spread.counts), spread.counts.sum()
    if k < 2 or n_rows == k:
        return np.nan
    return float((total - inertia) / (k - 1) * (n_rows - k) / inertia) if inertia else np.inf


def davies_bouldin(gaps: np.ndarray, spread: Spread) -> float:
    """`gaps` are the distances between the centres."""
    used = np.flatnonzero(spread.counts)
    if len(used) < 2:
        return np.nan
    radii, gaps = spread.distances[used] / spread.weights[used], gaps[np.ix_(used, used)]
    np.fill_diagonal(gaps, 0)
    return float(((radii + radii[:, None]) / np.where(gaps > 0, gaps, np.inf)).max(axis=1).mean())


def members_of(labels: np.ndarray, weights: np.ndarray, n_clusters: int) -> Any:
    """A sparse (clusters, rows) matrix whose product sums each cluster's weighted rows."""
    from scipy.sparse import csr_array

    return csr_array((weights, (labels, np.arange(len(labels)))), (n_clusters, len(labels)))


def means_of(rows: Any, weights: np.ndarray, labels: np.ndarray) -> Any:
    """Of each label that is in use."""
    labels = np.unique(labels, return_inverse=True)[1]
    totals = np.bincount(labels, weights)
    return members_of(labels, weights / totals[labels], len(totals)) @ rows
