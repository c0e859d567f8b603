"""`fleetmeans predict`."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..algorithms.settings import check_parameters
from ..io.atomic import check_outputs, write_files
from ..io.errors import naming_file
from ..io.labels import Assigned, is_table, labels_writer
from ..io.model import read_model
from .common import Json, Labels, Top, check_top, given, report, warn
from .inputs import Input, Machine, files_of


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    dataset: Input,
    machine: Machine,
    labels: Labels = None,
    top: Top = 1,
    inner_product: Annotated[
        bool, typer.Option("--inner-product", help="Choose by greatest inner product instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Give each row its nearest centre. Rows are streamed, so there may be any number."""
    began = time.perf_counter()
    check_outputs(given(labels), [model])
    saved = read_model(model)
    centers, metric = saved.attributes["cluster_centers_"], saved.parameters.get("metric", "")
    try:
        check_parameters(metric=metric)
    except ValueError as error:
        raise ValueError(f"{model}: {error}") from error
    check_top(top, centers.shape[0])

    from ..data.queries import Query
    from ..data.reading.reader import Reader
    from ..data.reading.shard import Columns
    from ..data.weights import total_inertia

    columns, wants_ids = Columns.of(saved.attributes), bool(labels and is_table(labels))
    reader = Reader(dataset, machine.budget(), machine.n_threads, warn, columns, wants_ids)
    check_outputs(given(labels), files_of(reader))
    query = Query(
        centers,
        metric,
        "products" if inner_product else "nearest",
        top,
        reader.states_width,
        machine.device,
    )
    n_rows, total = 0, 0.0

    def runs(answers: Iterator[Any]) -> Iterator[Assigned]:
        nonlocal n_rows, total
        with naming_file(reader.name):
            for batch, (nearest, scores) in answers:
                n_rows, total = (
                    n_rows + len(nearest),
                    total + total_inertia(scores[:, 0], batch.weights),
                )
                yield Assigned(batch.ids, nearest, scores if inner_product else np.sqrt(scores))

    with machine.cluster() as scheduler, _answers(query, reader, scheduler) as answers:
        if labels:
            name = "product" if inner_product else "distance"
            write_files({labels: labels_writer(labels, runs(answers), name, warn)})
        else:
            for _ in runs(answers):
                pass
    seconds, measure = time.perf_counter() - began, "total_product" if inner_product else "inertia"
    summary = {
        "n_rows": n_rows,
        "n_clusters": centers.shape[0],
        measure: total,
        "seconds": seconds,
        "labels": labels,
    }
    sentence = (
        f"Assigned {n_rows:,} rows to {centers.shape[0]:,} clusters in {seconds:.2f} s. "
        f"{measure.replace('_', ' ').capitalize()} {total:.8g}."
    )
    if not labels:
        sentence += "\nNothing was saved: add --labels to keep the result."
    report(summary, sentence, as_json)


@contextlib.contextmanager
def _answers(query: Any, reader: Any, scheduler: Any) -> Iterator[Iterator[Any]]:
    from ..data.reading.loading import loaded

    if scheduler is None:
        yield query.of_reader(reader)
    else:
        with loaded(reader, None, scheduler) as parts:
            yield query.of_parts(parts)
