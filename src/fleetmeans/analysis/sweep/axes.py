"""Sparse rows along their principal axes.

A short document is nearest to whichever centre it is already a part of, so Lloyd's algorithm
stalls on text. Along the first few axes that noise is gone, and the topics remain.
"""

from typing import Any

import numpy as np

_SPARE_AXES, _ROUNDS = 8, 5


def along_axes(rows: Any, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to `count` coordinates, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    used, terms = np.unique(rows.indices, return_inverse=True)
    rows = type(rows)((rows.data, terms, rows.indptr), (rows.shape[0], max(len(used), 1)))
    image = random.normal(size=(rows.shape[0], min(count + _SPARE_AXES, rows.shape[0])))
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(image)[0]
        image = rows @ (rows.T @ (basis - basis.mean(axis=0)))
        image -= image.mean(axis=0)
    variances, axes = np.linalg.eigh(basis.T @ image)
    return (basis @ axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :count]
