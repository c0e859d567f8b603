"""Learning from batches that the caller brings one at a time."""

import dataclasses
from typing import Any

import numpy as np

from ..data.checks import check_values, is_sparse, scaled_rows
from ..data.gpu.array import names_for
from ..data.gpu.names import check_dense, names_in, workers_for
from ..data.interface import Learner
from ..data.parts.blocks import Batch, joined
from ..data.parts.local import in_memory
from .counts import asked_batch_size
from .minibatch import new_learner, sampled_seeds
from .reseeding import Reseeder, replace_centers
from .settings import MiniBatchSettings, generator_for


class Increments:
    """What `partial_fit` keeps between calls, besides centres and their weights."""

    def __init__(self, random_state: Any) -> None:
        self._random = generator_for(random_state)
        self._reseeder = Reseeder(self._random)
        self._held: list[Batch] = []
        self.learner: Learner | None = None
        self._made_for: tuple[Any, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"learner": None}  # It holds addresses, and `resume` makes another.

    def can_continue(self, values: Any, settings: MiniBatchSettings) -> bool:
        return self.learner is not None and self._made_for == _purpose(values, settings)

    def resume(
        self,
        values: Any,
        centers: Any,
        masses: np.ndarray,
        lengths: np.ndarray,
        settings: MiniBatchSettings,
    ) -> None:
        self.learner, self._made_for = (
            _learner_for(values, centers, settings),
            _purpose(values, settings),
        )
        if len(heavy := np.flatnonzero(masses)):
            means = scaled_rows(centers[heavy], lengths[heavy])
            replace_centers(self.learner, heavy, means, masses[heavy], are_means=True)

    def take(
        self, values: Any, weights: np.ndarray | None, settings: MiniBatchSettings
    ) -> Learner | None:
        """One step on all of these rows. Until there are enough to seed from, they are held."""
        check_dense(is_sparse(values) and settings.device != "cpu")
        if self.learner is None or not is_sparse(values):  # A sparse search checks them first.
            check_values(values)
        weights = np.ones(values.shape[0]) if weights is None else weights
        if self.learner is None:
            held = [*self._held, Batch(values, weights)]
            n_weighted = sum(np.count_nonzero(np.asarray(batch.weights)) for batch in held)
            if n_weighted < settings.n_clusters and not settings.has_fixed_start:
                self._held.append(Batch(values.copy(), weights))
                return None
            parts = in_memory(
                batch := joined(held),
                workers_for(settings.n_threads, _device_for(values, settings)),
            )
            values, weights = batch.values, np.asarray(batch.weights)
            size = asked_batch_size(settings)
            counting = dataclasses.replace(settings, schedule="count", n_passes="auto")
            seeds = sampled_seeds(parts, 3 * size, counting, self._random)
            self.learner = _learner_for(values, seeds, settings)
            self._held, self._made_for = [], _purpose(values, settings)
        rows = np.arange(len(weights))
        labels = np.where(weights > 0, self.learner.learn(values, rows[None], weights).labels, -1)
        self._reseeder.after(self.learner, settings.reassignment_ratio, values, rows, labels)
        return self.learner


def _learner_for(values: Any, centers: Any, settings: MiniBatchSettings) -> Learner:
    return new_learner(is_sparse(values), centers, settings, device=_device_for(values, settings))


def _device_for(values: Any, settings: MiniBatchSettings) -> str:
    return names_for(values, settings.device)[0]


def _purpose(values: Any, settings: MiniBatchSettings) -> tuple[Any, ...]:
    return (
        is_sparse(values),
        settings.metric,
        settings.l1_radius,
        settings.l1_epsilon,
        settings.n_threads,
        names_in(settings.device),
    )
