"""`fleetmeans dedup`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ..analysis.duplicates.options import PROBES, Options
from ..io.atomic import check_outputs, write_files
from ..io.tables.writing import is_table, table_writer
from .common import Json, given, naming_flags, print_summary, warn
from .inputs import Input, Machine


def dedup(
    dataset: Input,
    *,
    threshold: Annotated[
        float, typer.Option(help="The least cosine similarity of a duplicate, such as 0.95.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write each id's group and keeper: .parquet or .csv."),
    ] = None,
    keep_by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Chooses the row to keep.  [default: the first]"),
    ] = None,
    keep: Annotated[
        str, typer.Option(metavar="highest|lowest", help="Which value of --keep-by is kept.")
    ] = "highest",
    probes: Annotated[
        str,
        typer.Option(
            metavar="N|all", help="Compare a dense row within this many nearest clusters."
        ),
    ] = str(PROBES),
    machine: Machine,
    as_json: Json = False,
) -> None:
    """Find near-duplicate rows or documents, and say which to keep."""
    began = time.perf_counter()
    with naming_flags():
        options = Options(threshold, keep_by, keep, int(probes) if probes.isdecimal() else probes)
    machine.refuse_cluster("dedup")
    machine.refuse_gpus()
    if output and not is_table(output):
        raise typer.BadParameter("it must end in .parquet, .csv or .tsv.", param_hint="--output")
    check_outputs(given(output), map(Path, dataset.paths or ()))

    from ..analysis.duplicates.inputs import dedup_reader, reader_for

    reader = reader_for(dataset, options, machine.budget(), machine.n_threads, warn)
    check_outputs(given(output), reader.paths)
    found = dedup_reader(reader, options)
    if output:
        write_files({output: table_writer(output, found.tables(), warn)})
    if found.n_zero_rows:
        kind = "Empty documents" if dataset.text_column else "Rows of zeros"
        warn(f"{kind} have no cosine, so they match nothing and are kept: {found.n_zero_rows:,}.")
    n_rows, n_kept, seconds = len(found.keep), int(found.keep.sum()), time.perf_counter() - began
    summary = {
        "n_rows": n_rows,
        "n_kept": n_kept,
        "n_dropped": n_rows - n_kept,
        "n_zero_rows": found.n_zero_rows,
        "exhaustive": found.exhaustive,
        "seconds": seconds,
        "output": output,
    }
    sentence = (
        f"Kept {n_kept:,} of {n_rows:,} rows and dropped {n_rows - n_kept:,} in {seconds:.2f} s."
    )
    if not found.exhaustive:
        sentence += (
            f"\nEach row was compared within its {probes} nearest clusters, so a few duplicates "
            "may remain. --probes all misses none."
        )
    if not output:
        sentence += "\nNothing was saved: add --output to keep the result."
    print_summary(summary, sentence, as_json)
