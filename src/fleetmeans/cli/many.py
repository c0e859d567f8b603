"""`fleetmeans fit` on an array of many problems."""

import contextlib
import dataclasses
import time
from pathlib import Path
from typing import Any

import numpy as np
import typer

from ..io.atomic import write_files
from ..io.binary import npy_layout
from ..io.errors import naming_file
from ..io.labels import centers_writer
from ..io.npy import npy_writer
from ..io.tables.writing import is_table
from .common import naming_flags, print_summary, warn
from .results import Wanted


def many_problems(dataset: Any) -> Any:
    """The array, if the input is one `.npy` file with three axes."""
    with contextlib.suppress(OSError, ValueError):  # The usual reader will say what is wrong.
        (path,) = map(Path, dataset.paths)
        if path.is_file():
            with path.open("rb") as file:
                if len(npy_layout(file, path.stat().st_size).shape) == 3:
                    return np.lib.format.open_memmap(path, "r")
    return None


def _check_wanted(dataset: Any, wanted: Wanted) -> None:
    if wanted.model:
        rule = "a model holds one problem, and X has many. Use --centers."
        raise typer.BadParameter(rule, param_hint="--model")
    if wanted.top > 1:
        raise typer.BadParameter("it takes one problem, and X has many.", param_hint="--top")
    named = dataset.columns, dataset.id_column, dataset.weight_column, *dataset.coded.names
    if wanted.page or any(wanted.tables.paths.values()) or any(named):
        raise typer.BadParameter("an array of many problems is not a table.", param_hint="X")
    if (labels := wanted.labels) and is_table(labels):
        raise ValueError(f"Cannot write {labels}: the labels of many problems need a .npy file.")


def fit_each(
    dataset: Any, X: Any, settings: Any, init_path: Path | None, wanted: Wanted, as_json: bool
) -> None:
    _check_wanted(dataset, wanted)
    if init_path:
        first = many_problems(dataclasses.replace(dataset, source=init_path))
        settings = dataclasses.replace(settings, init=np.empty(0) if first is None else first)

    from ..algorithms.many import fit_problems

    began, centers, labels = time.perf_counter(), wanted.centers, wanted.labels
    with naming_flags(), naming_file(dataset.paths[0]):
        fits, messages = fit_problems(X, settings)
    for message in messages:
        warn(message)
    writers = {centers: centers_writer(centers, fits.centers, None)} if centers else {}
    if labels and fits.labels is not None:
        writers[labels] = npy_writer(fits.labels)
    write_files(writers)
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
    print_summary(summary, sentence, as_json)
