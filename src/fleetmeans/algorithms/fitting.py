"""A whole fit: sampling if asked for, one of the two drivers, and balancing if asked for."""

import dataclasses
from typing import Any

import numpy as np

from ..data.checks import as_matrix, check_values
from ..data.factory import nearest_of, rows_for
from ..data.weights import as_weights, has_direction, set_aside, total_inertia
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
    n_rows, size = values.shape[0], settings.n_clusters * settings.max_rows_per_cluster
    usable = weights
    if settings.metric == "cosine":
        parts = np.array_split(np.arange(n_rows), n_rows // 4096 + 1)
        zero_rows = np.concatenate([part[~has_direction(values, part)] for part in parts])
        usable = set_aside(zero_rows, weights, n_rows)[0]
    if size >= (n_rows if usable is None else np.count_nonzero(usable)):
        return _train(values, weights, settings, progress)
    random = generator_for(settings.random_state)
    chosen, stand_for = _sample(n_rows, usable, size, random)
    check_values(values, rows=chosen)
    result = _train(
        values[chosen], stand_for, dataclasses.replace(settings, random_state=random), progress
    )
    if result.labels is None:
        return result
    labels, squares = nearest_of(values, result.centers, settings.metric, settings.n_threads)
    return dataclasses.replace(
        result, labels=labels[:, 0], inertia=total_inertia(squares[:, 0], weights)
    )


def _sample(
    n_rows: int, weights: np.ndarray | None, size: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows, and the weight that each stands for. Heavy rows are always among them."""
    if weights is None:
        return np.sort(random.choice(n_rows, size, replace=False)), np.full(size, n_rows / size)
    priorities = weights / (1 - random.random(n_rows))
    ranked = np.argpartition(-priorities, size)
    chosen = np.sort(ranked[:size])
    return chosen, np.maximum(weights[chosen], priorities[ranked[size]])
