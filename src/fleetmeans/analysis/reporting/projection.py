"""Placing a sample of the rows on the plane in which their clusters lie farthest apart."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...data.checks import is_sparse
from ...data.factory import as_points

# The spread within clusters counts for this much, and so decides only where there are under three.
_WITHIN = 0.02
_N_STEPS, _N_VECTORS = 12, 6


class Plane(NamedTuple):
    points: np.ndarray  # (rows, 2)
    share: float  # of the sample's variance


def plane_of(values: Any, labels: np.ndarray, metric: str) -> Plane:
    """The main axes of the clusters' means, by subspace iteration, which keeps sparse rows so."""
    rows = as_points(values, metric)
    if is_sparse(rows):
        used, columns = np.unique(rows.indices, return_inverse=True)
        rows = csr_array((rows.data, columns, rows.indptr), (len(labels), max(len(used), 1)))
    else:
        rows = rows - rows.mean(axis=0)
    rows = rows / (abs(rows).max() or 1)
    groups = np.unique(labels, return_inverse=True)[1]
    members = csr_array((np.ones(len(labels)), (groups, np.arange(len(labels)))))
    sizes = np.bincount(groups)[:, None]

    def centered(axes: np.ndarray) -> np.ndarray:
        points = rows @ axes
        return points - points.mean(axis=0)

    def spread(axes: np.ndarray) -> np.ndarray:
        points = centered(axes)
        return rows.T @ ((members @ points / sizes)[groups] + _WITHIN * points)

    axes = np.random.default_rng(0).standard_normal((rows.shape[1], _N_VECTORS))
    for _ in range(_N_STEPS):
        axes = np.linalg.qr(spread(axes))[0]
    axes = axes @ np.linalg.eigh(axes.T @ spread(axes))[1][:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])
    points = np.zeros((len(labels), 2))
    points[:, : axes.shape[1]] = centered(axes)
    total = (rows * rows).sum() - len(labels) * np.square(rows.mean(axis=0)).sum()
    return Plane(points, min(np.square(points).sum() / total, 1) if total > 0 else 1.0)
