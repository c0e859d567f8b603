"""What a fit returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass
class Clustering:
    centers: Any  # an array, or a CSR array for sparse rows and for an L1 radius
    labels: np.ndarray | None  # None if they were not wanted
    inertia: float
    n_iter: int
    converged: bool
    details: dict[str, Any]  # the fitted attributes that only one estimator has

    @cached_property
    def sizes(self) -> np.ndarray | None:
        if self.labels is None:
            return None
        sizes = np.zeros(self.centers.shape[0], np.int64)
        for start in range(0, len(self.labels), 1 << 16):  # bincount widens what it is given.
            part = np.bincount(self.labels[start : start + (1 << 16)])
            sizes[: len(part)] += part
        return sizes

    def attributes(self) -> dict[str, Any]:
        """What a model keeps of this result, by the estimators' names."""
        attributes = {
            "cluster_centers_": self.centers,
            "inertia_": self.inertia,
            "n_iter_": self.n_iter,
            "converged_": self.converged,
        }
        if self.sizes is not None:
            shares = self.sizes / self.sizes.sum()
            attributes["imbalance_"] = len(shares) * float(np.square(shares).sum())
        return attributes | self.details

    def unused_centers_warning(self) -> str | None:
        if self.sizes is None or self.sizes.all():
            return None
        return (
            f"Number of distinct clusters ({np.count_nonzero(self.sizes)}) found smaller than "
            f"n_clusters ({len(self.sizes)}). Possibly due to duplicate points in X."
        )
