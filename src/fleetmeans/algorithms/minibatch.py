"""The one driver of mini-batch k-means: seeding on a sample, the steps, and final labels."""

from typing import Any, Protocol

import numpy as np

from ..data.checks import as_matrix, check_values, is_sparse, result_dtype, with_dtype
from ..data.factory import learner_for, nearest_of, rows_for
from ..data.interface import Learner
from ..data.weights import as_weights, farthest_of, has_direction, set_aside, total_inertia
from .counts import CountSchedule
from .decay import DecaySchedule
from .progress import SILENT, Progress
from .reseeding import replace_centers
from .result import Clustering
from .settings import MiniBatchSettings, check_enough_rows, generator_for
from .starts import first_centers, given_centers

_MOST_REFILLS = 10


class Schedule(Protocol):
    """Which rows a learner is given, with what weights, and for how long."""

    name: str
    batch_size: int
    init_size: int  # the sample that seeds are drawn from, unless the user sets it
    most_steps: int
    n_steps: int
    converged: bool
    mean_square: float  # a running estimate of the inertia for each unit of weight

    def advance(self, learner: Learner) -> None: ...

    def final_masses(self, learner: Learner) -> np.ndarray:
        """The weight behind each centre, in the rows' own units."""


def cluster_in_batches(
    X: Any, sample_weight: Any, settings: MiniBatchSettings, progress: Progress = SILENT
) -> Clustering:
    values = as_matrix(X)
    n_rows = values.shape[0]
    check_enough_rows(n_rows, settings.n_clusters)
    weights, random = as_weights(sample_weight, n_rows), generator_for(settings.random_state)
    kind = DecaySchedule if settings.decays else CountSchedule
    schedule: Schedule = kind(values, weights, settings, random)
    progress.run_began(0, 1, schedule.most_steps)
    seeds = sampled_seeds(values, weights, schedule.init_size, settings, random, progress)
    learner = new_learner(values, seeds, settings, may_miss=settings.decays)
    while not schedule.converged and schedule.n_steps < schedule.most_steps:
        schedule.advance(learner)
        progress.stepped(schedule.n_steps, schedule.mean_square)
    if settings.compute_labels:
        centers, labels, inertia = _label_all(learner, values, weights, settings)
    else:
        centers, labels = result_centers(learner, values.dtype, settings), None
        inertia = schedule.mean_square * (n_rows if weights is None else float(weights.sum()))
    n_iter = -(-schedule.n_steps * schedule.batch_size // n_rows)
    progress.run_ended(n_iter, inertia, schedule.converged)
    details = {
        "n_steps_": schedule.n_steps,
        "schedule_": schedule.name,
        "batch_size_": schedule.batch_size,
        "cluster_weights_": schedule.final_masses(learner),
        "mean_lengths_": learner.mean_lengths(np.arange(settings.n_clusters)),
    }
    return Clustering(centers, labels, inertia, n_iter, schedule.converged, details)


def new_learner(
    values: Any, centers: Any, settings: MiniBatchSettings, may_miss: bool = False
) -> Learner:
    return learner_for(
        values,
        centers,
        settings.metric,
        settings.l1_radius,
        settings.l1_epsilon,
        settings.n_threads,
        may_miss,
    )


def result_centers(learner: Learner, dtype: np.dtype, settings: MiniBatchSettings) -> Any:
    centers = with_dtype(learner.centers(np.arange(len(learner.masses))), result_dtype(dtype))
    if settings.l1_radius is None or is_sparse(centers):
        return centers
    from scipy.sparse import csr_array

    return csr_array(centers)


def sampled_seeds(
    values: Any,
    weights: np.ndarray | None,
    init_size: int,
    settings: MiniBatchSettings,
    random: np.random.Generator,
    progress: Progress = SILENT,
) -> Any:
    """Seed from a sample of the rows. Of several seedings, keep the best on another sample."""
    if settings.has_fixed_start:
        return given_centers(settings.init, settings, values)
    size = settings.init_size or init_size
    size = 3 * settings.n_clusters if size < settings.n_clusters else size
    eligible = values.shape[0] if weights is None else np.flatnonzero(weights)

    def sample(count: int) -> Any:
        n_eligible = eligible if isinstance(eligible, int) else len(eligible)
        chosen = np.sort(random.choice(eligible, min(count, n_eligible), replace=False))
        check_values(values, rows=chosen)
        if settings.metric == "cosine":
            chosen = chosen[has_direction(values, chosen)]
        if len(chosen) < settings.n_clusters:  # Too few rows have a weight and a direction.
            return rows_for(values, weights, settings.metric, settings.n_threads)
        chosen_weights = None if weights is None else weights[chosen]
        return rows_for(values[chosen], chosen_weights, settings.metric, settings.n_threads)

    # Any sample gives random rows the same chances, so a small one will do.
    is_plain = settings.seeding == "random" and weights is None and settings.metric != "cosine"
    seedings = []
    for _ in range(settings.n_runs):
        rows = sample(settings.n_clusters if is_plain else size)
        seedings.append(first_centers(rows, settings, random, progress))
    if len(seedings) > 1:
        judge = sample(size)
        seedings.sort(key=lambda centers: total_inertia(judge.nearest(centers)[1], judge.weights))
    progress.seeded(settings.n_clusters, settings.n_clusters)
    return seedings[0]


def _label_all(
    learner: Learner, values: Any, weights: np.ndarray | None, settings: MiniBatchSettings
) -> tuple[Any, np.ndarray, float]:
    """The final centres, labels and inertia. A centre that no row wants moves to a far row."""

    def nearest(rows: Any, centers: Any) -> list[np.ndarray]:
        return [
            part[:, 0] for part in nearest_of(rows, centers, settings.metric, settings.n_threads)
        ]

    centers = result_centers(learner, values.dtype, settings)
    labels, squares = nearest(values, centers)
    usable = weights
    if settings.metric == "cosine":
        suspects = np.flatnonzero(squares == 1)
        usable = set_aside(suspects[~has_direction(values, suspects)], weights, len(labels))[0]
    for _ in range(_MOST_REFILLS if settings.reassignment_ratio else 0):
        empty = np.flatnonzero(np.bincount(labels, usable, settings.n_clusters) == 0)
        far = farthest_of(squares, usable, len(empty)) if len(empty) else empty
        if len(far) == 0:
            break
        moved = empty[: len(far)]
        replace_centers(learner, moved, values[far], learner.masses[moved])
        centers = result_centers(learner, values.dtype, settings)
        # Only a row that had a moved centre, or is about as near to one, can change its label.
        rivals = nearest(values, centers[moved])[1]
        lengths = float((centers[moved].astype(np.float64) ** 2).sum(axis=1).max())
        margin = 1e-10 * (squares + lengths) if is_sparse(values) else 0  # for their wider ties
        doubtful = np.flatnonzero((rivals <= squares + margin) | np.isin(labels, moved))
        if len(doubtful):
            labels[doubtful], squares[doubtful] = nearest(values[doubtful], centers)
    return centers, labels, total_inertia(squares, weights)
