"""Choosing the implementation that suits an input. Sparse and GPU ones load on first use."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernels.dense.source import source_of
from ..kernels.projection import Ball
from .checks import is_sparse
from .dense.encoded import take
from .dense.finder import DenseFinder
from .dense.learner import DenseLearner
from .dense.rows import DenseRows
from .gpu.names import Device, check_dense, check_installed, device_of, workers_for
from .interface import Finder, HeldRows, Learner, Rows
from .workers import Workers

if TYPE_CHECKING:
    from .parts.parts import Parts


def on_device(parts: "Parts", device: Device) -> "Parts":
    """The same rows, with their work done on the device. Samples of them inherit its `workers`."""
    if device == "cpu":
        return parts
    check_dense(parts.is_sparse)
    from .parts.local import LocalParts

    if not isinstance(parts, LocalParts):
        from .gpu.cluster import GpuCluster

        return GpuCluster(parts, device)
    check_installed()
    from .gpu.placing import on_gpus

    return on_gpus(parts, device)


def dense_rows_kind(workers: Workers) -> Any:
    if device_of(workers) == "cpu":
        return DenseRows
    check_installed()
    from .gpu.rows import GpuRows

    return GpuRows


def held_rows(
    values: Any, weights: np.ndarray | None, metric: str, workers: Workers, n_clusters: int = 0
) -> HeldRows:
    """Check and prepare a matrix from `checks.as_matrix` for fitting."""
    if not is_sparse(values):
        return dense_rows_kind(workers)(
            values, weights, metric == "cosine", workers, n_clusters=n_clusters
        )
    if device_of(workers) != "cpu":
        check_dense(sparse_rows=True)
    from .sparse.rows import SparseRows

    return SparseRows(values, weights, metric == "cosine", workers)


def rows_for(parts: "Parts", metric: str) -> Rows:
    if parts.whole is not None:
        rows = held_rows(
            parts.whole.values, parts.whole.weights, metric, parts.workers, parts.budget.n_clusters
        )
        if isinstance(rows, DenseRows):
            rows.bounds_limit = parts.budget.for_bounds(*parts.shape, parts.held_bytes)
        return rows
    if not parts.is_sparse:
        from .parts.dense import PartedDenseRows

        return PartedDenseRows(parts, metric == "cosine")
    from .parts.sparse import PartedSparseRows

    return PartedSparseRows(parts, metric == "cosine")


def as_points(values: Any, metric: str) -> Any:
    """Checked rows as first centres: as `HeldRows.take` gives them."""
    if is_sparse(values):
        from .sparse.rows import sparse_points

        return sparse_points(values, metric == "cosine")
    return take(source_of(values, metric == "cosine"), np.arange(len(values)))


def finder_for(centers: Any, metric: str, sparse_rows: bool, device: Device = "cpu") -> Finder:
    if metric == "manhattan":
        from .robust.manhattan import ManhattanFinder

        return ManhattanFinder(centers)
    if metric not in ("euclidean", "cosine"):
        raise ValueError(f"The 'metric' parameter must be 'euclidean' or 'cosine', not {metric!r}.")
    if device != "cpu":
        check_dense(sparse_rows)
        check_installed()
        from .gpu.finder import GpuFinder

        return GpuFinder(centers, metric == "cosine", device)
    if not sparse_rows:
        return DenseFinder(centers, metric == "cosine")
    from .sparse.finder import SparseFinder

    return SparseFinder(centers, metric == "cosine")


def nearest_of(
    values: Any, centers: Any, metric: str, n_threads: int | None, top: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    return finder_for(centers, metric, is_sparse(values)).nearest(values, top, n_threads)


def learner_for(
    sparse_rows: bool,
    centers: Any,
    metric: str,
    l1_radius: float | None,
    l1_epsilon: float,
    n_threads: int | None,
    may_miss: bool = False,
    device: Device = "cpu",
) -> Learner:
    """A learner from checked centres that have no mass yet.

    If it `may_miss`, it can give a row to a centre that is not quite the nearest, to save time.
    """
    ball = Ball(np.inf if l1_radius is None else float(l1_radius), float(l1_epsilon))
    if device != "cpu":
        check_dense(sparse_rows)
        check_installed()
        from .gpu.learner import GpuLearner

        return GpuLearner(centers, metric == "cosine", ball, workers_for(n_threads, device))
    if not sparse_rows:
        return DenseLearner(centers, metric == "cosine", ball, Workers(n_threads), may_miss)
    from .sparse.learner import SparseLearner

    return SparseLearner(centers, metric == "cosine", ball, Workers(n_threads))
