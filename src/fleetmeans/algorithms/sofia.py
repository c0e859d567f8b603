"""What the `--init_type` and `--opt_type` of sofia-kmeans mean in terms of the engine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.checks import check_values
from ..data.factory import held_rows, learner_for
from ..data.interface import Learner
from ..data.workers import Workers
from .fitting import parts_of
from .lloyd import cluster
from .plusplus import plusplus_rows
from .progress import Progress
from .sampled_seeds import pick_by_square, pick_farthest, sampled_rows
from .settings import ExactSettings, check_enough_rows

_PICKS = {"sampling_kmeans_pp": pick_by_square, "sampling_farthest": pick_farthest}


@dataclass
class Training:
    values: Any  # a csr_array, as are all centres here
    l1_radius: float | None
    l1_epsilon: float
    random: np.random.Generator
    n_threads: int | None

    def seeds(self, init_type: str, count: int, sample_size: int, progress: Progress) -> Any:
        values, random = self.values, self.random
        check_enough_rows(values.shape[0], count)
        if init_type == "random":
            chosen = random.choice(values.shape[0], count, replace=False)
            check_values(values, rows=chosen)
        elif pick := _PICKS.get(init_type):
            chosen = sampled_rows(
                values, count, sample_size, pick, random, self.n_threads, progress
            )
        else:
            rows = held_rows(values, None, "euclidean", Workers(self.n_threads))
            chosen = plusplus_rows(rows, count, random, progress, n_trials=1)
        return values[chosen]

    def in_batches(self, centers: Any, n_steps: int, batch_size: int, progress: Progress) -> Any:
        learner, done = self._learner(centers), 0
        learner.masses[:] = 1  # sofia-kmeans counts a centre's seed as its first row.
        progress.run_began(0, 1, n_steps)
        while done < n_steps:
            count = min(learner.steps_at_once(batch_size), n_steps - done)
            batches = self.random.integers(self.values.shape[0], size=(count, batch_size))
            lesson = learner.learn(self.values, batches, np.ones(batches.size))
            done += count
            progress.stepped(done, float(lesson.squares.mean()))
        return learner.centers(np.arange(centers.shape[0]))

    def on_all_rows(self, centers: Any, max_iter: int, progress: Progress) -> Any:
        """Lloyd's iterations. They end once no label changes, since no centre can move again."""
        if self.l1_radius is None:
            settings = ExactSettings(
                centers.shape[0], centers, max_iter=max_iter, tol=0, n_threads=self.n_threads
            )
            return cluster(parts_of(self.values, None, settings), settings, progress).centers
        learner, n_rows = self._learner(centers), self.values.shape[0]
        every_row, weights, labels = np.arange(n_rows)[None], np.ones(n_rows), np.full(n_rows, -1)
        progress.run_began(0, 1, max_iter)
        for iteration in range(max_iter):
            learner.masses[:] = 0
            lesson = learner.learn(self.values, every_row, weights)
            n_moved, labels = int(np.count_nonzero(lesson.labels != labels)), lesson.labels
            progress.iterated(iteration, float(lesson.squares.sum()), n_moved)
            if n_moved == 0:
                break
        return learner.centers(np.arange(centers.shape[0]))

    def _learner(self, centers: Any) -> Learner:
        return learner_for(
            True, centers, "euclidean", self.l1_radius, self.l1_epsilon, self.n_threads
        )
