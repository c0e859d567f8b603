"""One fit for each k, and what is measured on it."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from ...algorithms.lloyd import cluster
from ...algorithms.progress import SILENT, Progress
from ...algorithms.result import Clustering
from ...algorithms.settings import ExactSettings, generator_for
from ...algorithms.usable_sample import usable_sample
from ...data.dense.measures import own_inertia
from ...data.dense.rows import DenseRows
from ...data.factory import rows_for
from ...data.parts.blocks import Batch
from ...data.parts.parts import Parts
from ...data.robust.pairs import distances_to
from ...data.room import check_room
from ...data.spread import MeasuredLabelling, Spread, spread_of
from .scores import Sample, davies_bouldin
from .separation import separation
from .starts import MOST_WARM, Starts, n_fine_clusters

_FINE_ITERATIONS = 4


class Fit(NamedTuple):
    result: Clustering  # without labels
    spread: Spread
    sample_labels: np.ndarray
    davies_bouldin: float
    separation: float


class _WithinRun(Progress):
    """Passes on iterations, but not the restarts, which would renumber the sweep's runs."""

    def __init__(self, outer: Progress) -> None:
        self._outer = outer

    def iterated(self, iteration: int, inertia: float, n_moved: int) -> None:
        self._outer.iterated(iteration, inertia, n_moved)


class Fitter:
    """Holds what all k share: the prepared rows, the sample and the warm starts."""

    def __init__(self, parts: Parts, settings: ExactSettings, sample_size: int) -> None:
        self._random = generator_for(settings.random_state)
        self._settings = dataclasses.replace(settings, random_state=self._random)
        self._parts, self._rows = parts, rows_for(parts, settings.metric)
        self.sample = _sample_of(parts, settings.metric, sample_size, self._random)

    def fits(self, ks: list[int], progress: Progress) -> dict[int, Fit]:
        """To `progress`, each k is a run."""
        starts = self._starts(max(k for k in ks if k <= MOST_WARM))
        found: dict[int, Fit] = {}
        for k in sorted(ks, reverse=True):
            progress.run_began(len(found), len(ks), self._settings.max_iter)
            above = found.get(k + 1)
            finer = above and Batch(above.result.centers, above.spread.weights)
            first = starts.best(k, finer) if 1 < k <= MOST_WARM else None
            start = {"n_init": 1} if k == 1 else {} if first is None else {"init": first}
            found[k] = self._measured(self._cluster(k, _WithinRun(progress), **start))
        return dict(reversed(found.items()))

    def _cluster(self, k: int, progress: Progress, **changes: Any) -> Clustering:
        settings = dataclasses.replace(self._settings, n_clusters=k, **changes)
        return cluster(self._parts, settings, progress, rows=self._rows)

    def _starts(self, largest_k: int) -> Starts:
        count = n_fine_clusters(largest_k, len(self._parts))
        fine = self._cluster(count, SILENT, n_init=1, max_iter=_FINE_ITERATIONS)
        weights = self._spread(fine).weights if self._parts.extent.is_weighted else fine.sizes
        summary = Batch(fine.centers, np.asarray(weights, np.float64))
        return Starts(self._parts, summary, largest_k, self._settings)

    def _spread(self, result: Clustering) -> Spread:
        rows = self._rows
        if not isinstance(rows, DenseRows):
            return MeasuredLabelling(self._parts, result.centers, self._settings.metric).spread(
                rows.spherical
            )
        # The labels are at hand, and so are the rows' bytes, which are a quarter of the traffic.
        squares, centers = np.empty(rows.n_rows), result.centers.astype(np.float64)
        own_inertia(rows.matrix, centers, result.labels, squares=squares)
        return spread_of(result.labels, squares, rows.weights, len(centers))

    def _measured(self, result: Clustering) -> Fit:
        sample, centers, spread = self.sample, result.centers, self._spread(result)
        distances = sample.distances_to(centers)
        labels = distances.argmin(axis=1).astype(np.int32)
        gaps = distances_to(centers, centers, sample.metric, sample.workers)
        apart = separation(sample, distances, labels, gaps, spread)
        return Fit(
            dataclasses.replace(result, labels=None),
            spread,
            labels,
            davies_bouldin(gaps, spread),
            apart,
        )


def _sample_of(parts: Parts, metric: str, size: int, random: np.random.Generator) -> Sample:
    size = min(size, len(parts))
    needs = 3 * size * parts.extent.nbytes / len(parts)
    check_room(parts, needs, f"A silhouette sample of {size:,} rows", "lower sample_size")
    rows = usable_sample(parts, metric, size, random)
    share = size / len(parts) if rows.is_sample else 1.0
    return Sample(rows.values, rows.weights, share, metric, parts.workers)
