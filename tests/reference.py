"""Plain float64 k-means in NumPy: what every algorithm must equal."""

import numpy as np


def squared_distances(X, centers):
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    if X.size * len(centers) < 100_000:
        return np.square(np.ascontiguousarray(X)[:, None] - centers).sum(axis=2)
    return np.stack([np.square(X - center).sum(axis=1) for center in centers], axis=1)


def unit_rows(X):
    X = np.asarray(X, np.float64)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def lloyd(X, init, max_iter, weights=None, cosine=False, watch=None):
    """Centres, labels and each iteration's inertia, with `tol=0`. `watch` sees each pass."""
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    X, centers = X.astype(np.float64), init.astype(np.float64)
    if cosine:
        X, centers = unit_rows(X), unit_rows(centers)
    weights = np.ones(len(X)) if weights is None else weights
    history, previous = [], None
    for _ in range(max_iter):
        squares = squared_distances(X, centers)
        if watch:
            watch(squares, centers)
        labels, own = squares.argmin(axis=1), squares.min(axis=1)
        history.append((own * weights).sum())
        members = labels.copy()
        empty = np.setdiff1d(np.arange(len(centers)), labels[weights > 0])
        off_center = np.flatnonzero(own * weights)
        farthest = off_center[np.argsort(-own[off_center], kind="stable")[: len(empty)]]
        members[farthest] = empty[: len(farthest)]
        old = centers.copy()
        for cluster in np.unique(members[weights > 0]):
            mine = (members == cluster) & (weights > 0)
            mean = (X[mine] * weights[mine, None]).sum(axis=0) / weights[mine].sum()
            centers[cluster] = mean / np.linalg.norm(mean) if cosine else mean
        if np.array_equal(labels, previous) or np.array_equal(centers, old):
            break
        previous = labels
    centers = centers.astype(dtype)
    return centers, squared_distances(X, centers).argmin(axis=1), np.array(history)
