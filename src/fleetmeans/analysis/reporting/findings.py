"""All that a report needs to know of the rows, gathered in one pass."""

from typing import Any

import numpy as np

from ...data.checks import as_csr, as_dense, is_sparse
from ...data.parts.blocks import Batch, widened
from ...data.preparing.fitted import Fitted
from ...data.preparing.moments import Moments, dense_moments
from ...data.profiles import WIDEST_TABLE, Profile
from ...data.weights import total_inertia, zero_rows_of
from .examples import Examples

_N_TYPICAL, _N_OUTLYING, _N_FARTHEST = 3, 2, 10
_MOST_MAPPED, _LEAST_MAPPED, _MOST_MAPPED_VALUES = 3000, 200, 1 << 22
_ROWS_AT_ONCE, _VALUES_AT_ONCE = 1 << 14, 1 << 22


class Findings:
    profile: Profile
    moments: Moments | None  # None if the rows are described by their largest values alone

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.n_rows, self.n_zero_rows, self.inertia = fitted, 0, 0, 0.0
        self.n_clusters, self.width = fitted.centers.shape
        self._random = np.random.default_rng(0)

    def add(self, batch: Batch, labels: np.ndarray, squares: np.ndarray) -> None:
        """The next rows. How they are cut into batches changes only the rounding of sums."""
        values = batch.values
        if is_sparse(values):  # SVM-light rows may be narrower or wider than the model.
            values = as_csr(widened(values, self.width))
            values = values[:, : self.width] if values.shape[1] > self.width else values
        batch = batch._replace(values=values)
        profile = Profile.of(batch, labels, squares, self.n_clusters)
        if self.n_rows == 0:
            self._begin(values)
        self.profile = self.profile.joined(profile) if self.n_rows else profile
        terms = np.sqrt(squares) if self.fitted.is_plain else squares
        self.inertia += total_inertia(terms, batch.weights)
        step = _ROWS_AT_ONCE
        if self._is_table:
            step = min(_VALUES_AT_ONCE // self.width + 1, step)
        for start in range(0, len(labels), step):
            run = slice(start, start + step)
            self._add_run(batch.cut(start, start + step), labels[run], squares[run])

    def _add_run(self, batch: Batch, labels: np.ndarray, squares: np.ndarray) -> None:
        if self._is_table:
            moments = dense_moments(as_dense(batch.values), batch.weights, False)
            self.moments = moments if self.moments is None else self.moments.joined(moments)
        barred = np.zeros(len(labels))
        if self.fitted.metric == "cosine":  # A row of zeros is neither near a centre nor far.
            barred[zero_rows := zero_rows_of(batch.values)] = np.inf
            self.n_zero_rows += len(zero_rows)
        for examples, keys in (
            (self.typical, squares),
            (self.outlying, -squares),
            (self.farthest, -squares),
            (self.sample, self._random.random(len(labels))),
        ):
            examples.add(batch, self.n_rows, labels, squares, keys + barred)
        self.n_rows += len(labels)

    def _begin(self, values: Any) -> None:
        sparse, is_narrow = is_sparse(values), self.width <= WIDEST_TABLE
        self._is_table = not self.fitted.columns.coded.is_text and (is_narrow or not sparse)
        self.moments = None
        shows_values = sparse or (is_narrow and self.n_clusters * self.width <= _VALUES_AT_ONCE)
        self.typical = Examples(self.n_clusters, _N_TYPICAL, shows_values)
        self.outlying = Examples(self.n_clusters, _N_OUTLYING, shows_values)
        self.farthest = Examples(1, _N_FARTHEST, shows_values)
        n_mapped = _MOST_MAPPED if sparse else max(_MOST_MAPPED_VALUES // self.width, _LEAST_MAPPED)
        self.sample = Examples(1, min(n_mapped, _MOST_MAPPED), True)
