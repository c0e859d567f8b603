"""Choosing the implementation that suits an input. The sparse one is imported on first use."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernels.dense.source import source_of
from ..kernels.projection import Ball
from .checks import is_sparse
from .dense.encoded import take
from .dense.finder import DenseFinder
from .dense.learner import DenseLearner
from .dense.rows import DenseRows
from .interface import Finder, HeldRows, Learner, Rows
from .workers import Workers

if TYPE_CHECKING:
    from .parts.parts import Parts


def held_rows(
    values: Any, weights: np.ndarray | None, metric: str, workers: Workers, n_clusters: int = 0
) -> HeldRows:
    """Check and prepare a matrix from `checks.as_matrix` for fitting."""
    if not is_sparse(values):
        return DenseRows(values, weights, metric == "cosine", workers, n_clusters=n_clusters)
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


def finder_for(centers: Any, metric: str, sparse_rows: bool) -> Finder:
    if metric == "manhattan":
        from .robust.manhattan import ManhattanFinder

        return ManhattanFinder(centers)
    if metric not in ("euclidean", "cosine"):
        raise ValueError(f"The 'metric' parameter must be 'euclidean' or 'cosine', not {metric!r}.")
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
) -> Learner:
    """A learner from checked centres that have no mass yet.

    If it `may_miss`, it can give a row to a centre that is not quite the nearest, to save time.
    """
    ball = Ball(np.inf if l1_radius is None else float(l1_radius), float(l1_epsilon))
    if not sparse_rows:
        return DenseLearner(centers, metric == "cosine", ball, Workers(n_threads), may_miss)
    from .sparse.learner import SparseLearner

    return SparseLearner(centers, metric == "cosine", ball, Workers(n_threads))
