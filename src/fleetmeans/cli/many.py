"""`fleetmeans fit` on an array of many problems."""

import time
from pathlib import Path
from typing import Any

from ..io.atomic import write_files
from ..io.npy import npy_writer
from .common import naming_file, report, warn


def fit_each(
    path: Path, X: Any, settings: Any, centers: Path | None, labels: Path | None, as_json: bool
) -> None:
    from ..algorithms.many import fit_problems

    began = time.perf_counter()
    with naming_file(path):
        fits, messages = fit_problems(X, settings)
    for message in messages:
        warn(message)
    outputs = (centers, fits.centers), (labels, fits.labels)
    write_files({name: npy_writer(array) for name, array in outputs if name and array is not None})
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
