"""`fleetmeans predict`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ..algorithms.settings import check_parameters
from ..data.files import equally_wide, read_rows, states_width
from ..io.atomic import check_outputs, write_files
from ..io.model import read_model
from ..io.npy import npy_writer
from .common import Input, Json, Labels, Threads, given, naming_file, naming_flags, report


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    path: Input,
    labels: Labels = None,
    inner_product: Annotated[
        bool, typer.Option("--inner-product", help="Choose by greatest inner product instead.")
    ] = False,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Give each row of a file its nearest centre."""
    began = time.perf_counter()
    with naming_flags():
        check_parameters(n_threads=threads)
    check_outputs(given(labels), (model, path))
    saved, X = read_model(model), read_rows(path, threads)
    centers, metric = saved.attributes["cluster_centers_"], saved.parameters.get("metric", "")
    with naming_file(model):
        check_parameters(metric=metric)

    from ..data.checks import as_matrix, check_width
    from ..data.factory import nearest_of
    from ..data.offsets import greatest_products

    with naming_file(path):
        if not states_width(path):
            X, centers = equally_wide(X, centers)
        rows = as_matrix(X)
        check_width(rows, centers.shape[1])
        if inner_product:
            nearest, scores = greatest_products(rows, centers, 1, threads)
        else:
            nearest, scores = nearest_of(rows, centers, metric, threads)
    if labels:
        write_files({labels: npy_writer(nearest[:, 0])})
    seconds, total = time.perf_counter() - began, float(scores.sum())
    measure = "total_product" if inner_product else "inertia"
    summary = {
        "n_rows": X.shape[0],
        "n_clusters": centers.shape[0],
        measure: total,
        "seconds": seconds,
        "labels": labels,
    }
    sentence = (
        f"Assigned {X.shape[0]:,} rows to {centers.shape[0]:,} clusters in {seconds:.2f} s. "
        f"{measure.replace('_', ' ').capitalize()} {total:.8g}."
    )
    if not labels:
        sentence += "\nNothing was saved: add --labels to keep the result."
    report(summary, sentence, as_json)
