"""The one driver of exact k-means: restarts, stopping, empty clusters and final labels."""

from typing import Any

import numpy as np

from ..data.interface import Rows
from .minibatch import cluster_in_batches
from .progress import SILENT, Progress
from .result import Clustering
from .settings import ExactSettings, MiniBatchSettings, check_enough_rows, generator_for
from .starts import first_centers

# A later run must win by more than rounding, or equal clusterings could swap their numbering.
_CLEAR_WIN = 1 - 1e-12
_ANNEAL_PASSES = 10


def cluster(rows: Rows, settings: ExactSettings, progress: Progress = SILENT) -> Clustering:
    """The best of the runs that `settings` ask for."""
    check_enough_rows(rows.n_rows, settings.n_clusters)
    random = generator_for(settings.random_state)
    best = None
    for run in range(settings.n_runs):
        progress.run_began(run, settings.n_runs, settings.max_iter)
        if isinstance(settings.init, str) and settings.init == "anneal":
            centers = _annealed(rows, settings, random)
        else:
            centers = first_centers(rows, settings, random, progress)
        progress.seeded(settings.n_clusters, settings.n_clusters)
        result = _run(rows, centers, settings, progress)
        if best is None or result.inertia < best.inertia * _CLEAR_WIN:
            best = result
    assert best is not None
    return best


def _annealed(rows: Rows, settings: ExactSettings, random: np.random.Generator) -> Any:
    """Centres from mini-batches under a decaying step, with relocation."""
    training = MiniBatchSettings(
        settings.n_clusters,
        n_passes=_ANNEAL_PASSES,
        compute_labels=False,
        random_state=random,
        metric=settings.metric,
        n_threads=settings.n_threads,
    )
    return cluster_in_batches(rows.values, rows.weights, training).centers


def _run(rows: Rows, centers: Any, settings: ExactSettings, progress: Progress) -> Clustering:
    partition = rows.partition(centers, settings.algorithm, settings.memory_bytes)
    tolerance = settings.tol * rows.mean_variance() if settings.tol else 0.0
    history: list[float] = []
    converged = False
    while not converged and len(history) < settings.max_iter:
        n_moved = partition.assign()
        empty = partition.empty_clusters()
        farthest = partition.farthest_rows(len(empty)) if len(empty) else empty
        if len(empty) and not len(farthest):
            # Every row lies on its centre, and a mean could only round away from that.
            inertia, squared_shift = partition.stay(), 0.0
        else:
            inertia, squared_shift = partition.update(farthest, empty[: len(farthest)])
        progress.iterated(len(history), inertia, n_moved)
        history.append(inertia)
        converged = n_moved == 0 or bool(squared_shift <= tolerance)
    centers, labels, inertia = partition.finish()
    progress.run_ended(len(history), inertia, converged)
    possible = (len(history) + 1) * rows.n_rows * settings.n_clusters
    details = {
        "inertia_history_": np.array(history),
        "algorithm_": partition.algorithm,
        "skipped_share_": 1 - partition.n_scored / possible,
    }
    return Clustering(centers, labels, inertia, len(history), converged, details)
