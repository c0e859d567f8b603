"""What a user should be told about the rows that are about to be clustered."""

import operator
from typing import Any

import numpy as np

from ..checks import as_dense
from ..parts.part import Needs, Part
from ..parts.parts import Parts
from ..reading.oddities import Oddity, totals_of
from .moments import dense_moments, moments_of

_NEARLY_ALL, _SUSPECT = 0.95, 0.8
_VALUES_GLANCED_AT, _LEAST_ROWS = 1 << 16, 256


def _largest_share(variances: np.ndarray) -> float:
    return float(variances.max() / variances.sum()) if np.count_nonzero(variances) > 1 else 0.0


def dominant_column_advice(parts: Parts, names: list[str], is_scaled: bool) -> str | None:
    """Evenly spaced rows are glanced at, and only a suspect costs a pass over them all."""
    count = min(max(_VALUES_GLANCED_AT // parts.shape[1], _LEAST_ROWS), len(parts))
    if parts.shape[1] * count > 1 << 22:
        count = max((1 << 22) // parts.shape[1], 2)
    some = parts.take(np.arange(count) * len(parts) // count)
    glance = dense_moments(as_dense(some.values), some.weights, False)
    if _largest_share(glance.variance) < _SUSPECT:
        return None
    columns, moments = moments_of(parts)
    if (share := _largest_share(moments.variance)) < _NEARLY_ALL:
        return None
    remedy = "Look for outliers in it." if is_scaled else "Try scale='standard' (--scale standard)."
    return (
        f"Column {names[columns[moments.variance.argmax()]]!r} accounts for "
        f"{np.floor(1000 * share) / 10:g}% of the squared distance between rows, so the other "
        f"columns hardly count. {remedy}"
    )


def empty_documents(rows: Any) -> Oddity:
    meaning = "no term of the vocabulary. Such a document gets cluster 0, at distance 1."
    return Oddity(meaning, int(np.count_nonzero(np.diff(rows.indptr) == 0)))


def _empty_in(part: Part) -> list[Oddity]:
    return [empty_documents(part.values)]


def empty_documents_in(parts: Parts) -> list[Oddity]:
    return totals_of(parts.fold(_empty_in, operator.add, Needs()))
