"""`fleetmeans fit` on an array of many problems."""

import contextlib
import time
from pathlib import Path
from typing import Any

import numpy as np

from ..io.atomic import write_files
from ..io.binary import npy_layout
from ..io.errors import naming_file
from ..io.labels import centers_writer
from ..io.npy import npy_writer
from ..io.tables.writing import is_table
from .common import naming_flags, report, warn


def many_problems(dataset: Any) -> Any:
    """The array, if the input is one `.npy` file with three axes."""
    with contextlib.suppress(OSError, ValueError):  # The usual reader will say what is wrong.
        (path,) = map(Path, dataset.paths)
        if path.is_file():
            with path.open("rb") as file:
                if len(npy_layout(file, path.stat().st_size).shape) == 3:
                    return np.lib.format.open_memmap(path, "r")
    return None


def fit_each(
    path: Path, X: Any, settings: Any, centers: Path | None, labels: Path | None, as_json: bool
) -> None:
    from ..algorithms.many import fit_problems

    began = time.perf_counter()
    if labels and is_table(labels):
        raise ValueError(f"Cannot write {labels}: the labels of many problems need a .npy file.")
    with naming_flags(), naming_file(path):
        fits, messages = fit_problems(X, settings)
    for message in messages:
        warn(message)
    writers = {centers: centers_writer(centers, fits.centers, None)} if centers else {}
    write_files(
        writers | ({labels: npy_writer(fits.labels)} if labels and fits.labels is not None else {})
    )
    summary = {
        **dict(zip(("n_problems", "n_rows", "n_columns"), X.shape, strict=True)),
        "n_clusters": settings.n_clusters,
        "inertias": fits.inertias.tolist(),
        "seconds": time.perf_counter() - began,
        "centers": centers,
        "labels": labels,
    }
    sentence = (
        "Clustered {n_problems:,} problems of {n_rows:,} rows and {n_columns:,} columns into "
        "{n_clusters:,} clusters each in {seconds:.2f} s.".format(**summary)
    )
    if not centers and not labels:
        sentence += "\nNothing was saved: add --centers or --labels to keep the result."
    report(summary, sentence, as_json)
