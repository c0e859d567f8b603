"""A whole fit: sampling if asked for, one of the two drivers, and balancing if asked for."""

import dataclasses
from typing import Any

import numpy as np

from ..data.checks import as_matrix, check_values
from ..data.factory import nearest_of, rows_for
from ..data.weights import as_weights, total_inertia
from .balance import balanced, check_cap
from .lloyd import cluster
from .minibatch import cluster_in_batches
from .progress import SILENT, Progress
from .result import Clustering
from .settings import ExactSettings, MiniBatchSettings, generator_for


def fit_rows(
    X: Any,
    sample_weight: Any,
    settings: ExactSettings | MiniBatchSettings,
    progress: Progress = SILENT,
) -> Clustering:
    values = as_matrix(X)
    weights = as_weights(sample_weight, values.shape[0])
    check_cap(values.shape[0], settings)
    if settings.max_rows_per_cluster is None:
        result = _train(values, weights, settings, progress)
    else:
        result = _train_on_sample(values, weights, settings, progress)
    if settings.balance or settings.max_cluster_size is not None:
        result = balanced(values, weights, result, settings)
    return result


def _train(
    values: Any, weights: np.ndarray | None, settings: Any, progress: Progress
) -> Clustering:
    if isinstance(settings, MiniBatchSettings):
        return cluster_in_batches(values, weights, settings, progress)
    return cluster(
        rows_for(values, weights, settings.metric, settings.n_threads), settings, progress
    )


def _train_on_sample(
    values: Any, weights: np.ndarray | None, settings: Any, progress: Progress
) -> Clustering:
    """Labels and inertia are still of every row."""
    eligible = np.arange(values.shape[0]) if weights is None else np.flatnonzero(weights)
    size = settings.n_clusters * int(settings.max_rows_per_cluster)
    if size >= len(eligible):
        return _train(values, weights, settings, progress)
    random = generator_for(settings.random_state)
    chosen = np.sort(random.choice(eligible, size, replace=False))
    check_values(values, rows=chosen)
    sampled = dataclasses.replace(settings, random_state=random)
    result = _train(values[chosen], None if weights is None else weights[chosen], sampled, progress)
    if result.labels is None:
        return dataclasses.replace(result, inertia=result.inertia * len(eligible) / size)
    labels, squares = nearest_of(values, result.centers, settings.metric, settings.n_threads)
    return dataclasses.replace(
        result, labels=labels[:, 0], inertia=total_inertia(squares[:, 0], weights)
    )
