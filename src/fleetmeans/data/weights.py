"""The weights of rows."""

from typing import Any

import numpy as np

# With `checks.LARGEST_VALUE`, this keeps weighted sums of squares finite.
LARGEST_WEIGHT = 1e80
# A sum is rebuilt once this many times its weight has left it, where a row counts for more the
# farther out it lies. Until then, cancellation has cost a centre at most about 1e-11 of a typical
# row's length.
MOST_CHURN = 2.0**16


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """A float64 copy of the weights, one for each row."""
    if sample_weight is None:
        return None
    try:
        given = np.asarray(sample_weight)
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
        raise ValueError(
            f"sample_weight must be from 0 to {LARGEST_WEIGHT:g}, "
            f"but it is {weights[wrong[0]]} at row {wrong[0]}."
        )
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero number.")
    return weights


def has_direction(values: Any, rows: np.ndarray) -> np.ndarray:
    """Which of these rows are not all zeros."""
    return np.asarray((values[rows] != 0).sum(axis=1)).ravel() > 0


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
    if not weights.any():
        raise ValueError("metric='cosine' needs a row that is not zero, with a weight above 0.")
    return weights, zero_weight


def farthest_of(squares: np.ndarray, weights: np.ndarray | None, count: int) -> np.ndarray:
    """Up to `count` rows with a square and a weight above 0, by falling square and then number."""
    if weights is not None:
        squares = np.where(weights > 0, squares, 0)
    least = np.partition(squares, -count)[-count] if count <= len(squares) else 0
    rows = np.flatnonzero(squares >= least if least > 0 else squares > 0)
    return rows[np.argsort(-squares[rows], kind="stable")[:count]]


def total_inertia(squares: np.ndarray, weights: np.ndarray | None) -> float:
    return float((squares if weights is None else squares * weights).sum())
