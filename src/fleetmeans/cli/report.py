"""`fleetmeans report`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ..io.atomic import check_outputs, write_files
from ..io.errors import naming_file
from ..io.model import read_model
from . import common
from .inputs import Input, Machine


def report(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    dataset: Input,
    machine: Machine,
    output: Annotated[Path, typer.Option("--output", "-o", help="Write the HTML page here.")],
    as_json: common.Json = False,
) -> None:
    """Describe how a model clusters these rows, in one HTML page. Rows are streamed."""
    began = time.perf_counter()
    machine.refuse_cluster("report")
    machine.refuse_gpus()
    check_outputs([output], [model, *map(Path, dataset.paths or ())])
    saved = read_model(model)

    from ..analysis.reporting.inputs import page_writer, report_of_reader
    from ..data.preparing.storing import fitted_from
    from ..data.queries import Query

    with naming_file(model):
        fitted = fitted_from(saved)
    reader = fitted.reader(dataset, machine.budget(), machine.n_threads, common.warn, True)
    check_outputs([output], reader.paths)
    query = Query(fitted.centers, fitted.metric)
    write_files({output: page_writer(report_of_reader(fitted, saved.attributes, query, reader))})
    seconds = time.perf_counter() - began
    summary = {"seconds": seconds, "output": output}
    common.report(summary, f"Wrote {output} in {seconds:.2f} s.", as_json)
