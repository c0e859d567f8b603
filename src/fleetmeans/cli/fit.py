"""`fleetmeans fit`."""

import dataclasses
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ..algorithms.result import Clustering
from ..algorithms.settings import (
    ALGORITHMS,
    METRICS,
    SCHEDULES,
    SEEDINGS,
    ExactSettings,
    MiniBatchSettings,
)
from ..data.files import equally_wide, read_rows, states_width
from ..io.atomic import Writer, check_outputs, write_files
from ..io.model import Model
from ..io.npy import npy_writer
from .bar import progress_bar
from .common import (
    Input,
    Json,
    Labels,
    Threads,
    flag_for,
    given,
    naming_file,
    naming_flags,
    report,
    warn,
)
from .many import fit_each


def _setting(name: str, text: str, *flags: str, **options: Any) -> Any:
    """An option that is None unless given, because its default depends on `--minibatch`."""
    exact, batched = (getattr(kind, name, "") for kind in (ExactSettings, MiniBatchSettings))
    if exact == "":
        text, default = f"With --minibatch: {text}", batched
    else:
        default = exact if batched in ("", exact) else f"{exact}, or {batched} with --minibatch"
    return typer.Option(
        *flags, help=text if default is None else f"{text}  [default: {default}]", **options
    )


def fit(
    path: Input,
    n_clusters: Annotated[int, typer.Option("-k", "--n-clusters", help="How many clusters.")],
    model: Annotated[Path | None, typer.Option(help="Write the model to this file.")] = None,
    labels: Labels = None,
    centers: Annotated[
        Path | None, typer.Option(help="Write the centres to this .npy file.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Makes the result repeatable.")] = None,
    init: Annotated[
        str | None, _setting("init", f"{', '.join(SEEDINGS)}, or a .npy or .npz file of centres.")
    ] = None,
    n_init: Annotated[int | None, _setting("n_init", "Starts to take the best of.")] = None,
    max_iter: Annotated[int | None, _setting("max_iter", "The most passes in a run.")] = None,
    tol: Annotated[
        float | None, _setting("tol", "Stop at this squared shift, relative to the mean variance.")
    ] = None,
    algorithm: Annotated[str | None, _setting("algorithm", ", ".join(ALGORITHMS))] = None,
    metric: Annotated[str | None, _setting("metric", ", ".join(METRICS))] = None,
    threads: Threads = None,
    memory_limit: Annotated[
        str | None, _setting("memory_limit", "The most to spend on bounds, such as 2GB.")
    ] = None,
    max_cluster_size: Annotated[
        int | None, _setting("max_cluster_size", "The most rows in a cluster.")
    ] = None,
    balance: Annotated[
        float | None, _setting("balance", "Even out sizes: 0.1 is mild and 1 strong.")
    ] = None,
    max_rows_per_cluster: Annotated[
        int | None,
        _setting("max_rows_per_cluster", "Train on a sample of this many rows a cluster."),
    ] = None,
    minibatch: Annotated[
        bool, typer.Option("--minibatch", help="Learn from small random batches.")
    ] = False,
    batch_size: Annotated[
        str | None, _setting("batch_size", "rows in a step.", metavar="N|auto")
    ] = None,
    schedule: Annotated[str | None, _setting("schedule", ", ".join(SCHEDULES))] = None,
    n_passes: Annotated[
        float | None, _setting("n_passes", "how much the decay schedule reads.")
    ] = None,
    max_steps: Annotated[int | None, _setting("max_steps", "take exactly this many steps.")] = None,
    max_no_improvement: Annotated[
        str | None,
        _setting("max_no_improvement", "stop after this many idle steps.", metavar="N|none"),
    ] = None,
    init_size: Annotated[int | None, _setting("init_size", "rows to draw the seeds from.")] = None,
    reassignment_ratio: Annotated[
        float | None,
        _setting(
            "reassignment_ratio", "reseed centres with less than this share of the most rows."
        ),
    ] = None,
    compute_labels: Annotated[
        bool | None, _setting("compute_labels", "label every row, or only estimate the inertia.")
    ] = None,
    l1_radius: Annotated[
        float | None, _setting("l1_radius", "make centres sparse, with at most this L1 norm.")
    ] = None,
    l1_epsilon: Annotated[
        float | None, _setting("l1_epsilon", "the share by which that norm may be passed.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress bar.")] = False,
    as_json: Json = False,
) -> None:
    """Cluster the rows of a file, or each problem in an array of (problems, rows, columns)."""
    options = locals() | {"random_state": seed, "n_threads": threads}
    began = time.perf_counter()
    is_file = (
        init and init not in ("auto", *SEEDINGS) and (Path(init).suffix or Path(init).exists())
    )
    init_path = Path(init) if init and is_file else None
    settings = _settings(options | ({"init": None} if is_file else {}), minibatch)
    if labels and compute_labels is False:
        raise typer.BadParameter("it cannot go with --no-compute-labels.", param_hint="--labels")
    check_outputs(given(model, labels, centers), given(path, init_path))
    X = read_rows(path, threads)
    if init_path:
        first = read_rows(init_path, threads)
        if not states_width(path) and first.ndim == 2:
            X, first = equally_wide(X, first)
        settings = dataclasses.replace(settings, init=first)
    for message in settings.warnings():
        warn(message)
    if X.ndim == 3:
        if model:
            rule = "a model holds one problem, and X has many. Use --centers."
            raise typer.BadParameter(rule, param_hint="--model")
        fit_each(path, X, settings, centers, labels, as_json)
        return

    from ..algorithms.fitting import fit_rows
    from ..data.checks import as_dense

    with progress_bar(quiet) as progress, naming_file(path):
        result = fit_rows(X, None, settings, progress)
    warn(result.unused_centers_warning())
    writers: dict[Path, Writer] = {}
    if model:
        estimator = "MiniBatchKMeans" if minibatch else "KMeans"
        writers[model] = Model(estimator, settings.storable(), result.attributes()).write
    if labels and result.labels is not None:
        writers[labels] = npy_writer(result.labels)
    if centers:
        writers[centers] = npy_writer(as_dense(result.centers))
    write_files(writers)
    _report(
        X.shape,
        result,
        time.perf_counter() - began,
        {"model": model, "labels": labels, "centers": centers},
        as_json,
    )


