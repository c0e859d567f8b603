"""What sets a cluster, or one row, apart from all the rows."""

from typing import Any, NamedTuple

import numpy as np

from ...data.checks import as_dense
from .findings import Findings

_N_COLUMNS, _N_OF_A_ROW = 6, 4
# In standard deviations. A smaller difference sets nothing apart.
_LEAST_GAP = 0.1


class Trait(NamedTuple):
    name: str
    value: float  # in the user's units, as is `usual`
    usual: float
    gap: float  # in standard deviations, or for a term as a share of the cluster's first
    is_share: bool  # of the rows, which have this category


class Traits:
    def __init__(self, findings: Findings) -> None:
        self._profile, self._fitted = findings.profile, findings.fitted
        self._names, self._moments = self._fitted.names, findings.moments
        self.are_terms, preparation = self._moments is None, self._fitted.preparation
        has_categories = preparation is not None and preparation.categories
        self._first_share = preparation.n_numbers if preparation and has_categories else np.inf
        self._weights = np.where(self._profile.weights > 0, self._profile.weights, 1)
        if self._moments is None:
            self._tops = list(self._profile.top_columns())
            return
        self._usual = self._fitted.in_user_units(self._moments.mean[None])[0]
        self._deviations = np.sqrt(
            np.where(self._moments.variance > 0, self._moments.variance, np.inf)
        )

    def name(self, column: int) -> str:
        return self._names[column] if self._names else f"column {column}"

    def of_cluster(self, cluster: int) -> list[Trait]:
        if self._profile.weights[cluster] == 0:
            return []
        mean = self._profile.sums[cluster : cluster + 1] / self._weights[cluster]
        if self.are_terms:
            return self._terms(mean, np.array(self._tops[cluster], np.int64))
        gaps = self._gaps(mean := as_dense(mean))
        columns = _greatest(np.abs(gaps), _N_COLUMNS)
        return self._columns(mean, columns[np.abs(gaps[columns]) >= _LEAST_GAP])

    def of_row(self, row: Any, cluster: int, is_outlying: bool) -> list[Trait]:
        """A typical row is shown by its cluster's traits, and another by where it strays."""
        if row.shape[1] == 0:
            return []
        if self.are_terms:
            return self._terms(row, row.indices[_greatest(np.abs(row.data), 2 * _N_OF_A_ROW)])
        row = as_dense(row).astype(np.float64)
        mean = as_dense(self._profile.sums[cluster : cluster + 1]) / self._weights[cluster]
        scores = np.abs((row - mean)[0] if is_outlying else self._gaps(mean))
        if len(scores) > self._first_share:  # The categories that a row lacks say little of it.
            scores[(np.arange(len(scores)) >= self._first_share) & (row[0] == 0)] = -1
        columns = _greatest(scores, _N_OF_A_ROW)
        return self._columns(row, columns[scores[columns] >= 0])

    def _gaps(self, point: np.ndarray) -> np.ndarray:
        assert self._moments is not None
        return (point[0] - self._moments.mean) / self._deviations

    def _columns(self, point: np.ndarray, columns: np.ndarray) -> list[Trait]:
        values, gaps = self._fitted.in_user_units(point)[0], self._gaps(point)
        return [
            Trait(self.name(at), values[at], self._usual[at], gaps[at], at >= self._first_share)
            for at in columns.tolist()
        ]

    def _terms(self, point: Any, columns: np.ndarray) -> list[Trait]:
        stored = dict(zip(point.indices.tolist(), np.abs(point.data).tolist(), strict=True))
        weights = [stored[at] for at in columns.tolist()]
        return [
            Trait(self.name(at), weight, 0.0, weight / (max(weights) or 1), False)
            for at, weight in zip(columns.tolist(), weights, strict=True)
        ]


def _greatest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the greatest scores, from the greatest. Of equal ones, the first."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:count]]
