"""`fleetmeans choose-k`."""

import dataclasses
import math
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ..algorithms.limits import METRICS
from ..algorithms.settings import ExactSettings
from ..analysis.sweep.request import SAMPLE_SIZE, checked_request
from ..io.atomic import Writer, check_outputs, write_files
from ..io.tables.writing import is_table, table_writer
from .bar import progress_bar
from .common import Json, Quiet, Seed, given, naming_flags, print_summary, warn
from .counting import Ks, parsed_ks
from .inputs import Input, Machine
from .training import Fill, Scale, parsed_fill


def choose_k(
    dataset: Input,
    ks: Ks = None,
    *,
    table: Annotated[Path | None, typer.Option(help="Write the scores: .csv or .parquet.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw them: .png, .svg or .pdf.")] = None,
    sample_size: Annotated[int, typer.Option(help="Rows for the silhouette.")] = SAMPLE_SIZE,
    metric: Annotated[str, typer.Option(help=", ".join(METRICS))] = "euclidean",
    scale: Scale = None,
    fill: Fill = None,
    seed: Seed = None,
    machine: Machine,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Score each number of clusters and recommend one. `fit -k auto` also saves its model."""
    machine.refuse_gpus()
    began, listed = time.perf_counter(), parsed_ks(ks)
    with naming_flags():
        settings = ExactSettings(
            metric=metric,
            scale=scale,
            fill=parsed_fill(fill),
            random_state=seed,
            n_threads=machine.n_threads,
            memory_limit=machine.memory_limit,
            scratch_dir=machine.scratch_dir,
        )
        largest = checked_request(settings, listed, sample_size)[-1]
        settings = dataclasses.replace(settings, n_clusters=largest)
    _check_formats(table, plot)

    from ..algorithms.fitting import among_prepared, budget_for, recipe_of
    from ..analysis.sweep.run import sweep
    from ..data.preparing.learning import prepared
    from ..data.reading.reader import Reader

    reader = Reader(dataset, budget_for(settings), machine.n_threads, warn)
    check_outputs(given(table, plot), reader.paths)
    with (
        machine.cluster() as scheduler,
        progress_bar(quiet) as progress,
        prepared(reader, recipe_of(settings), None, scheduler) as (parts, preparation),
        reader.naming_files(),
    ):
        choice = sweep(parts, among_prepared(settings, preparation), listed, sample_size, progress)
    write_files(_writers(choice, table, plot))
    names = "best_k", "is_clear", "clear_ks", "elbow_k", "verdict", "n_rows", "sample_size"
    summary = {name: getattr(choice, name) for name in names}
    summary["scores"] = {
        name: [value if math.isfinite(value) else None for value in column.tolist()]
        for name, column in choice.table.items()
    }
    summary |= {"seconds": time.perf_counter() - began, "table": table, "plot": plot}
    print_summary(summary, str(choice), as_json)


def _check_formats(table: Path | None, plot: Path | None) -> None:
    from ..analysis.sweep.plot import check_plot

    if table and not is_table(table):
        raise typer.BadParameter("it must end in .csv, .tsv or .parquet.", param_hint="--table")
    try:
        if plot:
            check_plot(plot)
    except (ImportError, ValueError) as error:
        raise typer.BadParameter(str(error), param_hint="--plot") from error


def _writers(choice: Any, table: Path | None, plot: Path | None) -> dict[Path, Writer]:
    from ..analysis.sweep.plot import figure_of, plot_writer

    writers = {}
    if table:
        from ..io.tables.converting import table_of

        writers[table] = table_writer(table, [table_of(choice.table)], warn)
    if plot:
        writers[plot] = plot_writer(plot, figure_of(choice))
    return writers
