"""The one driver of mini-batch k-means: seeding on a sample, the steps, and final labels."""

import dataclasses
from typing import Any, Protocol

import numpy as np

from ..data.checks import as_csr, is_sparse, result_dtype, with_dtype
from ..data.factory import as_points, learner_for
from ..data.gpu.names import Device, device_of
from ..data.interface import Learner
from ..data.parts.blocks import Batch, joined
from ..data.parts.labelling import Labelling
from ..data.parts.local import in_memory
from ..data.parts.parts import Parts
from ..data.weights import check_some_direction, zero_rows_of
from .checkpoint import NO_CHECKPOINT, Checkpoint
from .counts import CountSchedule
from .decay import DecaySchedule
from .draws import distinct_rows, total_weight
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
    parts: Parts,
    settings: MiniBatchSettings,
    progress: Progress = SILENT,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> Clustering:
    check_enough_rows(len(parts), settings.n_clusters)
    if checkpoint.saved:
        result = Clustering.from_state(checkpoint.saved)
    else:
        result = _train(parts, settings, progress)
        checkpoint.save_if_due(result.state)
    if settings.compute_labels:
        result = _labelled(result, parts, settings)
    progress.run_ended(result.n_iter, result.inertia, result.converged)
    return result


def _train(parts: Parts, settings: MiniBatchSettings, progress: Progress) -> Clustering:
    """The result has no labels, and its inertia is an estimate."""
    random = generator_for(settings.random_state)
    kind = DecaySchedule if settings.decays else CountSchedule
    schedule: Schedule = kind(parts, settings, random)
    progress.run_began(0, 1, schedule.most_steps)
    seeds = sampled_seeds(parts, schedule.init_size, settings, random, progress)
    learner = new_learner(
        parts.is_sparse, seeds, settings, settings.decays, device_of(parts.workers)
    )
    while not schedule.converged and schedule.n_steps < schedule.most_steps:
        schedule.advance(learner)
        progress.stepped(schedule.n_steps, schedule.mean_square)
    details = {
        "n_steps_": schedule.n_steps,
        "schedule_": schedule.name,
        "batch_size_": schedule.batch_size,
        "cluster_weights_": schedule.final_masses(learner),
        "mean_lengths_": learner.mean_lengths(np.arange(settings.n_clusters)),
    }
    centers = result_centers(learner, parts.dtype, settings)
    n_iter = -(-schedule.n_steps * schedule.batch_size // len(parts))
    inertia = schedule.mean_square * total_weight(parts)
    return Clustering(centers, None, None, inertia, n_iter, schedule.converged, details)


def new_learner(
    sparse_rows: bool,
    centers: Any,
    settings: MiniBatchSettings,
    may_miss: bool = False,
    device: Device = "cpu",
) -> Learner:
    ball = settings.l1_radius, settings.l1_epsilon
    return learner_for(
        sparse_rows, centers, settings.metric, *ball, settings.n_threads, may_miss, device
    )


def result_centers(learner: Learner, dtype: np.dtype, settings: MiniBatchSettings) -> Any:
    centers = with_dtype(learner.centers(np.arange(len(learner.masses))), result_dtype(dtype))
    return centers if settings.l1_radius is None else as_csr(centers)


def sampled_seeds(
    parts: Parts,
    init_size: int,
    settings: MiniBatchSettings,
    random: np.random.Generator,
    progress: Progress = SILENT,
) -> Any:
    """Seed from a sample of the rows. Of several seedings, keep the best on another sample."""
    if settings.has_fixed_start:
        return given_centers(settings.init, settings, parts)
    size, metric = settings.init_size or init_size, settings.metric
    size = 3 * settings.n_clusters if size < settings.n_clusters else size

    def sample(count: int) -> Parts:
        values, weights, _ = parts.take(distinct_rows(parts, count, random))
        if metric == "cosine" and len(zero_rows := zero_rows_of(values)):
            kept = np.delete(np.arange(values.shape[0]), zero_rows)
            values, weights = values[kept], None if weights is None else weights[kept]
        if values.shape[0] < settings.n_clusters:  # Too few rows have a weight and a direction.
            return parts
        return in_memory(Batch(values, weights), parts.workers)

    # Any sample gives random rows the same chances, so a small one will do.
    is_plain = settings.seeding == "random" and not parts.extent.is_weighted and metric != "cosine"
    seedings = [
        first_centers(sample(settings.n_clusters if is_plain else size), settings, random, progress)
        for _ in range(settings.n_runs)
    ]
    if len(seedings) > 1:
        judge = sample(size)
        seedings.sort(key=lambda centers: Labelling(judge, centers, metric).census().inertia)
    progress.seeded(settings.n_clusters, settings.n_clusters)
    return seedings[0]


def _labelled(trained: Clustering, parts: Parts, settings: MiniBatchSettings) -> Clustering:
    """With the labels and inertia of every row. A centre that no row wants moves to a far row."""
    centers, labelling = trained.centers, Labelling(parts, trained.centers, settings.metric)
    census = labelling.census()
    check_some_direction(census.weights.sum())
    for _ in range(_MOST_REFILLS if settings.reassignment_ratio else 0):
        empty = np.flatnonzero(census.weights == 0)
        far = labelling.farthest(len(empty)) if len(empty) else empty
        if len(far) == 0:
            break
        moved, rows, places = empty[: len(far)], parts[far], np.arange(len(far))
        # A learner makes of a row what it would of any centre: it scales and projects it.
        learner = new_learner(is_sparse(rows), as_points(rows, settings.metric), settings)
        replace_centers(learner, places, rows, np.ones(len(far)))
        trained.details["mean_lengths_"][moved] = learner.mean_lengths(places)
        order = np.arange(settings.n_clusters)
        order[moved] = len(order) + places
        new = result_centers(learner, parts.dtype, settings)
        centers = joined([Batch(centers), Batch(new)]).values[order]
        labelling.move(centers, moved)
        census = labelling.census()
    found = {"labels": labelling.labels(), "sizes": census.sizes, "inertia": census.inertia}
    return dataclasses.replace(trained, centers=centers, **found)
