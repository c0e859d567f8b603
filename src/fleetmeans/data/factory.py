"""Choosing the implementation that suits an input."""

from typing import Any

from .checks import as_matrix, as_weights
from .dense.queries import DenseQueries
from .dense.rows import DenseRows
from .interface import Queries, Rows
from .workers import Workers


def rows_for(X: Any, sample_weight: Any, metric: str, n_threads: int | None) -> Rows:
    """Check and prepare rows for fitting."""
    matrix = as_matrix(X)
    weights = as_weights(sample_weight, len(matrix))
    return DenseRows(matrix, weights, metric == "cosine", Workers(n_threads))


def queries_for(X: Any, centers: Any, metric: str, n_threads: int | None) -> Queries:
    """Pair rows with a model's centres."""
    matrix, centers = as_matrix(X), as_matrix(centers, "cluster_centers_")
    if matrix.shape[1] != centers.shape[1]:
        raise ValueError(f"X has {matrix.shape[1]} columns, but the model has {centers.shape[1]}.")
    return DenseQueries(matrix, centers, metric == "cosine", Workers(n_threads))
