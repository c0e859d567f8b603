"""`fleetmeans fit`."""

import dataclasses
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ..algorithms.progress import Progress
from ..algorithms.result import Clustering
from ..algorithms.settings import (
    ALGORITHMS,
    METRICS,
    SCHEDULES,
    SEEDINGS,
    ExactSettings,
    MiniBatchSettings,
    Settings,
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
    seed: Annotated[int | None, typer.Option(help="Makes the result repeatable.")] = None,
    init: Annotated[
        str, typer.Option(help=f"{', '.join(SEEDINGS)}, or a .npy or .npz file of centres.")
    ] = Settings.init,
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
    minibatch: Annotated[
        bool, typer.Option("--minibatch", help="Learn from small random batches.")
    ] = False,
    batch_size: Annotated[
        str | None, _setting("batch_size", "rows in a step.", metavar="N|auto")
    ] = None,
    schedule: Annotated[str | None, _setting("schedule", ", ".join(SCHEDULES))] = None,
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
    """Cluster the rows of a file."""
    options = locals() | {"random_state": seed, "n_threads": threads}
    began = time.perf_counter()
    is_file = init not in SEEDINGS and (Path(init).suffix or Path(init).exists())
    init_path = Path(init) if is_file else None
    settings = _settings(options | ({"init": None} if is_file else {}), minibatch)
    if labels and compute_labels is False:
        raise typer.BadParameter("it cannot go with --no-compute-labels.", param_hint="--labels")
    check_outputs(given(model, labels), given(path, init_path))
    X = read_rows(path, threads)
    if init_path:
        centers = read_rows(init_path, threads)
        if not states_width(path) and centers.ndim == 2:
            X, centers = equally_wide(X, centers)
        settings = dataclasses.replace(settings, init=centers)
    for message in settings.warnings():
        warn(message)
    with progress_bar(quiet) as progress, naming_file(path):
        result = _cluster(X, settings, progress)
    warn(result.unused_centers_warning())
    writers: dict[Path, Writer] = {}
    if model:
        estimator = "MiniBatchKMeans" if minibatch else "KMeans"
        writers[model] = Model(estimator, settings.storable(), result.attributes()).write
    if labels and result.labels is not None:
        writers[labels] = npy_writer(result.labels)
    write_files(writers)
    _report(X.shape, result, time.perf_counter() - began, model, labels, as_json)


def _settings(options: dict[str, Any], minibatch: bool) -> Settings:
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


def _cluster(X: Any, settings: Settings, progress: Progress) -> Clustering:
    if isinstance(settings, MiniBatchSettings):
        from ..algorithms.minibatch import cluster_in_batches

        return cluster_in_batches(X, None, settings, progress)
    from ..algorithms.lloyd import cluster
    from ..data.factory import rows_for

    assert isinstance(settings, ExactSettings)
    return cluster(rows_for(X, None, settings.metric, settings.n_threads), settings, progress)


def _report(
    shape: tuple[int, int],
    result: Clustering,
    seconds: float,
    model: Path | None,
    labels: Path | None,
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
        **shown,
        "seconds": seconds,
        "model": model,
        "labels": labels,
    }
    inertia = "Estimated inertia" if result.labels is None else "Inertia"
    sentence = (
        f"Clustered {shape[0]:,} rows of {shape[1]:,} columns into {n_clusters:,} clusters "
        f"in {seconds:.2f} s.\n{inertia} {result.inertia:.8g} after {course}."
    )
    if not model and not labels:
        sentence += "\nNothing was saved: add --model or --labels to keep the result."
    report(summary, sentence, as_json)
