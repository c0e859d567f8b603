"""The first centres of a run, from whatever `init` is."""

from typing import Any

import numpy as np

from ..data.checks import as_centers, result_dtype
from ..data.factory import as_points, held_rows
from ..data.gpu.array import on_host
from ..data.parts.parts import Parts
from .plusplus import plusplus_rows
from .progress import Progress
from .random_rows import random_rows
from .reserve import needs_reserve, reserve_rows
from .scalable import scalable_rows
from .settings import Settings


def first_centers(
    parts: Parts,
    settings: Settings,
    random: np.random.Generator,
    progress: Progress,
    rows: Any = None,
) -> Any:
    """`rows` are the parts as `rows_for` gives them, if they have been prepared."""
    init, count, metric = settings.seeding, settings.n_clusters, settings.metric
    if not isinstance(init, str):
        is_lent = callable(init) and parts.whole is not None
        return user_centers(
            on_host(parts.gathered().values) if is_lent else parts, settings, random
        )
    if init == "random":
        chosen = random_rows(parts, metric, count, random)
    elif init == "k-means||":
        chosen = scalable_rows(parts, metric, count, random, progress)
    elif needs_reserve(parts, count):
        chosen = reserve_rows(parts, metric, count, random, progress)
    else:
        if rows is None or parts.whole is None:
            values, weights, _ = parts.gathered()
            rows = held_rows(values, weights, metric, parts.workers)
        return rows.take(plusplus_rows(rows, count, random, progress))
    return as_points(parts[chosen], metric)


def user_centers(values: Any, settings: Settings, random: np.random.Generator) -> Any:
    """What an array or a callable `init` gives."""
    init = settings.init
    if callable(init):
        state = np.random.RandomState(random.integers(2**32))
        init = init(values, settings.n_clusters, random_state=state)
    return given_centers(init, settings, values)


def given_centers(init: Any, settings: Settings, values: Any) -> Any:
    centers = as_centers(init, "init", settings.metric == "cosine")
    width, dtype = values.shape[1], result_dtype(values.dtype)
    if float(max(centers.max(), -centers.min())) > float(np.finfo(dtype).max):
        raise ValueError(
            f"init has a value beyond the range of {dtype}, which the centres will have."
        )
    mismatch = f"The shape of the initial centers {centers.shape} does not match the number of"
    if centers.shape[0] != settings.n_clusters:
        raise ValueError(f"{mismatch} clusters {settings.n_clusters}.")
    if centers.shape[1] != width:
        raise ValueError(f"{mismatch} features of the data {width}.")
    return centers
