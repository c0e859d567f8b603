"""Mini-batches under a decaying step, after e-means (Bessa et al., arXiv 2611.09501).

A centre is a moving average of its rows' sums over a moving average of their weights. Rather than
shrink every sum by 1 - step, each batch weighs 1 / (1 - step) times the one before, so that a step
touches only the centres that its rows reach. The laws for batch size and step are our own.
"""

import math

import numpy as np

from ..data.interface import Learner
from ..data.parts.parts import Parts
from .draws import ShuffledDraws, total_weight
from .feed import Feed
from .relocation import Relocator
from .reseeding import means_of, replace_centers
from .settings import MiniBatchSettings

# Sums are scaled back when weights have grown by this much, well inside float32's range.
_MOST_GAIN = 1e16
# Tuned on sift, xlmr and fashion with k from 256 to 8,192; a factor of 2 either way matters little.
# A window is the number of rows over which the past fades by a factor of e.
_BATCH_WINDOWS, _LAST_WINDOW_PASSES, _RELOCATING_SHARE = 0.5, 4, 0.75


def _rows_to_read(n_rows: int, n_clusters: int) -> float:
    """Three passes; more for few rows, where they are cheap, and less where rows abound."""
    return min(max(3 * n_rows, min(20 * n_rows, 30_000)), max(4000 * n_clusters, 500_000))


class DecaySchedule:
    name = "decay"

    def __init__(
        self,
        parts: Parts,
        settings: MiniBatchSettings,
        random: np.random.Generator,
    ) -> None:
        self._parts, draws, n_clusters = parts, ShuffledDraws(parts, random), settings.n_clusters
        self._total_weight, n_rows = total_weight(parts), draws.n_listed
        total = (
            _rows_to_read(n_rows, n_clusters)
            if settings.n_passes == "auto"
            else float(settings.n_passes) * n_rows
        )
        self._is_cut_short = bool(settings.max_steps) or total > settings.max_iter * len(parts)
        total = min(total, settings.max_iter * len(parts))
        if settings.max_steps and settings.batch_size != "auto":
            total = settings.max_steps * min(int(settings.batch_size), n_rows)
        distinct = min(n_rows, total / 2)
        first_window = min(math.sqrt(distinct * n_clusters), distinct / 2)
        last_window = _LAST_WINDOW_PASSES * distinct
        wanted = (
            max(_BATCH_WINDOWS * first_window, 256)
            if settings.batch_size == "auto"
            else settings.batch_size
        )
        self.batch_size = max(min(int(wanted), n_rows), 1)
        self.most_steps = settings.max_steps or max(round(total / self.batch_size), 1)
        self.init_size = max(3 * n_clusters, 3072)
        self.n_steps, self.converged, self.mean_square = 0, False, np.nan
        self._step_range = [
            -math.expm1(-min(self.batch_size / window, 3)) for window in (first_window, last_window)
        ]
        self._feed = Feed(parts, draws, *[self.most_steps * self.batch_size] * 2)
        self._gain = 1.0
        self._relocates = settings.reassignment_ratio > 0 and n_clusters > 1
        self._relocator = Relocator(n_clusters)
        self._period = max(round(first_window / self.batch_size), 2)

    def advance(self, learner: Learner) -> None:
        until_relocation = self._period - self.n_steps % self._period
        count = min(
            learner.steps_at_once(self.batch_size), until_relocation, self.most_steps - self.n_steps
        )
        if self._gain > _MOST_GAIN:
            self._scale_back(learner)
        first, last = self._step_range
        done = (self.n_steps + np.arange(count)) / self.most_steps
        gains = self._gain / np.cumprod(1 - last - (first - last) * (1 + np.cos(np.pi * done)) / 2)
        lesson, rows, weights = self._feed.teach(learner, gains, self.batch_size)
        self._gain, self.n_steps = float(gains[-1]), self.n_steps + count
        self.converged = self.n_steps == self.most_steps and not self._is_cut_short
        self.mean_square = self._relocator.observe(lesson, rows, weights)
        if self._relocates and count == until_relocation and done[-1] < _RELOCATING_SHARE:
            self._relocator.relocate(learner, self._parts)

    def final_masses(self, learner: Learner) -> np.ndarray:
        return learner.masses * (self._total_weight / (learner.masses.sum() or 1))

    def _scale_back(self, learner: Learner) -> None:
        heavy = np.flatnonzero(learner.masses)
        masses = learner.masses[heavy] / self._gain
        replace_centers(learner, heavy, means_of(learner, heavy), masses, are_means=True)
        self._relocator.scale(1 / self._gain)
        self._gain = 1.0
