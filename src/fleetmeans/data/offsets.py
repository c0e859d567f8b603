"""Queries in which each centre adds its own offset to a squared distance.

An offset is one more column, which is its square root in the centre and 0 in the rows, so the usual
search finds the answer. Rows are copied for that a part at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .checks import as_centers, as_dense, check_values, is_sparse, scaled_rows
from .factory import finder_for

_VALUES_AT_ONCE = 1 << 21


def nearest_with_offsets(
    X: Any,
    centers: Any,
    offsets: np.ndarray,
    row_length: float | None,
    top: int,
    n_threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The `top` centres by squared distance plus offset, and those squared distances.

    Rows other than zeros are first scaled to `row_length`, if that is given.
    """
    offsets = offsets - offsets.min()
    finder = finder_for(_widened(centers, np.sqrt(offsets)), "euclidean", is_sparse(X))
    labels, squares = np.empty((X.shape[0], top), np.int32), np.empty((X.shape[0], top))
    for part, rows in _parts(X):
        if row_length is not None:
            lengths = np.sqrt(_squares(rows))
            rows = scaled_rows(rows, row_length / np.where(lengths > 0, lengths, 1))
        labels[part], squares[part] = finder.nearest(
            _widened(rows, np.zeros(rows.shape[0])), top, n_threads
        )
    return labels, np.maximum(squares - offsets[labels], 0)


def greatest_products(
    X: Any, centers: Any, top: int, n_threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and inner products, each of shape (rows, top), greatest first."""
    own = as_centers(centers, "cluster_centers_", False).astype(np.float64)
    own_squares = _squares(own)
    # Rows as long as the centres, so that neither side's square drowns the product.
    length = float(np.sqrt(own_squares.max())) or 1.0
    # One to spare, since the search cannot tell products that differ only by rounding.
    labels, _ = nearest_with_offsets(
        X, own, -own_squares, length, min(top + 1, len(own_squares)), n_threads
    )
    products = np.empty(labels.shape)
    for part, rows in _parts(X):
        labels[part][_squares(rows) == 0] = np.arange(labels.shape[1])
        for place, chosen in enumerate(labels[part].T):
            products[part, place] = _products(rows, own, chosen)
    order = np.lexsort((labels, -products))[:, :top]
    return np.take_along_axis(labels, order, 1), np.take_along_axis(products, order, 1)


def _products(rows: Any, centers: Any, labels: np.ndarray) -> np.ndarray:
    if not is_sparse(rows):
        return np.einsum("ij,ij->i", rows, as_dense(centers[labels]))
    owners = np.repeat(np.arange(len(labels)), np.diff(rows.indptr))
    met = np.asarray(as_dense(centers[labels[owners], rows.indices])).ravel()
    return np.bincount(owners, rows.data * met, len(labels))


def _parts(X: Any) -> Iterator[tuple[slice, Any]]:
    step = max(_VALUES_AT_ONCE // (X.nnz // X.shape[0] + 1 if is_sparse(X) else X.shape[1]), 1)
    for start in range(0, X.shape[0], step):
        part = slice(start, start + step)
        check_values(X, rows=range(X.shape[0])[part])
        yield part, X[part].astype(np.float64)


def _squares(matrix: Any) -> np.ndarray:
    if is_sparse(matrix):
        return np.asarray(matrix.power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", matrix, matrix)


def _widened(matrix: Any, column: np.ndarray) -> Any:
    if not is_sparse(matrix):
        return np.column_stack([matrix, column])
    from scipy import sparse

    return sparse.hstack([matrix, sparse.csr_array(column[:, None])], "csr")
