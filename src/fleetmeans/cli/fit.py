"""`fleetmeans fit`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ..algorithms.settings import ALGORITHMS, METRICS, SEEDINGS, ExactSettings
from ..io.atomic import Writer, check_outputs, write_files
from ..io.model import Model
from ..io.npy import npy_writer, read_npy
from .bar import progress_bar
from .common import Input, Json, Labels, Threads, given, naming_file, naming_flags, report, warn


def fit(
    path: Input,
    n_clusters: Annotated[int, typer.Option("-k", "--n-clusters", help="How many clusters.")],
    model: Annotated[Path | None, typer.Option(help="Write the model to this file.")] = None,
    labels: Labels = None,
    seed: Annotated[int | None, typer.Option(help="Makes the result repeatable.")] = None,
    init: Annotated[
        str, typer.Option(help=f"{', '.join(SEEDINGS)}, or a .npy file of centres.")
    ] = ExactSettings.init,
    n_init: Annotated[
        int | None, typer.Option(help="Runs to take the best of. [default: 10 if random, else 1]")
    ] = None,
    max_iter: Annotated[
        int, typer.Option(help="The most iterations in a run.")
    ] = ExactSettings.max_iter,
    tol: Annotated[
        float, typer.Option(help="Stop at this squared shift, relative to the mean variance.")
    ] = ExactSettings.tol,
    algorithm: Annotated[str, typer.Option(help=", ".join(ALGORITHMS))] = ExactSettings.algorithm,
    metric: Annotated[str, typer.Option(help=", ".join(METRICS))] = ExactSettings.metric,
    threads: Threads = None,
    memory_limit: Annotated[
        str | None, typer.Option(help="The most to spend on bounds, such as 2GB.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress bar.")] = False,
    as_json: Json = False,
) -> None:
    """Cluster the rows of a file."""
    began = time.perf_counter()
    init_path = (
        Path(init) if init not in SEEDINGS and (Path(init).suffix or Path(init).exists()) else None
    )
    with naming_flags():
        settings = ExactSettings(
            n_clusters=n_clusters,
            init=init if init_path is None else read_npy(init_path),
            n_init="auto" if n_init is None else n_init,
            max_iter=max_iter,
            tol=tol,
            random_state=seed,
            algorithm=algorithm,
            metric=metric,
            n_threads=threads,
            memory_limit=memory_limit,
        )
    check_outputs(given(model, labels), given(path, init_path))
    for message in settings.warnings():
        warn(message)
    X = read_npy(path)

    from ..algorithms.lloyd import cluster
    from ..data.factory import rows_for

    with progress_bar(quiet) as progress, naming_file(path):
        result = cluster(rows_for(X, None, metric, threads), settings, progress)
    warn(result.unused_centers_warning())
    writers: dict[Path, Writer] = {}
    if model:
        writers[model] = Model("KMeans", settings.storable(), result.attributes()).write
    if labels and result.labels is not None:
        writers[labels] = npy_writer(result.labels)
    write_files(writers)
    seconds = time.perf_counter() - began
    summary = {
        "n_rows": X.shape[0],
        "n_columns": X.shape[1],
        "n_clusters": n_clusters,
        "inertia": result.inertia,
        "n_iter": result.n_iter,
        "converged": result.converged,
        "algorithm": result.details["algorithm_"],
        "skipped_share": result.details["skipped_share_"],
        "seconds": seconds,
        "model": model,
        "labels": labels,
    }
    sentence = (
        f"Clustered {X.shape[0]:,} rows of {X.shape[1]:,} columns into {n_clusters:,} clusters "
        f"in {seconds:.2f} s.\nInertia {result.inertia:.8g} after {result.n_iter} iterations"
        f"{'' if result.converged else ', not yet converged'}; "
        f"{summary['skipped_share']:.0%} of distances skipped."
    )
    if not writers:
        sentence += "\nNothing was saved: add --model or --labels to keep the result."
    report(summary, sentence, as_json)
