"""Many separate problems of one shape, such as the parts of a product quantiser."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from ..data.checks import as_dense
from ..data.gpu.array import DeviceArray, as_tensor, names_for
from ..data.gpu.names import gpu_named
from ..data.workers import Workers
from .fitting import fit_parts, parts_of
from .limits import InvalidParameterError
from .result import Clustering
from .settings import ExactSettings, MiniBatchSettings, generator_for

# A problem with more distance terms in a pass has all threads to itself, and can be interrupted.
_LARGEST_SHARED = 1 << 28


class Fits(NamedTuple):
    centers: np.ndarray  # (problems, clusters, columns)
    labels: np.ndarray | None  # (problems, rows); None with `compute_labels=False`
    inertias: np.ndarray  # (problems,)


def fit_problems(X: Any, settings: ExactSettings | MiniBatchSettings) -> tuple[Fits, list[str]]:
    """The fits, and what to warn of."""
    for name in ("checkpoint", "scheduler"):
        if getattr(settings, name) is not None:
            raise InvalidParameterError(name, "is for one large problem, and not for many.")
    settings.refuse_preparing("is for one problem, and not for many.")
    tensor = as_tensor(X, settings.device)
    problems = np.asanyarray(X) if tensor is None else tensor
    if problems.ndim != 3 or len(problems) == 0:
        raise ValueError(
            f"X must have the shape (problems, rows, columns), but it has {tuple(problems.shape)}."
        )
    starts = np.asarray(settings.init) if settings.has_fixed_start else None
    if starts is not None and (starts.ndim != 3 or len(starts) != len(problems)):
        wanted = len(problems), settings.n_clusters, problems.shape[2]
        raise ValueError(f"init must have the shape {wanted}, but it has {starts.shape}.")
    seeds = generator_for(settings.random_state).integers(2**63, size=len(problems)).tolist()
    workers, terms = (
        Workers(settings.n_threads),
        math.prod(problems.shape[1:]) * settings.n_clusters,
    )
    is_shared = terms <= _LARGEST_SHARED and len(problems) >= workers.n_threads
    devices = ["cpu"]
    if settings.device != "cpu":
        home = None if tensor is None else DeviceArray(tensor[0])
        devices = [gpu_named(name).name for name in names_for(home, settings.device)]
        is_shared = False

    def fit(worker: int, number: int) -> Clustering:
        own = dataclasses.replace(
            settings,
            init=settings.init if starts is None else starts[number],
            random_state=seeds[number],
            n_threads=1 if is_shared else settings.n_threads,
            device=devices[worker % len(devices)],
        )
        try:
            return fit_parts(parts_of(problems[number], None, own), own)
        except ValueError as error:
            raise ValueError(f"Problem {number}: {error}") from error

    # Tiny problems spend their time in Python, which threads would only contend for.
    outer = workers if is_shared and terms > 1 << 22 else Workers(len(devices))
    parts = outer.run(
        lambda worker, *span: [fit(worker, n) for n in range(*span)], len(problems), 1e9
    )
    results = [result for part in parts for result in part]
    labels = [result.labels for result in results if result.labels is not None]
    fits = Fits(
        np.stack([as_dense(result.centers) for result in results]),
        np.stack(labels) if labels else None,
        np.array([result.inertia for result in results]),
    )
    messages = (result.unused_centers_warning() for result in results)
    return fits, [f"Problem {number}: {text}" for number, text in enumerate(messages) if text]
