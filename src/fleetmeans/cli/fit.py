"""`fleetmeans fit`."""

import dataclasses
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..io.atomic import Writer, check_outputs, write_files
from ..io.labels import centers_writer, labels_writer
from ..io.tables.writing import is_table, table_writer
from .bar import progress_bar
from .common import Json, Labels, Top, check_top, given, warn
from .counting import HowMany
from .farthest import Listing
from .inputs import Input, Machine
from .many import fit_each, many_problems
from .outputs import Tables, WrittenTables
from .results import assigned, profile_of
from .summary import summarise
from .training import Training


def fit(
    dataset: Input,
    count: HowMany,
    *,
    model: Annotated[Path | None, typer.Option(help="Write the model to this file.")] = None,
    labels: Labels = None,
    top: Top = 1,
    centers: Annotated[
        Path | None, typer.Option(help="Write the centres: .npy, .fvecs or .csv.")
    ] = None,
    tables: WrittenTables,
    farthest: Listing,
    page: Annotated[
        Path | None, typer.Option("--report", help="Describe the clusters in this HTML page.")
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
    settings = training.settings(machine, n_clusters=count.n_clusters, checkpoint=checkpoint)
    count.check(settings, training.init_path is not None, top)
    _check_flags(settings, labels, tables, top, resume)
    outputs = given(model, labels, centers, checkpoint, page, *tables.paths.values())
    check_outputs(outputs, given(training.init_path, *map(Path, dataset.paths or ())))
    if (problems := many_problems(dataset)) is not None:
        if count.is_auto or farthest.count or training.options["method"] != "kmeans":
            raise typer.BadParameter("-k auto, --method and --farthest take one problem, not many.")
        if model:
            rule = "a model holds one problem, and X has many. Use --centers."
            raise typer.BadParameter(rule, param_hint="--model")
        if page or tables.output or tables.profile or dataset.coded.names:
            raise typer.BadParameter("an array of many problems is not a table.", param_hint="X")
        if training.init_path:
            first = many_problems(dataclasses.replace(dataset, source=training.init_path))
            settings = dataclasses.replace(settings, init=np.empty(0) if first is None else first)
        fit_each(dataset.source[0], problems, settings, centers, labels, as_json)
        return

    from ..algorithms.checkpoint import remove_checkpoint
    from ..algorithms.fitting import budget_for, fit_dataset
    from ..data.checks import as_dense
    from ..data.preparing.fitted import Fitted
    from ..data.preparing.storing import model_of
    from ..data.reading.loading import read_rows
    from ..data.reading.reader import Reader
    from ..io.model import is_plain

    labels_table = bool(labels and is_table(labels))
    wants_ids = bool(labels_table or page or farthest.count)
    reader = Reader(dataset, budget_for(settings), machine.n_threads, warn, wants_ids=wants_ids)
    check_outputs(outputs, reader.paths)
    appender = tables.appender(reader)
    if training.init_path:
        first = read_rows(training.init_path, warn, None if dataset.coded.names else reader.columns)
        settings = dataclasses.replace(settings, init=first)
    for message in settings.warnings():
        warn(message)
    with machine.cluster() as scheduler, progress_bar(quiet) as progress:
        settings = dataclasses.replace(settings, scheduler=scheduler)
        with fit_dataset(reader, None, settings, progress, count.fit) as (parts, result):
            settings = dataclasses.replace(settings, n_clusters=result.centers.shape[0])
            warn(result.unused_centers_warning())
            writers: dict[Path, Writer] = {}
            preparation = result.preparation
            metric = preparation.metric(settings.metric) if preparation else settings.metric
            estimator = settings.estimator
            fitted = Fitted(
                result.centers, metric, reader.columns, preparation, is_plain(estimator)
            )
            farthest.watch(assigned(parts, result, metric, 1, True, settings.device))
            if model:
                attributes = result.attributes() | reader.columns.attributes()
                writers[model] = model_of(
                    estimator, settings.storable(), attributes, preparation
                ).write
            if centers:
                dense = as_dense(fitted.in_user_units(result.centers))
                writers[centers] = centers_writer(centers, dense, fitted.names)
            if labels:
                runs = assigned(parts, result, metric, top, labels_table, settings.device)
                writers[labels] = labels_writer(labels, runs, "distance", warn)
            if tables.output:
                writers[tables.output] = appender.writer(lambda: result.labels)
            if tables.profile:
                table = profile_of(parts, result, fitted)
                writers[tables.profile] = table_writer(tables.profile, [table], warn)
            if page:
                from ..analysis.reporting.inputs import page_writer, report_of_fit

                writers[page] = page_writer(report_of_fit(fitted, result, parts, reader))
            write_files(writers)
    remove_checkpoint(settings)
    files = {"model": model, "labels": labels, "centers": centers, "report": page, **tables.paths}
    summarise(parts.shape, result, time.perf_counter() - began, files, as_json, count, farthest)


def _check_flags(
    settings: Any, labels: Path | None, tables: Tables, top: int, resume: bool
) -> None:
    check_top(top, settings.n_clusters)
    for flag, path in (("--labels", labels), ("--output", tables.output)):
        if path and getattr(settings, "compute_labels", True) is False:
            raise typer.BadParameter("it cannot go with --no-compute-labels.", param_hint=flag)
    if top > 1 and (settings.balance or settings.max_cluster_size):
        raise typer.BadParameter("balanced labels are not the nearest centres.", param_hint="--top")
    if resume and settings.checkpoint is None:
        raise typer.BadParameter("it needs --checkpoint.", param_hint="--resume")
    if settings.checkpoint and settings.checkpoint.exists() and not resume:
        rule = f"{settings.checkpoint} exists. Add --resume to go on from it, or remove it."
        raise typer.BadParameter(rule, param_hint="--checkpoint")
