"""Warm starts for every k, so that all the rows are fitted only once for each.

One fine clustering is a summary on which any grouping has the inertia that it would have on the
rows, less a constant. So starts are proposed there at almost no cost. They then race on a sample.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...algorithms.lloyd import cluster
from ...algorithms.result import Clustering
from ...algorithms.settings import ExactSettings
from ...algorithms.usable_sample import usable_sample, weights_of
from ...data.checks import is_sparse, with_dtype
from ...data.factory import as_points, nearest_of, rows_for
from ...data.parts.blocks import Batch, joined
from ...data.parts.local import in_memory
from ...data.parts.parts import Parts
from ...data.workers import Workers
from .axes import along_axes
from .scores import means_of
from .ward import groups_after, merging_costs, products_of, ward_merges

_LEAST_FINE, _FINE_PER_CLUSTER = 256, 4
# Ward's method keeps a table of all pairs of fine clusters. A larger k starts from its own seeds.
MOST_WARM = 512
_AUTO_RESTARTS, _MOST_AXES = 3, 64
_RACE_ROWS, _RACE_ITERATIONS = 8192, 15
_FLOAT64 = np.dtype(np.float64)


def n_fine_clusters(largest_k: int, n_rows: int) -> int:
    return min(max(_LEAST_FINE, _FINE_PER_CLUSTER * largest_k), n_rows)


class _Held:
    """Weighted rows in memory, prepared for many small fits."""

    def __init__(self, batch: Batch, settings: ExactSettings, workers: Workers) -> None:
        self._parts, self._settings = in_memory(batch, workers), settings
        self._rows = rows_for(self._parts, settings.metric)

    def fit(self, k: int, **changes: Any) -> Clustering:
        settings = dataclasses.replace(self._settings, n_clusters=k, **changes)
        return cluster(self._parts, settings, rows=self._rows)


class Starts:
    def __init__(self, parts: Parts, fine: Batch, largest_k: int, settings: ExactSettings) -> None:
        """`fine` has the fine clusters' centres and weights. `random_state` must be a generator."""
        self._centers, self._weights = _in_use(fine)
        self._workers, self._is_cosine = parts.workers, settings.metric == "cosine"
        n_init = _AUTO_RESTARTS if settings.n_init == "auto" else settings.n_init
        self._seeded = ExactSettings(n_init=n_init, random_state=settings.random_state)
        products = products_of(self._centers)
        self._merges = ward_merges(products, self._weights)
        points = Batch(_coordinates(self._centers, products), self._weights)
        self._summary = _Held(points, self._seeded, Workers(1))
        self._sample = self._stratified_sample(parts, settings)
        racing = dataclasses.replace(settings, max_iter=_RACE_ITERATIONS)
        self._race = _Held(self._sample, racing, parts.workers)
        if parts.is_sparse:
            self._documents = as_points(self._sample.values, settings.metric)
            n_axes = min(largest_k, _MOST_AXES)
            self._axes = along_axes(self._documents, n_axes, settings.random_state)

    def _stratified_sample(self, parts: Parts, settings: ExactSettings) -> Batch:
        """Each fine cluster has its true weight. One that was missed is there as its centre."""
        size = min(_RACE_ROWS, parts.rows_at_once)
        _, values, weights, is_sample = usable_sample(
            parts, settings.metric, size, settings.random_state
        )
        if not is_sample:
            return Batch(values, weights if parts.extent.is_weighted else None)
        strata = nearest_of(values, self._centers, settings.metric, settings.n_threads)[0][:, 0]
        drawn = np.bincount(strata, weights, len(self._weights))
        missed = np.flatnonzero(drawn == 0)
        sample = Batch(values, weights / drawn[strata] * self._weights[strata])
        if len(missed) == 0:
            return sample
        return joined([sample, Batch(self._centers[missed], self._weights[missed])])

    def best(self, k: int, finer: Batch | None) -> Any | None:
        """Centres, or None if the rows are too few. `finer` is the fit of k + 1, if known."""
        starts = [start for start in self._proposals(k, finer) if self._is_whole(start, k)]
        if len(starts) < 2 or k > self._sample.n_rows:
            return next(iter(starts), None)
        raced = min(
            (self._race.fit(k, init=start) for start in starts), key=lambda run: run.inertia
        )
        return raced.centers

    def _is_whole(self, centers: Any, k: int) -> bool:
        """Opposite rows can have a mean of zero, which has no cosine."""
        return centers.shape[0] == k and not (self._is_cosine and (abs(centers).sum(1) == 0).any())

    def _proposals(self, k: int, finer: Batch | None) -> Iterator[Any]:
        if k <= len(self._weights):
            n_fine = len(self._weights)
            groups = groups_after(self._merges[: n_fine - k], n_fine)
            yield means_of(self._centers, self._weights, groups)
            yield means_of(self._centers, self._weights, self._summary.fit(k).labels)
        if finer is not None and np.all(finer.weights):
            centers, weights = _in_use(finer)
            pair = divmod(int(merging_costs(products_of(centers), weights).argmin()), k + 1)
            yield means_of(centers, weights, groups_after([pair], k + 1))
        if is_sparse(self._centers) and k <= self._sample.n_rows:
            weights = weights_of(self._sample)
            topics = _Held(Batch(self._axes[:, :k], weights), self._seeded, self._workers).fit(k)
            yield means_of(self._documents, weights, topics.labels)


def _in_use(clusters: Batch) -> tuple[Any, np.ndarray]:
    """The centres that have a weight, and their weights, of which the greatest is 1."""
    weights = np.asarray(clusters.weights)
    used = np.flatnonzero(weights)
    return with_dtype(clusters.values[used], _FLOAT64), weights[used] / weights.max()


def _coordinates(centers: Any, products: np.ndarray) -> np.ndarray:
    """Dense points that are as far apart as the centres, in no more columns than there are."""
    if not is_sparse(centers) and centers.shape[1] <= len(centers):
        return centers
    variances, axes = np.linalg.eigh(products)
    return axes * np.sqrt(np.maximum(variances, 0))