def _settings(options: dict[str, Any], minibatch: bool) -> ExactSettings | MiniBatchSettings:
    """Settings from the options that have their names. Those that were not given are None."""
    kind = MiniBatchSettings if minibatch else ExactSettings
    other = ExactSettings if minibatch else MiniBatchSettings
    names = [field.name for field in dataclasses.fields(kind)]
    for field in dataclasses.fields(other):
        if field.name not in names and options.get(field.name) is not None:
            rule = "it cannot go with --minibatch." if minibatch else "it needs --minibatch."
            raise typer.BadParameter(rule, param_hint=flag_for(field.name))
    chosen = {name: options[name] for name in names if options.get(name) is not None}
    for name in chosen.keys() & {"batch_size", "max_no_improvement"}:
        text = chosen[name]
        chosen[name] = int(text) if text.isdecimal() else None if text.lower() == "none" else text
    if chosen.get("l1_epsilon") and "l1_radius" not in chosen:
        raise typer.BadParameter("it needs --l1-radius.", param_hint="--l1-epsilon")
    with naming_flags():
        return kind(**chosen)


def _report(
    shape: tuple[int, int],
    result: Clustering,
    seconds: float,
    outputs: dict[str, Path | None],
    as_json: bool,
) -> None:
    n_clusters, details = result.centers.shape[0], result.details
    if "n_steps_" in details:
        shown = {name: details[f"{name}_"] for name in ("schedule", "batch_size", "n_steps")}
        course = f"{shown['n_steps']:,} steps of {shown['batch_size']:,} rows"
    else:
        shown = {name: details[f"{name}_"] for name in ("algorithm", "skipped_share")}
        course = (
            f"{result.n_iter} iterations{'' if result.converged else ', not yet converged'}; "
            f"{shown['skipped_share']:.0%} of distances skipped"
        )
    summary = {
        "n_rows": shape[0],
        "n_columns": shape[1],
        "n_clusters": n_clusters,
        "inertia": result.inertia,
        "n_iter": result.n_iter,
        "converged": result.converged,
        "imbalance": result.attributes().get("imbalance_"),
        **shown,
        "seconds": seconds,
        **outputs,
    }
    inertia = "Estimated inertia" if result.labels is None else "Inertia"
    sentence = (
        f"Clustered {shape[0]:,} rows of {shape[1]:,} columns into {n_clusters:,} clusters "
        f"in {seconds:.2f} s.\n{inertia} {result.inertia:.8g} after {course}."
    )
    if not any(outputs.values()):
        sentence += "\nNothing was saved: add --model or --labels to keep the result."
    report(summary, sentence, as_json)
