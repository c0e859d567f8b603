"""What each cluster's rows are like: how many, how far from their centre, and their means."""

import functools
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .checks import as_csr, as_dense, is_sparse
from .parts.blocks import Batch, widened
from .parts.part import Needs, Part
from .parts.parts import Parts
from .preparing.fitted import Fitted
from .queries import Query

# Wider sparse rows are described as documents are: by their top columns, and not by their means.
WIDEST_TABLE, _N_TOP = 1000, 10
_VALUES_AT_ONCE = 1 << 20


class Profile(NamedTuple):
    """Sums by cluster. All but `sizes` are weighted."""

    sizes: np.ndarray
    weights: np.ndarray
    distances: np.ndarray
    sums: Any

    @classmethod
    def of(cls, batch: Batch, labels: np.ndarray, squares: np.ndarray, count: int) -> "Profile":
        from scipy.sparse import csc_array

        values, sums = batch.values, None
        weights = np.ones(len(labels)) if batch.weights is None else batch.weights
        members = csc_array((weights, labels, np.arange(len(labels) + 1)), (count, len(labels)))
        if is_sparse(values):
            sums = members.tocsr() @ as_csr(values)
        else:
            step = max(_VALUES_AT_ONCE // values.shape[1], count)
            runs = (slice(start, start + step) for start in range(0, len(labels), step))
            sums = sum(members[:, run] @ values[run].astype(np.float64) for run in runs)
        totals = (
            np.bincount(labels, each, count) for each in (weights, weights * np.sqrt(squares))
        )
        return cls(np.bincount(labels, minlength=count), *totals, sums)  # type: ignore[call-arg]

    def joined(self, other: "Profile") -> "Profile":
        width = max(self.sums.shape[1], other.sums.shape[1])
        sums = widened(self.sums, width) + widened(other.sums, width)
        return Profile(*map(np.add, self[:3], other[:3]), sums)  # type: ignore[call-arg]

    def table(self, fitted: Fitted) -> Any:
        """An Arrow table with a row for each cluster. One with no rows has no means."""
        from ..io.tables.appending import free_name
        from ..io.tables.converting import from_numpy, from_texts, table_of

        is_empty = self.weights == 0
        weights = np.where(is_empty, 1, self.weights)
        columns = {
            "cluster": np.arange(len(weights)),
            "n_rows": self.sizes,
            **({} if np.array_equal(self.sizes, self.weights) else {"weight": self.weights}),
            "share": self.weights / self.weights.sum(),
            "mean_distance": from_numpy(self.distances / weights, is_empty),
        }
        names, is_text = fitted.names, fitted.columns.coded.is_text
        if is_text or (is_sparse(self.sums) and self.sums.shape[1] > WIDEST_TABLE):
            tops = self.top_columns()
            shown = [" ".join(names[at] if names else str(at) for at in top) for top in tops]
            return table_of(
                columns | {"top_terms" if is_text else "top_columns": from_texts(shown)}
            )
        width = fitted.centers.shape[1]
        means = as_dense(widened(self.sums, width))[:, :width] / weights[:, None]
        for place, column in enumerate(fitted.in_user_units(means).T):
            name = names[place] if names else f"x{place}"
            name = free_name(name, columns) if name in columns else name
            columns[name] = from_numpy(column, is_empty)
        return table_of(columns)

    def top_columns(self) -> Iterable[list[int]]:
        """The columns in which each cluster's mean most exceeds that of all other rows."""
        sums, total = self.sums, self.weights.sum()
        everywhere = sums.sum(axis=0)
        for cluster, weight in enumerate(np.where(self.weights == 0, 1, self.weights)):
            own = slice(*sums.indptr[cluster : cluster + 2])
            places, values = sums.indices[own], sums.data[own]
            excess = values / weight - (everywhere[places] - values) / ((total - weight) or 1)
            best = np.lexsort((places, -excess))[:_N_TOP]
            yield places[best[excess[best] > 0]].tolist()


def _of_part(query: Query, given: tuple[np.ndarray, np.ndarray] | None, part: Part) -> Profile:
    own = slice(part.first, part.first + part.n_rows)
    found = (given[0][own], given[1][own]) if given else query.nearest(part.values, part.workers)
    return Profile.of(Batch(part.values, part.weights), *found, query.centers.shape[0])


def profile_of_parts(
    parts: Parts, query: Query, given: tuple[np.ndarray, np.ndarray] | None = None
) -> Profile:
    """Labels and squared distances are `given` if rows need not have their nearest centres."""
    return parts.fold(partial(_of_part, query, given), Profile.joined, Needs())


def profile_of_answers(answers: Iterable[tuple[Batch, Any]], count: int) -> Profile:
    """From `Query.of_reader`."""
    found = (
        Profile.of(batch, labels[:, 0], squares[:, 0], count)
        for batch, (labels, squares) in answers
    )
    return functools.reduce(Profile.joined, found)
