"""The one driver of exact k-means: restarts, stopping, empty clusters and final labels."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from ..data.factory import rows_for
from ..data.interface import Far, Partition, Rows
from ..data.parts.labelling import Labelling
from ..data.parts.parts import Parts
from ..data.parts.spool import in_blocks
from .checkpoint import NO_CHECKPOINT, Checkpoint, State
from .minibatch import cluster_in_batches
from .progress import SILENT, Progress
from .result import Clustering
from .settings import ExactSettings, MiniBatchSettings, check_enough_rows, generator_for
from .starts import first_centers

# A later run must win by more than rounding, or equal clusterings could swap their numbering.
_CLEAR_WIN = 1 - 1e-12
_ANNEAL_PASSES = 10
_UNUSED = np.random.default_rng(0)  # Making a generator takes a twentieth of a small fit.


def cluster(
    parts: Parts,
    settings: ExactSettings,
    progress: Progress = SILENT,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    rows: Rows | None = None,
) -> Clustering:
    """The best of the runs that `settings` ask for. `rows` are the parts, if already prepared."""
    check_enough_rows(len(parts), settings.n_clusters)
    if checkpoint is not NO_CHECKPOINT:
        parts = in_blocks(parts)  # Only a run on parts has a state that is small enough to save.
    rows = rows or rows_for(parts, settings.metric)
    random = _UNUSED if settings.has_fixed_start else generator_for(settings.random_state)
    saved, best = checkpoint.saved, None
    inertias: list[float] = []
    if saved:
        # An older checkpoint has only its best run's, so the others' are unknown.
        inertias = list(saved.get("inertias", np.full(saved["run"], np.nan)))
        random.bit_generator.state = saved["random"]
        best = Clustering.from_state(saved["best"]) if saved.get("best") else None

    def state_of(run: "_Run") -> State:
        state = {"run": number, "random": random.bit_generator.state, "best": best and best.state()}
        return state | {"inertias": np.array(inertias)} | run.state()

    for number in range(saved["run"] if saved else 0, settings.n_runs):
        progress.run_began(number, settings.n_runs, settings.max_iter)
        if saved:
            centers = saved["partition"]["centers"]
        elif isinstance(settings.init, str) and settings.init == "anneal":
            centers = _annealed(parts, settings, random)
        else:
            centers = first_centers(parts, settings, random, progress, rows)
        progress.seeded(settings.n_clusters, settings.n_clusters)
        run, saved = _Run(rows, rows.partition(centers, settings.algorithm), saved), None
        while not run.converged and len(run.history) < settings.max_iter:
            run.iterate(settings.tol, progress)
            checkpoint.save_if_due(partial(state_of, run))
        result = run.finish(parts, progress)
        del run  # Frees its bounds before the next seeding.
        inertias.append(result.inertia)
        if best is None or result.inertia < best.inertia * _CLEAR_WIN:
            best = result
    assert best is not None
    best.details["restart_inertias_"] = np.array(inertias)
    if best.labels is None:  # It was found before the fit was resumed.
        labelling = Labelling(parts, best.centers, settings.metric)
        best = dataclasses.replace(best, sizes=labelling.census().sizes, labels=labelling.labels())
    return best


def _annealed(parts: Parts, settings: ExactSettings, random: np.random.Generator) -> Any:
    """Centres from mini-batches under a decaying step, with relocation."""
    training = MiniBatchSettings(
        settings.n_clusters,
        n_passes=_ANNEAL_PASSES,
        compute_labels=False,
        random_state=random,
        metric=settings.metric,
        n_threads=settings.n_threads,
    )
    return cluster_in_batches(parts, training).centers


class _Run:
    def __init__(self, rows: Rows, partition: Partition, saved: State | None) -> None:
        self._rows, self._partition = rows, partition
        self.history: list[float] = list(saved["history"]) if saved else []
        self.converged = bool(saved and saved["converged"])
        if saved:
            partition.resume(saved["partition"])
            partition.work = type(partition.work)(*saved["work"])

    def state(self) -> State:
        return {
            "history": self.history,
            "converged": self.converged,
            "work": list(self._partition.work),
            "partition": self._partition.snapshot(),
        }

    def iterate(self, tol: float, progress: Progress) -> None:
        partition = self._partition
        n_moved, empty = partition.assign(), partition.empty_clusters()
        far: Far | None = partition.farthest_rows(len(empty)) if len(empty) else None
        if far is None:
            inertia, squared_shift = partition.update(None, empty)
        elif len(far.rows):
            inertia, squared_shift = partition.update(far, empty[: len(far.rows)])
        else:  # Every row lies on its centre, and a mean could only round away from that.
            inertia, squared_shift = partition.stay(), 0.0
        progress.iterated(len(self.history), inertia, n_moved)
        self.history.append(inertia)
        tolerance = tol * self._rows.mean_variance() if tol else 0.0
        self.converged = n_moved == 0 or bool(squared_shift <= tolerance)

    def finish(self, parts: Parts, progress: Progress) -> Clustering:
        centers, labels, census = self._partition.finish()
        n_iter, work = len(self.history), self._partition.work
        progress.run_ended(n_iter, census.inertia, self.converged)
        possible = (n_iter + 1) * len(parts) * len(census.sizes)
        details = {
            "inertia_history_": np.array(self.history),
            "algorithm_": work.algorithm,
            "skipped_share_": 1 - (work.n_scored + census.n_scored) / possible,
            "bytes_read_": (work.n_read + len(parts)) * parts.extent.nbytes // len(parts),
        }
        return Clustering(
            centers, labels, census.sizes, census.inertia, n_iter, self.converged, details
        )
