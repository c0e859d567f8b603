"""How far the rows of each cluster lie from its centre, by plain distances."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .parts.labelling import Labelling
from .parts.part import Needs, Part


class Spread(NamedTuple):
    """Sums for each cluster."""

    counts: np.ndarray  # of the rows that have a weight
    weights: np.ndarray
    distances: np.ndarray  # weighted, as are the squares
    squares: np.ndarray

    def joined(self, other: "Spread") -> "Spread":
        return Spread(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def spread_of(
    labels: np.ndarray, squares: np.ndarray, weights: np.ndarray | None, n_clusters: int
) -> Spread:
    weights = np.ones(len(labels)) if weights is None else weights
    terms = weights > 0, weights, weights * np.sqrt(squares), weights * squares
    clusters = labels.astype(np.intp)
    return Spread(*(np.bincount(clusters, term, n_clusters) for term in terms))


def _spread_of_part(centers: Any, directed: bool, part: Part) -> Spread:
    labels, squares = centers.nearest(part)
    return spread_of(labels, squares, part.usable_weights(directed), centers.query.centers.shape[0])


class MeasuredLabelling(Labelling):
    def spread(self, directed: bool = False) -> Spread:
        """If rows must be `directed`, rows of zeros are left out."""
        visit = partial(_spread_of_part, self._centers, directed)
        return self._parts.fold(visit, Spread.joined, Needs())
