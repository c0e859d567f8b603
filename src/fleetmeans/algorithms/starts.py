"""The first centres of a run, from whatever `init` is."""

from typing import Any

import numpy as np

from ..data.checks import as_centers, result_dtype
from ..data.interface import Rows
from .plusplus import plusplus_rows
from .progress import Progress
from .random_rows import random_rows
from .scalable import scalable_rows
from .settings import Settings


def first_centers(
    rows: Rows, settings: Settings, random: np.random.Generator, progress: Progress
) -> Any:
    init, count = settings.seeding, settings.n_clusters
    if isinstance(init, str):
        if init == "random":
            return rows.take(random_rows(rows, count, random))
        seeding = plusplus_rows if init == "k-means++" else scalable_rows
        return rows.take(seeding(rows, count, random, progress))
    if callable(init):
        init = init(rows.values, count, random_state=np.random.RandomState(random.integers(2**32)))
    return given_centers(init, settings, rows.values)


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
