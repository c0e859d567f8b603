"""`fleetmeans fit`."""

import dataclasses
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ..io.atomic import check_outputs, write_files
from .bar import progress_bar
from .common import Json, Labels, Quiet, Top, check_top, given, warn
from .counting import HowMany
from .farthest import Listing
from .inputs import Input, Machine
from .many import fit_each, many_problems
from .outputs import WrittenTables
from .results import Finished, Wanted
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
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Cluster rows, or each problem in an array of (problems, rows, columns)."""
    began = time.perf_counter()
    settings = training.settings(machine, n_clusters=count.n_clusters, checkpoint=checkpoint)
    count.check(settings, training.init_path is not None, top)
    wanted = Wanted(model, labels, top, centers, page, tables)
    _check_flags(settings, wanted, resume)
    outputs = given(*wanted.paths.values(), checkpoint)
    check_outputs(outputs, given(training.init_path, *map(Path, dataset.paths or ())))
    if (problems := many_problems(dataset)) is not None:
        if count.is_auto or farthest.count or training.options["method"] != "kmeans":
            raise typer.BadParameter("-k auto, --method and --farthest take one problem, not many.")
        fit_each(dataset, problems, settings, training.init_path, wanted, as_json)
        return

    from ..algorithms.checkpoint import remove_checkpoint
    from ..algorithms.fitting import budget_for, fit_dataset
    from ..data.reading.loading import read_rows
    from ..data.reading.reader import Reader

    wants_ids = wanted.shows_ids or farthest.count > 0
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
            warn(result.unused_centers_warning())
            finished = Finished(reader, parts, result, settings)
            farthest.watch(finished.assigned())
            write_files(wanted.writers(finished, appender))
    remove_checkpoint(settings)
    seconds = time.perf_counter() - began
    summarise(parts.shape, result, seconds, wanted.paths, as_json, count, farthest)


def _check_flags(settings: Any, wanted: Wanted, resume: bool) -> None:
    check_top(wanted.top, settings.n_clusters)
    for flag, path in (("--labels", wanted.labels), ("--output", wanted.tables.output)):
        if path and getattr(settings, "compute_labels", True) is False:
            raise typer.BadParameter("it cannot go with --no-compute-labels.", param_hint=flag)
    if wanted.top > 1 and (settings.balance or settings.max_cluster_size):
        raise typer.BadParameter("balanced labels are not the nearest centres.", param_hint="--top")
    if resume and settings.checkpoint is None:
        raise typer.BadParameter("it needs --checkpoint.", param_hint="--resume")
    if settings.checkpoint and settings.checkpoint.exists() and not resume:
        rule = f"{settings.checkpoint} exists. Add --resume to go on from it, or remove it."
        raise typer.BadParameter(rule, param_hint="--checkpoint")
