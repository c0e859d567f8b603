"""The weights of rows."""

from typing import Any

import numpy as np

from ..kernels.counting import N_COUNTERS, count_labels
from .checks import RowError, is_sparse
from .gpu.array import on_host
from .interface import Far

# With `checks.LARGEST_VALUE`, this keeps weighted sums of squares finite.
LARGEST_WEIGHT = 1e80
# A sum is rebuilt once this many times its weight has left it, where a row counts for more the
# farther out it lies. Until then, cancellation has cost a centre at most about 1e-11 of a typical
# row's length.
MOST_CHURN = 2.0**16
# Sums for inertia that cancel to less than this share of their terms are measured instead.
LEAST_INERTIA = 1e-7


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """A float64 copy of the weights, one for each row."""
    if sample_weight is None:
        return None
    weights = some_weights(sample_weight, n_rows)
    check_some_weight(weights.any())
    return weights


def check_some_weight(has_some: Any) -> None:
    if not has_some:
        raise ValueError("sample_weight must contain at least one non-zero number.")


def some_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """As `as_weights` for some of the rows, whose weights may all be 0."""
    try:
        given = np.asarray(on_host(sample_weight))
        casting: Any = "unsafe" if given.dtype == object else "same_kind"
        weights = given.astype(np.float64, order="C", casting=casting)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold real numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    wrong = np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_WEIGHT)))
    if len(wrong):
        fault = f"sample_weight must be from 0 to {LARGEST_WEIGHT:g}, but it is {weights[wrong[0]]}"
        raise RowError(fault, int(wrong[0]))
    return weights


def zero_rows_of(values: Any, order: np.ndarray | None = None) -> np.ndarray:
    """Which rows, or which places in `order`, hold only zeros."""
    if is_sparse(values):
        counts = ((values if order is None else values[order]) != 0).sum(axis=1)
        return np.flatnonzero(np.asarray(counts).ravel() == 0)
    # Most rows show in their first columns that they do not.
    rows = np.flatnonzero((values[:, 0] if order is None else values[order, 0]) == 0)
    column, step = 1, 1
    while column < values.shape[1] and len(rows):
        numbers = rows if order is None else order[rows]
        rows = rows[~values[numbers, column : column + step].any(axis=1)]
        column, step = column + step, max(min(2 * step, (1 << 22) // max(len(rows), 1)), 1)
    return rows


def set_aside(
    zero_rows: np.ndarray, weights: np.ndarray | None, n_rows: int
) -> tuple[np.ndarray | None, float]:
    """Weights under which rows with no direction move no centre, and the weight that they had.

    That is also their inertia, as they are at distance 1 from every centre.
    """
    if len(zero_rows) == 0:
        return weights, 0.0
    weights = np.ones(n_rows) if weights is None else weights.copy()
    zero_weight = float(weights[zero_rows].sum())
    weights[zero_rows] = 0
    return weights, zero_weight


def check_some_direction(usable_weight: Any) -> None:
    if not usable_weight:
        raise ValueError("metric='cosine' needs a row that is not zero, with a weight above 0.")


def farthest_of(
    squares: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, count: int
) -> Far:
    if weights is not None:
        squares = np.where(weights > 0, squares, 0)
    least = np.partition(squares, -count)[-count] if count <= len(squares) else 0
    rows = np.flatnonzero(squares >= least if least > 0 else squares > 0)
    rows = rows[np.argsort(-squares[rows], kind="stable")[:count]]
    return Far(rows, squares[rows], labels[rows])


def sizes_of(labels: np.ndarray, n_clusters: int) -> np.ndarray:
    counts = np.zeros((n_clusters, N_COUNTERS), np.int64)
    count_labels(np.require(labels, np.int32, ["C", "W"]), counts)
    return counts.sum(axis=1)


def total_inertia(squares: np.ndarray, weights: np.ndarray | None) -> float:
    return float((squares if weights is None else squares * weights).sum())
