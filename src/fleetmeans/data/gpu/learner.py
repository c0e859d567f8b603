"""Mini-batch learning on a GPU, where the centres and their sums stay."""

from typing import Any

import numpy as np
import torch

from ...kernels.dense.sums import COUNT, WEIGHT
from ...kernels.projection import Ball, project_vector
from ..checks import as_dense, check_values
from ..dense.frame import choose_frame, large_offsets, spread_sample
from ..interface import Lesson
from ..workers import Workers
from .array import DeviceArray
from .groups import Groups
from .names import device_of, gpu_named
from .points import Points, frame_on
from .search import Search


class GpuLearner:
    """Implements `Learner`. Every row goes to its nearest centre, and a step waits once.

    Its tensors outlive a call, so they must not be made in the caller's inference mode.
    """

    @torch.inference_mode(False)
    def __init__(self, centers: Any, spherical: bool, ball: Ball, workers: Workers) -> None:
        self._gpu = gpu = gpu_named(device_of(workers))
        self._spherical, self._ball, self._workers = spherical, ball, workers
        self._centers = gpu.send(as_dense(centers), torch.float64)
        self._sums, self._groups = self._centers.clone(), Groups(gpu, len(self._centers))
        self._offsets = torch.zeros_like(self._centers[0])
        self._seeks_offsets = not spherical and ball.radius == np.inf
        self._is_projected = ball.radius == np.inf
        self._n_steps = 0
        self.masses = np.zeros(len(self._centers))
        self._choose_frame()

    def steps_at_once(self, batch_size: int) -> int:
        return 1

    @torch.inference_mode(False)
    def learn(self, values: Any, batches: np.ndarray, weights: np.ndarray) -> Lesson:
        pairs = zip(batches, weights.reshape(batches.shape), strict=True)
        lessons = [self._step(values, *pair) for pair in pairs]
        return Lesson(*map(np.concatenate, zip(*lessons, strict=True)))

    @torch.inference_mode(False)
    def give(
        self, values: Any, clusters: np.ndarray, weights: np.ndarray, are_means: bool = False
    ) -> None:
        rows, gpu = as_dense(values), self._gpu
        self._find_offsets(rows, np.arange(len(rows)))
        spherical = self._spherical and not are_means
        points = Points(gpu, gpu.send(rows, torch.float64), self._frame, spherical)
        (self.masses[:],) = gpu.fetch(
            self._absorb(points, gpu.send(clusters, torch.int32), weights)
        )

    def mean_lengths(self, clusters: np.ndarray) -> np.ndarray:
        lengths, weighty = np.ones(len(clusters)), (self.masses[clusters] > 0) & self._spherical
        if weighty.any():
            means = (
                self._taken(self._sums, clusters[weighty]) / self.masses[clusters[weighty], None]
            )
            lengths[weighty] = np.linalg.norm(means, axis=1)
        return lengths

    def centers(self, clusters: np.ndarray) -> np.ndarray:
        return self._taken(self._centers, clusters)

    def _taken(self, table: torch.Tensor, clusters: np.ndarray) -> np.ndarray:
        return table[self._gpu.send(clusters, torch.int64)].cpu().numpy()

    def _choose_frame(self) -> None:
        some = self.centers(spread_sample(len(self.masses), 64))
        self._frame = frame_on(self._gpu, choose_frame(some)[0])

    def _find_offsets(self, values: Any, rows: np.ndarray) -> None:
        """Once, from where the first rows and the seeds agree."""
        if self._seeks_offsets:
            some = rows[spread_sample(len(rows), 8)]
            check_values(values, rows=some)
            seeds = self.centers(spread_sample(len(self.masses), 8))
            offsets = large_offsets(np.concatenate([values[some], seeds]))
            self._offsets, self._seeks_offsets = self._gpu.send(offsets, torch.float64), False
            self._sums -= self._offsets

    def _step(self, values: Any, rows: np.ndarray, weights: np.ndarray) -> Lesson:
        gpu = self._gpu
        self._find_offsets(values, rows)
        self._n_steps += 1
        if self._n_steps > 1 and self._n_steps.bit_count() == 1:  # Centres drift ever more slowly.
            self._choose_frame()
        if isinstance(values, DeviceArray):
            batch = values.tensor(gpu, self._workers)[gpu.send(rows, torch.int64)]
        else:
            batch = DeviceArray(values[rows]).tensor(gpu, self._workers)
        points = Points(gpu, batch, self._frame, self._spherical)
        search = Search(points, self._groups)
        search.want_runners_up()
        search.run(self._centers)
        assert search.runners_up is not None
        masses = self._absorb(points, search.labels, weights)
        faults, self.masses[:], *lesson = gpu.fetch(
            points.faults, masses, search.labels, search.squares, search.runners_up
        )
        if faults[0]:
            check_values(values, rows=rows)
        return Lesson(*lesson)

    def _absorb(self, points: Points, labels: torch.Tensor, weights: np.ndarray) -> torch.Tensor:
        """Return the new masses."""
        gpu, width = self._gpu, points.width
        sent, masses = gpu.send(weights, torch.float64), gpu.send(self.masses, torch.float64)
        totals = points.totals(len(masses), labels, None, sent, self._offsets)
        fed = totals[:, width + COUNT, None] > 0
        self._sums.masked_fill_(fed & (masses[:, None] == 0), 0).add_(totals[:, :width])
        masses += totals[:, width + WEIGHT]
        weighty = masses[:, None] > 0
        means = torch.where(weighty, self._sums / masses[:, None] + self._offsets, self._centers)
        if self._ball.radius < np.inf:
            fed |= not self._is_projected  # The seeds are projected after the first batch.
            self._project(means, masses, fed[:, 0].nonzero()[:, 0])
        if self._spherical:
            largest = means.abs().amax(1, keepdim=True)
            means /= largest
            means /= torch.linalg.vector_norm(means, dim=1, keepdim=True)
            fed &= largest > 0
        self._centers = torch.where(fed, means, self._centers)
        return masses

    def _project(self, means: torch.Tensor, masses: torch.Tensor, clusters: torch.Tensor) -> None:
        """Onto the L1 ball, by the CPU's kernel."""
        projected, scratch = means[clusters].cpu().numpy(), np.empty(means.shape[1] + 1)
        for mean in projected:
            project_vector(mean, self._ball, scratch)
        means[clusters] = self._gpu.send(projected, torch.float64)
        self._sums[clusters] = means[clusters] * masses[clusters, None]
        self._is_projected = True
