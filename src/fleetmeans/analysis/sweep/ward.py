"""Ward's merging (JASA 1963) of weighted points, which SciPy's version does not take."""

from typing import Any

import numpy as np

from ...data.checks import as_dense, is_sparse


def products_of(points: Any) -> np.ndarray:
    """Inner products of all pairs. Dense points are centred, or an offset would drown them."""
    points = points if is_sparse(points) else points - points.mean(axis=0)
    return as_dense(points @ points.T)


def merging_costs(products: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The inertia that merging each pair would add."""
    lengths = products.diagonal()
    costs = np.maximum(lengths + lengths[:, None] - 2 * products, 0) / (
        1 / weights + 1 / weights[:, None]
    )
    np.fill_diagonal(costs, np.inf)
    return costs


def ward_merges(products: np.ndarray, weights: np.ndarray) -> list[tuple[int, int]]:
    """Pairs (kept, absorbed), each the cheapest merge that is left."""
    costs, weights = merging_costs(products, weights), weights.copy()
    partners, each, merges = costs.argmin(axis=1), np.arange(len(weights)), []
    for _ in range(len(weights) - 1):
        kept = int(costs[each, partners].argmin())
        gone = int(partners[kept])
        merges.append((kept, gone))
        joint = (weights + weights[kept]) * costs[kept] + (weights + weights[gone]) * costs[gone]
        weights[kept] += weights[gone]
        joint = (joint - weights * costs[kept, gone]) / (weights + weights[kept])
        costs[kept] = costs[:, kept] = joint
        costs[gone] = costs[:, gone] = np.inf
        # A merged cluster is never nearer to another than both of its halves were.
        stale = np.flatnonzero((partners == kept) | (partners == gone) | (each == kept))
        partners[stale] = costs[stale].argmin(axis=1)
        partners[gone] = gone
    return merges


def groups_after(merges: list[tuple[int, int]], n_points: int) -> np.ndarray:
    groups = np.arange(n_points)
    for kept, gone in reversed(merges):
        groups[gone] = groups[kept]
    return np.unique(groups, return_inverse=True)[1]
