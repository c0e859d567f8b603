"""K-medians (Bradley, Mangasarian and Street, NIPS 1996): Lloyd's steps by Manhattan distance."""

import numpy as np

from ...data.checks import as_dense, check_values, result_dtype
from ...data.parts.blocks import Batch
from ...data.parts.parts import Parts
from ...data.robust.manhattan import ManhattanFinder
from ...data.robust.medians import move_to_medians
from ...data.room import check_room
from ...data.weights import farthest_of, sizes_of, total_inertia
from ...data.workers import Workers
from ..progress import Progress
from ..result import Clustering
from ..settings import generator_for
from ..starts import user_centers
from ..usable_sample import weights_of
from .seeding import remote_rows, seed_rows
from .settings import MedianSettings

# Labels, distances, weights and orders of rows, and the columns that medians are selected from.
_ROW_BYTES = 96


def cluster_by_medians(parts: Parts, settings: MedianSettings, progress: Progress) -> Clustering:
    rows, workers, random = _held(parts), parts.workers, generator_for(settings.random_state)
    remote = remote_rows(rows, settings, workers)
    ordinary = Batch(rows.values, weights_of(rows) * ~remote)
    best, inertias = None, []
    for number in range(settings.n_runs):
        progress.run_began(number, settings.n_runs, settings.max_iter)
        if isinstance(settings.init, str):
            first = rows.values[seed_rows(ordinary, settings, random, workers, progress)]
        else:
            first = as_dense(user_centers(rows.values, settings, random))
        progress.seeded(settings.n_clusters, settings.n_clusters)
        centers = first.astype(result_dtype(parts.dtype))
        result = _run(rows, weights_of(ordinary), centers, settings.max_iter, workers, progress)
        inertias.append(result.inertia)
        if best is None or result.inertia < best.inertia:
            best = result
    assert best is not None
    best.details = {"n_remote_": int(remote.sum()), "restart_inertias_": np.array(inertias)}
    return best


def _held(parts: Parts) -> Batch:
    """All the rows as one dense array: a median cannot be merged from those of parts."""
    size = len(parts) * (_ROW_BYTES + parts.is_sparse * parts.shape[1] * parts.dtype.itemsize)
    if parts.whole is None:
        size += 2 * parts.extent.nbytes  # Joining the parts copies them.
    purpose = "KMedians holds every row in memory as a dense array. That"
    check_room(parts, size, purpose, "use KMedoids, which searches a sample and streams the rest")
    rows = parts.gathered()
    check_values(rows.values)
    return Batch(as_dense(rows.values), rows.weights)


def _run(
    rows: Batch,
    seed_weights: np.ndarray,
    centers: np.ndarray,
    max_iter: int,
    workers: Workers,
    progress: Progress,
) -> Clustering:
    """`centers` are changed in place, so each median is rounded to their dtype at once."""
    values, weights, _ = rows
    labels, distances = ManhattanFinder(centers).closest(values, workers)
    stale, n_moved, n_iter = np.ones(len(centers), bool), len(labels), 0
    while stale.any() and n_iter < max_iter:
        progress.iterated(n_iter, total_inertia(distances, weights), n_moved)
        empty = np.flatnonzero(np.bincount(labels, weights, len(centers)) == 0)
        if len(empty):
            far = farthest_of(distances, labels, seed_weights, len(empty))
            labels[far.rows] = empty[: len(far.rows)]
            stale[far.labels] = stale[labels[far.rows]] = True
            stale &= np.bincount(labels, weights, len(centers)) > 0
        move_to_medians(values, weights, labels, np.flatnonzero(stale), centers, workers)
        old, (labels, distances) = labels, ManhattanFinder(centers).closest(values, workers)
        moved = np.flatnonzero(labels != old)
        stale[:], n_moved, n_iter = False, len(moved), n_iter + 1
        stale[labels[moved]] = stale[old[moved]] = True
    inertia, converged = total_inertia(distances, weights), not stale.any()
    progress.run_ended(n_iter, inertia, converged)
    sizes = sizes_of(labels, len(centers))
    return Clustering(centers, labels, sizes, inertia, n_iter, converged, {})
