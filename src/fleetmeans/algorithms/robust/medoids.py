"""K-medoids: which rows are searched, restarts, and labels for every row."""

from typing import Any

import numpy as np

from ...data.checks import result_dtype, with_dtype
from ...data.parts.blocks import Batch
from ...data.parts.parts import Parts
from ...data.robust.pairs import distances_to, pairs_of
from ...data.room import check_room
from ...data.spread import MeasuredLabelling
from ...data.workers import Workers
from ..progress import Progress
from ..result import Clustering
from ..settings import generator_for
from ..starts import user_centers
from ..usable_sample import Usable, usable_sample, weights_of
from .seeding import remote_rows, seed_rows
from .settings import MedoidSettings
from .swaps import Swaps

AUTO_SAMPLE, AUTO_SAMPLE_PER_CLUSTER = 20_000, 20
# Before all candidates are tried, this share of them is, a few times.
_FIRST_SHARE = 1 / 16


def cluster_by_medoids(parts: Parts, settings: MedoidSettings, progress: Progress) -> Clustering:
    workers, random = parts.workers, generator_for(settings.random_state)
    numbers, values, weights, is_sample = _searched_rows(parts, settings, random)
    remote = remote_rows(Batch(values, weights), settings, workers)
    kept = np.flatnonzero(~remote)
    rows = Batch(values[kept] if remote.any() else values, weights[kept])
    runs = _runs(rows, settings, random, workers, progress)
    _, medoids, n_iter, converged = min(runs, key=lambda run: run[0])
    centers = with_dtype(rows.values[medoids], result_dtype(parts.dtype))
    labelling = MeasuredLabelling(parts, centers, settings.metric)
    sizes, inertia = labelling.census().sizes, float(labelling.spread().distances.sum())
    details = {
        "medoid_indices_": numbers[kept[medoids]],
        "n_sampled_": len(numbers) if is_sample else None,
        "restart_inertias_": np.array([run[0] for run in runs]),
        "n_remote_": int(remote.sum()),
    }
    return Clustering(centers, labelling.labels(), sizes, inertia, n_iter, converged, details)


def _searched_rows(parts: Parts, settings: MedoidSettings, random: np.random.Generator) -> Usable:
    count, size = settings.n_clusters, settings.sample_size
    if size == "auto":
        size = max(AUTO_SAMPLE, AUTO_SAMPLE_PER_CLUSTER * count)
    size = min(int(size or len(parts)), len(parts))
    # Copies of the rows and their codes; distances to the medoids, twice, and to candidates.
    row_bytes = 2.5 * parts.extent.nbytes / len(parts) + 16 * count + 1024
    check_room(parts, size * row_bytes, f"Searching {size:,} rows for medoids", "lower sample_size")
    return usable_sample(parts, settings.metric, size, random)


def _runs(
    rows: Batch,
    settings: MedoidSettings,
    random: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> list[tuple[float, np.ndarray, int, bool]]:
    """The loss of each run, its medoids, its passes and whether it converged."""
    pairs, runs = pairs_of(rows.values, settings.metric, workers), []
    for number in range(settings.n_runs):
        progress.run_began(number, settings.n_runs, settings.max_iter)
        if isinstance(settings.init, str):
            first = seed_rows(rows, settings, random, workers, progress)
        else:
            centers = user_centers(rows.values, settings, random)
            first = _nearest_rows(rows.values, centers, settings.metric, workers)
        progress.seeded(settings.n_clusters, settings.n_clusters)
        swaps = Swaps(pairs, weights_of(rows), first)
        # Each late swap costs another pass, so the likely swaps are made first.
        n_first = int(_FIRST_SHARE * rows.n_rows)
        if n_first > settings.n_clusters:
            swaps.descend(random.choice(rows.n_rows, n_first, replace=False), 1)
            swaps.descend(swaps.nearest_first()[:n_first], 2)
        n_iter, converged = swaps.descend(
            swaps.nearest_first(), settings.max_iter, progress.iterated
        )
        progress.run_ended(n_iter, swaps.loss, converged)
        runs.append((swaps.loss, swaps.medoids, n_iter, converged))
    return runs


def _nearest_rows(values: Any, centers: Any, metric: str, workers: Workers) -> np.ndarray:
    """For each centre in turn, the nearest row that no earlier centre took."""
    table, taken = distances_to(values, centers, metric, workers), []
    for column in table.T:
        taken.append(column.argmin())
        table[taken[-1]] = np.inf
    return np.array(taken)
