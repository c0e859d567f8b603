"""A whole fit: sampling if asked for, one of the two drivers, and balancing if asked for."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data.checks import as_matrix
from ..data.factory import on_device
from ..data.gpu.array import as_device_rows, on_host
from ..data.gpu.names import device_of
from ..data.memory import Budget
from ..data.parts.blocks import Batch, widened
from ..data.parts.labelling import Labelling
from ..data.parts.local import in_memory
from ..data.parts.parts import Parts
from ..data.parts.spool import Spool, parts_of_array
from ..data.preparing.learning import AS_THEY_ARE, Recipe, prepared, prepared_array
from ..data.preparing.preparation import Preparation
from ..data.reading.reader import Reader
from ..data.weights import as_weights, check_some_weight
from ..data.workers import Workers
from ..io.errors import Tell
from .balance import balanced, check_balance
from .checkpoint import NO_CHECKPOINT, Checkpoint, FileCheckpoint
from .draws import total_weight, weighted_sample
from .limits import bytes_in
from .lloyd import cluster
from .minibatch import cluster_in_batches
from .progress import SILENT, Progress
from .result import Clustering
from .robust.settings import RobustSettings
from .settings import ExactSettings, MiniBatchSettings, Settings, check_enough_rows, generator_for


def budget_for(settings: Settings) -> Budget:
    keeps_bounds = isinstance(settings, ExactSettings)
    return Budget(
        bytes_in(settings.memory_limit), settings.scratch_dir, settings.n_clusters * keeps_bounds
    )


def parts_of(X: Any, sample_weight: Any, settings: Settings) -> Parts:
    """An array, a sparse matrix or a tensor, ready for `fit_parts`."""
    device = settings.device
    on_gpu = as_device_rows(X, device)
    values = as_matrix(X) if on_gpu is None else on_gpu
    batch = Batch(values, as_weights(sample_weight, values.shape[0]))
    if device != "cpu":  # What is kept for each row will not be in the host's memory.
        return in_memory(batch, Workers(settings.n_threads), budget_for(settings))
    return parts_of_array(batch, budget_for(settings), Workers(settings.n_threads))


def fit_parts(
    parts: Parts, settings: ExactSettings | MiniBatchSettings, progress: Progress = SILENT
) -> Clustering:
    """A checkpoint is left for the caller to remove, once the result is safe."""
    check_enough_rows(len(parts), settings.n_clusters)
    check_balance(parts, settings)
    checkpoint = NO_CHECKPOINT
    if settings.checkpoint is not None:
        checkpoint = FileCheckpoint(parts, settings)
        settings = dataclasses.replace(settings, random_state=checkpoint.seed)
    parts = on_device(parts, settings.device)
    if settings.max_rows_per_cluster is None:
        result = _train(parts, settings, progress, checkpoint)
    else:
        result = _train_on_sample(parts, settings, progress, checkpoint)
    if settings.balance or settings.max_cluster_size is not None:
        result = balanced(parts, result, settings)
    return result


def recipe_of(settings: Settings) -> Recipe:
    return Recipe(settings.scale, settings.fill)


def among_prepared(settings: Any, preparation: Preparation | None) -> Any:
    """The settings for prepared rows: with their metric, and `init` scaled as they are."""
    if preparation is None:
        return settings
    init = settings.init
    return dataclasses.replace(
        settings,
        metric=preparation.metric(settings.metric),
        init=preparation.from_user_units(init, "init") if settings.has_fixed_start else init,
    )


def fit_array(
    X: Any,
    sample_weight: Any,
    settings: Any,
    progress: Progress,
    names: list[str] | None,
    tell: Tell,
    fit: Any = fit_parts,
) -> Clustering:
    """Prepare and fit rows in memory, whose columns may have names."""
    X = X if recipe_of(settings) == AS_THEY_ARE else on_host(X)
    raw = parts_of(X, sample_weight, settings)
    parts, preparation = prepared_array(raw, recipe_of(settings), names, tell)
    result = fit(parts, among_prepared(settings, preparation), progress)
    result.preparation = preparation
    return result


@contextlib.contextmanager
def fit_dataset(
    reader: Reader,
    sample_weight: Any,
    settings: Any,
    progress: Progress = SILENT,
    fit: Any = fit_parts,
) -> Iterator[tuple[Parts, Clustering]]:
    """Read, prepare and fit. The prepared parts can be visited again until the context ends."""
    first = as_matrix(settings.init, "init") if settings.has_fixed_start else None
    least_width = 0 if first is None else first.shape[1]
    loading = recipe_of(settings), sample_weight, settings.scheduler, least_width
    with prepared(reader, *loading) as (parts, preparation):
        if first is not None and not reader.states_width:
            settings = dataclasses.replace(settings, init=widened(first, parts.shape[1]))
        with reader.naming_files():
            if reader.dataset.weight_column is not None:
                check_some_weight(total_weight(parts))
            result = fit(parts, among_prepared(settings, preparation), progress)
        result.preparation = preparation
        yield parts, result


def _train(parts: Parts, settings: Any, progress: Progress, checkpoint: Checkpoint) -> Clustering:
    if isinstance(settings, RobustSettings):
        return settings.driver()(parts, settings, progress)
    driver = cluster_in_batches if isinstance(settings, MiniBatchSettings) else cluster
    return driver(parts, settings, progress, checkpoint)


def _train_on_sample(
    parts: Parts, settings: Any, progress: Progress, checkpoint: Checkpoint
) -> Clustering:
    """Labels and inertia are still of every row."""
    random = generator_for(settings.random_state)
    size = settings.n_clusters * settings.max_rows_per_cluster
    sample = weighted_sample(parts, settings.metric, size, random)
    if sample is None:
        return _train(parts, settings, progress, checkpoint)
    chosen = Spool(parts.budget).extend(_taken(parts, sample[0])).parts(sample[1], parts.workers)
    chosen = on_device(chosen, device_of(parts.workers))
    result = _train(
        chosen, dataclasses.replace(settings, random_state=random), progress, checkpoint
    )
    if result.labels is None:
        return result
    del chosen
    labelling = Labelling(parts, result.centers, settings.metric)
    inertia, sizes, *_ = labelling.census()
    return dataclasses.replace(result, labels=labelling.labels(), inertia=inertia, sizes=sizes)


def _taken(parts: Parts, rows: np.ndarray) -> Iterator[Batch]:
    for start in range(0, len(rows), parts.rows_at_once):
        values = parts.take(rows[start : start + parts.rows_at_once]).values
        yield Batch(values)
