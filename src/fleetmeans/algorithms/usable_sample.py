"""A sample in memory of the rows that can move a centre."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..data.checks import check_values
from ..data.parts.blocks import Batch
from ..data.parts.part import Needs, Part
from ..data.parts.parts import Parts
from ..data.weights import check_some_direction
from .draws import weighted_sample


class Usable(NamedTuple):
    numbers: np.ndarray
    values: Any  # checked
    weights: np.ndarray  # what each row stands for, which is above 0
    is_sample: bool


def _usable_rows(directed: bool, part: Part) -> np.ndarray:
    weights = part.usable_weights(directed)
    return part.first + (np.arange(part.n_rows) if weights is None else np.flatnonzero(weights))


def usable_sample(parts: Parts, metric: str, size: int, random: np.random.Generator) -> Usable:
    """All the usable rows, if they are no more than `size`."""
    if sample := weighted_sample(parts, metric, size, random):
        return Usable(sample[0], parts.take(sample[0]).values, sample[1], True)
    directed = metric == "cosine"
    numbers = np.concatenate(parts.collect(partial(_usable_rows, directed), Needs(float(directed))))
    check_some_direction(len(numbers))
    if parts.whole is not None and len(numbers) == len(parts):
        check_values((rows := parts.whole).values)
    else:
        rows = parts.take(numbers)
    return Usable(numbers, rows.values, weights_of(rows), False)


def weights_of(rows: Batch) -> np.ndarray:
    return np.ones(rows.n_rows) if rows.weights is None else rows.weights
