"""What a fit returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

_SAVED = "centers", "inertia", "n_iter", "converged", "details"


@dataclass
class Clustering:
    centers: Any  # an array, or a CSR array for sparse rows and for an L1 radius
    labels: Any  # an array, perhaps in a scratch file or on Dask's workers; None if not wanted
    sizes: np.ndarray | None
    inertia: float
    n_iter: int
    converged: bool
    details: dict[str, Any]  # the fitted attributes that only one estimator has
    squares: np.ndarray | None = None  # to each row's centre, where that may not be the nearest
    preparation: Any = None  # what made the rows, among which `centers` lie

    def state(self) -> dict[str, Any]:
        """What a checkpoint keeps: nothing of each row."""
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Clustering":
        return cls(labels=None, sizes=None, **{name: state[name] for name in _SAVED})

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

    def as_assigned(self, answers: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        """Batches with their nearest centres, or with their own where the fit was balanced."""
        first = 0
        for batch, answer in answers:
            own = slice(first, first + len(answer[0]))
            if self.squares is not None:
                answer = self.labels[own, None], self.squares[own, None]
            yield batch, answer
            first = own.stop

    def unused_centers_warning(self) -> str | None:
        if self.sizes is None or self.sizes.all():
            return None
        return (
            f"Number of distinct clusters ({np.count_nonzero(self.sizes)}) found smaller than "
            f"n_clusters ({len(self.sizes)}). Possibly due to duplicate points in X."
        )
