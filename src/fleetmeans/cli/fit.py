"""`fleetmeans fit`."""

import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..algorithms.result import Clustering
from ..io.atomic import Writer, check_outputs, write_files
from ..io.labels import Assigned, centers_writer, is_table, labels_writer
from ..io.model import Model
from .bar import progress_bar
from .common import Json, Labels, Top, check_top, given, report, warn
from .inputs import Input, Machine, files_of
from .many import fit_each, many_problems
from .training import Training

_LABELS_AT_ONCE = 1 << 20


def fit(
    dataset: Input,
    n_clusters: Annotated[int, typer.Option("-k", "--n-clusters", help="How many clusters.")],
    *,
    model: Annotated[Path | None, typer.Option(help="Write the model to this file.")] = None,
    labels: Labels = None,
    top: Top = 1,
    centers: Annotated[
        Path | None, typer.Option(help="Write the centres: .npy, .fvecs or .csv.")
    ] = None,
    training: Training,
    machine: Machine,
    checkpoint: Annotated[Path | None, typer.Option(help="Save progress to this file.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint, if there is one.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress bar.")] = False,
    as_json: Json = False,
) -> None:
    """Cluster rows, or each problem in an array of (problems, rows, columns)."""
    began = time.perf_counter()
    settings = training.settings(machine, n_clusters=n_clusters, checkpoint=checkpoint)
    _check_flags(settings, labels, top, resume)
    outputs = given(model, labels, centers, checkpoint)
    check_outputs(outputs, given(training.init_path, *map(Path, dataset.paths or ())))
    if (problems := many_problems(dataset)) is not None:
        if model:
            rule = "a model holds one problem, and X has many. Use --centers."
            raise typer.BadParameter(rule, param_hint="--model")
        if training.init_path:
            first = many_problems(dataclasses.replace(dataset, source=training.init_path))
            settings = dataclasses.replace(settings, init=np.empty(0) if first is None else first)
        fit_each(dataset.source[0], problems, settings, centers, labels, as_json)
        return

    from ..algorithms.checkpoint import remove_checkpoint
    from ..algorithms.fitting import budget_for, fit_dataset
    from ..data.checks import as_dense
    from ..data.reading.loading import read_rows
    from ..data.reading.reader import Reader

    wants_ids = bool(labels and is_table(labels))
    reader = Reader(dataset, budget_for(settings), machine.n_threads, warn, wants_ids=wants_ids)
    check_outputs(outputs, files_of(reader))
    if training.init_path:
        first = read_rows(training.init_path, warn, reader.columns)
        settings = dataclasses.replace(settings, init=first)
    for message in settings.warnings():
        warn(message)
    with machine.cluster() as scheduler, progress_bar(quiet) as progress:
        settings = dataclasses.replace(settings, scheduler=scheduler)
        with fit_dataset(reader, None, settings, progress) as (parts, result):
            warn(result.unused_centers_warning())
            writers: dict[Path, Writer] = {}
            if model:
                estimator = "MiniBatchKMeans" if training.minibatch else "KMeans"
                attributes = result.attributes() | reader.columns.attributes()
                writers[model] = Model(estimator, settings.storable(), attributes).write
            if centers:
                dense = as_dense(result.centers)
                writers[centers] = centers_writer(centers, dense, reader.columns.names)
            if labels:
                runs = _assigned(parts, result, settings, top, wants_ids)
                writers[labels] = labels_writer(labels, runs, "distance", warn)
            write_files(writers)
    remove_checkpoint(settings)
    files = {"model": model, "labels": labels, "centers": centers}
    _report(parts.shape, result, time.perf_counter() - began, files, as_json)


def _check_flags(settings: Any, labels: Path | None, top: int, resume: bool) -> None:
    check_top(top, settings.n_clusters)
    if labels and getattr(settings, "compute_labels", True) is False:
        raise typer.BadParameter("it cannot go with --no-compute-labels.", param_hint="--labels")
    if top > 1 and (settings.balance or settings.max_cluster_size):
        raise typer.BadParameter("balanced labels are not the nearest centres.", param_hint="--top")
    if resume and settings.checkpoint is None:
        raise typer.BadParameter("it needs --checkpoint.", param_hint="--resume")
    if settings.checkpoint and settings.checkpoint.exists() and not resume:
        rule = f"{settings.checkpoint} exists. Add --resume to go on from it, or remove it."
        raise typer.BadParameter(rule, param_hint="--checkpoint")


def _assigned(
    parts: Any, result: Clustering, settings: Any, top: int, as_table: bool
) -> Iterator[Assigned]:
    from ..data.queries import Query
    from ..data.store import pieces_of

    if top == 1 and not as_table:
        for labels in pieces_of(result.labels, _LABELS_AT_ONCE):
            yield Assigned(None, labels[:, None], labels[:, None])
        return
    first = 0
    query = Query(result.centers, settings.metric, top=top, device=settings.device)
    for batch, (labels, squares) in query.of_parts(parts):
        own, first = slice(first, first + len(labels)), first + len(labels)
        if result.squares is not None:
            labels, squares = result.labels[own, None], result.squares[own, None]
        yield Assigned(batch.ids, labels, np.sqrt(squares))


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
        shown = {name: details[f"{name}_"] for name in ("algorithm", "skipped_share", "bytes_read")}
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
