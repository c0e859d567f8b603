"""Mini-batch k-means as in Sculley (WWW 2010): each centre is the mean of all that it was given.

The paper's v[c] is a centre's mass. When to reseed and to stop follows scikit-learn.
"""

import numpy as np

from ..data.checks import is_sparse
from ..data.factory import rows_for
from ..data.interface import Learner, Lesson
from ..data.parts.parts import Parts
from .draws import IndependentDraws
from .feed import Feed
from .reseeding import Reseeder
from .settings import MiniBatchSettings

_AUTO_BATCH_SIZE = 1024


def asked_batch_size(settings: MiniBatchSettings) -> int:
    return _AUTO_BATCH_SIZE if settings.batch_size == "auto" else int(settings.batch_size)


class CountSchedule:
    name = "count"

    def __init__(
        self,
        parts: Parts,
        settings: MiniBatchSettings,
        random: np.random.Generator,
    ) -> None:
        self._parts, self._settings, self._n_rows = parts, settings, len(parts)
        self.batch_size = min(asked_batch_size(settings), self._n_rows)
        self.most_steps = settings.max_steps or settings.max_iter * self._n_rows // self.batch_size
        self.init_size = 3 * self.batch_size
        self.n_steps, self.converged, self.mean_square = 0, False, np.nan
        most = self.most_steps * self.batch_size
        expected = most if settings.max_steps else 32 * self.batch_size
        self._feed = Feed(parts, IndependentDraws(parts, random), most, expected)
        self._reseeder = Reseeder(random)
        self._least, self._n_no_better = np.inf, 0
        self._tolerance = 0.0
        if settings.tol and not settings.max_steps:
            self._tolerance = settings.tol * rows_for(parts, settings.metric).mean_variance()

    def advance(self, learner: Learner) -> None:
        """Take as many steps as the learner likes to take at once."""
        count = min(learner.steps_at_once(self.batch_size), self.most_steps - self.n_steps)
        clusters = np.arange(len(learner.masses))
        before = learner.centers(clusters) if self._tolerance else None
        lesson, rows, _ = self._feed.teach(learner, np.ones(count), self.batch_size)
        self._watch_inertia(lesson, count)
        if before is not None and self.n_steps > 1:
            shift = learner.centers(clusters) - before
            self.converged |= bool(
                np.square(shift.data if is_sparse(shift) else shift).sum() <= self._tolerance
            )
        if not self.converged and self.n_steps < self.most_steps:
            ratio = self._settings.reassignment_ratio
            self._reseeder.after(learner, ratio, self._parts, rows, lesson.labels)

    def final_masses(self, learner: Learner) -> np.ndarray:
        return learner.masses.copy()

    def _watch_inertia(self, lesson: Lesson, count: int) -> None:
        """Stop when a moving average of the batches' inertia has not fallen for some steps."""
        share = min(2 * self.batch_size / (self._n_rows + 1), 1)
        patience = None if self._settings.max_steps else self._settings.max_no_improvement
        for square in lesson.squares.reshape(count, -1).mean(axis=1).tolist():
            self.n_steps += 1
            if self.n_steps <= 2:  # The first batch measures only the seeds.
                self.mean_square = square
            self.mean_square += share * (square - self.mean_square)
            if self.n_steps > 1 and patience is not None:
                self._n_no_better = 0 if self.mean_square < self._least else self._n_no_better + 1
                self._least = min(self._least, self.mean_square)
                self.converged |= self._n_no_better >= patience
