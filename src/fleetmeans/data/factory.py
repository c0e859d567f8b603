"""Choosing the implementation that suits an input."""

from typing import Any

from .checks import as_matrix, as_weights
from .dense.rows import DenseRows
from .interface import Rows
from .workers import Workers


def rows_for(X: Any, sample_weight: Any, metric: str, n_threads: int | None) -> Rows:
    """Check and prepare rows for fitting."""
    matrix = as_matrix(X)
    weights = as_weights(sample_weight, len(matrix))
    return DenseRows(matrix, weights, metric == "cosine", Workers(n_threads))
