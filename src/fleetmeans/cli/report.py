"""`fleetmeans report`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ..io.atomic import check_outputs, write_files
from .common import Json, ModelPath, print_summary, warn
from .inputs import Input, Machine
from .saved import opened_model


def report(
    model: ModelPath,
    dataset: Input,
    machine: Machine,
    output: Annotated[Path, typer.Option("--output", "-o", help="Write the HTML page here.")],
    as_json: Json = False,
) -> None:
    """Describe how a model clusters these rows, in one HTML page. Rows are streamed."""
    began = time.perf_counter()
    machine.refuse_cluster("report")
    machine.refuse_gpus()
    check_outputs([output], [model, *map(Path, dataset.paths or ())])
    fitted, attributes = opened_model(model)

    from ..analysis.reporting.inputs import page_writer, report_of_reader
    from ..data.queries import Query

    reader = fitted.reader(dataset, machine.budget(), machine.n_threads, warn, wants_ids=True)
    check_outputs([output], reader.paths)
    query = Query(fitted.centers, fitted.metric)
    write_files({output: page_writer(report_of_reader(fitted, attributes, query, reader))})
    seconds = time.perf_counter() - began
    summary = {"seconds": seconds, "output": output}
    print_summary(summary, f"Wrote {output} in {seconds:.2f} s.", as_json)
