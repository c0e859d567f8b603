"""Choosing the implementation that suits an input. The sparse one is imported on first use."""

from typing import Any

import numpy as np

from ..kernels.projection import Ball
from .checks import as_matrix, is_sparse
from .dense.finder import DenseFinder
from .dense.learner import DenseLearner
from .dense.rows import DenseRows
from .interface import Finder, Learner, Rows
from .weights import as_weights
from .workers import Workers


def rows_for(X: Any, sample_weight: Any, metric: str, n_threads: int | None) -> Rows:
    """Check and prepare rows for fitting."""
    matrix = as_matrix(X)
    arguments = matrix, as_weights(sample_weight, matrix.shape[0]), metric == "cosine"
    if not is_sparse(matrix):
        return DenseRows(*arguments, Workers(n_threads))
    from .sparse.rows import SparseRows

    return SparseRows(*arguments, Workers(n_threads))


def finder_for(centers: Any, metric: str, sparse_rows: bool) -> Finder:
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
    values: Any,
    centers: Any,
    metric: str,
    l1_radius: float | None,
    l1_epsilon: float,
    n_threads: int | None,
    may_miss: bool = False,
) -> Learner:
    """A learner for rows like `values`, from checked centres that have no mass yet.

    If it `may_miss`, it can give a row to a centre that is not quite the nearest, to save time.
    """
    ball = Ball(np.inf if l1_radius is None else float(l1_radius), float(l1_epsilon))
    if not is_sparse(values):
        return DenseLearner(centers, metric == "cosine", ball, Workers(n_threads), may_miss)
    from .sparse.learner import SparseLearner

    return SparseLearner(centers, metric == "cosine", ball, Workers(n_threads))
