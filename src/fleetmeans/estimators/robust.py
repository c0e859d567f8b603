"""The estimators that minimise plain distances, and so resist outliers."""

import os
import warnings
from typing import Any, Self

import numpy as np

from ..algorithms.robust.settings import MedianSettings, MedoidSettings
from ..data.weights import as_weights, total_inertia
from .base import CenterModel
from .nearest import nearest_in_runs


class _PlainDistances(CenterModel):
    def assign(self, X: Any, top: int = 1, by: str = "distance") -> tuple[np.ndarray, np.ndarray]:
        """As `KMeans.assign`, but the distances are not squared, as they are not in `inertia_`."""
        labels, scores = super().assign(X, top, by)
        if by == "distance":
            scores = np.sqrt(scores, out=scores if isinstance(scores, np.ndarray) else None)
        return labels, scores

    def transform(self, X: Any) -> np.ndarray:
        """The distance by `metric` from each row to each centre, of shape (rows, clusters)."""
        return self._distances(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of the distances from the rows of `X` to their centres."""
        runs = nearest_in_runs(self, X)
        if sample_weight is None:
            return -sum(total_inertia(distances, batch.weights) for batch, _, distances in runs)
        distances = np.concatenate([distances for *_, distances in runs])
        return -total_inertia(distances, as_weights(sample_weight, len(distances)))


class KMedians(_PlainDistances):
    """K-medians: Manhattan distance, with each centre the weighted median of each column.

    A fit holds all rows in memory as a dense array, and raises if `memory_limit` forbids that.
    Other methods stream.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array or callable, default="k-means++"
        As in `KMeans`, but seeds are judged by plain distances and are never remote rows.
    n_init : int or "auto", default="auto"
        "auto" is 10 for "random" and callables, and otherwise 1.
    max_iter : int, default=300
        A run stops earlier when no label changes.
    max_outliers : float, default=0.05
        A row is remote if it is more than three times as far from the middle of the rows as all
        but this share of them are. It counts in its cluster's medians, but no centre is put on it.
        0 makes no row remote.
    metric : {"manhattan"}, default="manhattan"
    verbose, random_state, n_threads, memory_limit, scratch_dir, scheduler, scale, fill
        As in `KMeans`.

    Attributes
    ----------
    inertia_ : float
        The weighted sum of the distances, not squared, from the rows to their centres.
    restart_inertias_ : ndarray
        The final inertia of each run, on the rows that were searched.
    n_remote_ : int
    cluster_centers_, labels_, n_iter_, converged_, imbalance_, n_features_in_, feature_names_in_
        As in `KMeans`.
    """

    _settings_class = MedianSettings
    _stored = (*CenterModel._stored, "restart_inertias_", "n_remote_")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        max_outliers: float = 0.05,
        metric: str = "manhattan",
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        scratch_dir: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        scale: str | None = None,
        fill: str | float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.max_outliers = max_outliers
        self.metric = metric
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.scratch_dir = scratch_dir
        self.scheduler = scheduler
        self.scale = scale
        self.fill = fill


class KMedoids(_PlainDistances):
    """K-medoids by FasterPAM: each centre is one of the rows.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array or callable, default="k-means++"
        As in `KMedians`. Given centres are replaced by their nearest rows.
    n_init : int or "auto", default="auto"
        "auto" is 10 for "random" and callables, and otherwise 1.
    max_iter : int, default=300
        The most passes over the candidates. A run stops earlier when no swap lowers the loss.
    max_outliers : float, default=0.05
        As in `KMedians`. Remote rows are left out of the search, and then labelled.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        "cosine" is the Euclidean distance between rows scaled to length 1.
    sample_size : int, "auto" or None, default="auto"
        The most rows that are searched, which takes time that grows with their square. "auto" is
        20,000, or 20 a cluster if that is more, and warns if it samples. None searches all rows.
    verbose, random_state, n_threads, memory_limit, scratch_dir, scheduler, scale, fill
        As in `KMeans`.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The number of the row that each centre is.
    inertia_ : float
        The weighted sum of the distances, not squared, from all rows to their medoids.
    n_sampled_ : int or None
        The size of the sample, or None if there was none.
    restart_inertias_ : ndarray
        The final inertia of each run, on the rows that were searched.
    n_remote_ : int
        Among the rows that were searched.
    cluster_centers_, labels_, n_iter_, converged_, imbalance_, n_features_in_, feature_names_in_
        As in `KMeans`.
    """

    _settings_class = MedoidSettings
    _stored = (
        *CenterModel._stored,
        "restart_inertias_",
        "medoid_indices_",
        "n_sampled_",
        "n_remote_",
    )
    n_sampled_: int | None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        max_outliers: float = 0.05,
        metric: str = "euclidean",
        sample_size: int | str | None = "auto",
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        scratch_dir: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        scale: str | None = None,
        fill: str | float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.max_outliers = max_outliers
        self.metric = metric
        self.sample_size = sample_size
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.scratch_dir = scratch_dir
        self.scheduler = scheduler
        self.scale = scale
        self.fill = fill

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """As `KMeans.fit`."""
        super().fit(X, y, sample_weight)
        if notice := self._settings().sampling_notice(self.n_sampled_):
            warnings.warn(f"{notice} Set sample_size to choose, or None for all.", stacklevel=2)
        return self
