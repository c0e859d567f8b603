"""The one driver of exact k-means: restarts, stopping, empty clusters and final labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.checks import as_centers
from ..data.interface import Rows
from .plusplus import plusplus_rows
from .progress import SILENT, Progress
from .random_rows import random_rows
from .scalable import scalable_rows
from .settings import Settings, check_enough_rows, generator_for

# A later run must win by more than rounding, or equal clusterings could swap their numbering.
_CLEAR_WIN = 1 - 1e-12


@dataclass
class Clustering:
    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    inertia_history: np.ndarray
    skipped_share: float
    algorithm: str
    converged: bool

    @property
    def n_iter(self) -> int:
        return len(self.inertia_history)

    def attributes(self) -> dict[str, Any]:
        """What a model keeps of this result, by the estimator's names."""
        return {
            "cluster_centers_": self.centers,
            "inertia_": self.inertia,
            "inertia_history_": self.inertia_history,
            "n_iter_": self.n_iter,
            "converged_": self.converged,
            "algorithm_": self.algorithm,
            "skipped_share_": self.skipped_share,
        }

    def unused_centers_warning(self) -> str | None:
        used = np.zeros(len(self.centers), bool)
        used[self.labels] = True
        if used.all():
            return None
        return (
            f"Number of distinct clusters ({used.sum()}) found smaller than n_clusters "
            f"({len(used)}). Possibly due to duplicate points in X."
        )


def cluster(
    rows: Rows, settings: Settings, progress: Progress = SILENT, X: Any = None
) -> Clustering:
    """The best of the runs that `settings` ask for. `X` is what a callable `init` is given."""
    check_enough_rows(rows.n_rows, settings.n_clusters)
    random = generator_for(settings.random_state)
    best = None
    for run in range(settings.n_runs):
        progress.run_began(run, settings.n_runs, settings.max_iter)
        centers = first_centers(rows, settings, random, progress, X)
        progress.seeded(len(centers), len(centers))
        result = _run(rows, centers, settings, progress)
        if best is None or result.inertia < best.inertia * _CLEAR_WIN:
            best = result
    assert best is not None
    return best


def first_centers(
    rows: Rows, settings: Settings, random: np.random.Generator, progress: Progress, X: Any
) -> np.ndarray:
    init, count = settings.init, settings.n_clusters
    if isinstance(init, str):
        if init == "random":
            return rows.take(random_rows(rows, count, random))
        seeding = plusplus_rows if init == "k-means++" else scalable_rows
        return rows.take(seeding(rows, count, random, progress))
    if callable(init):
        init = init(X, count, random_state=np.random.RandomState(random.integers(2**32)))
    centers = as_centers(init, "init", rows.spherical)
    mismatch = f"The shape of the initial centers {centers.shape} does not match the number of"
    if len(centers) != count:
        raise ValueError(f"{mismatch} clusters {count}.")
    if centers.shape[1] != rows.width:
        raise ValueError(f"{mismatch} features of the data {rows.width}.")
    return centers


def _run(rows: Rows, centers: np.ndarray, settings: Settings, progress: Progress) -> Clustering:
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
    possible = (len(history) + 1) * rows.n_rows * len(centers)
    skipped = 1 - partition.n_scored / possible
    return Clustering(
        centers, labels, inertia, np.array(history), skipped, partition.algorithm, converged
    )
