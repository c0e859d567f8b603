"""Scores that owe nothing to any contender: float64 NumPy."""

import numpy as np
from scipy import sparse


def _scores(X, centers):
    """Yield blocks of rows with their squared distances, by the expansion about the mean centre."""
    centers = np.asarray(centers, np.float64)
    origin = centers.mean(axis=0)
    moved = centers - origin
    step = max((1 << 23) // len(centers), 1)
    for start in range(0, len(X), step):
        rows = X[start : start + step] - origin
        squares = rows @ (-2 * moved.T) + np.square(moved).sum(axis=1)
        yield start, squares + np.square(rows).sum(axis=1)[:, None]


def _sparse_inertia(X, centers):
    by_term = np.ascontiguousarray(
        (centers.toarray() if sparse.issparse(centers) else centers).T, np.float64
    )
    lengths, total = np.square(by_term).sum(axis=0), 0.0
    for start in range(0, X.shape[0], 10_000):
        rows = X[start : start + 10_000].astype(np.float64)
        total += (lengths - 2 * (rows @ by_term)).min(axis=1).sum() + np.square(rows.data).sum()
    return float(total)


def inertia(X, centers):
    if sparse.issparse(X):
        return _sparse_inertia(X, centers)
    return float(sum(squares.min(axis=1).sum() for _, squares in _scores(X, centers)))


def wrong_labels(X, centers, labels):
    """How many labels are not the nearest centre by float64 differences."""
    wrong, centers = 0, np.asarray(centers, np.float64)
    for start, squares in _scores(X, centers):
        near = squares <= squares.min(axis=1, keepdims=True) + 1e-9 * squares.max(axis=1)[:, None]
        expected = squares.argmin(axis=1)
        for row in np.flatnonzero(near.sum(axis=1) > 1):
            expected[row] = np.square(centers - X[start + row]).sum(axis=1).argmin()
        wrong += int((expected != labels[start : start + len(expected)]).sum())
    return wrong
