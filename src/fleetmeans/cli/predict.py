"""`fleetmeans predict`."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..io.atomic import Writer, check_outputs, write_files
from ..io.errors import naming_file
from ..io.labels import Assigned, labels_writer
from ..io.model import read_model
from ..io.tables.writing import is_table, table_writer
from .common import Json, Labels, Top, check_top, given, report, warn
from .farthest import Listing
from .inputs import Input, Machine
from .methods import check_metric
from .outputs import WrittenTables


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    dataset: Input,
    machine: Machine,
    tables: WrittenTables,
    farthest: Listing,
    labels: Labels = None,
    top: Top = 1,
    inner_product: Annotated[
        bool, typer.Option("--inner-product", help="Choose by greatest inner product instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Give each row its nearest centre. Rows are streamed, so there may be any number."""
    began = time.perf_counter()
    outputs = given(labels, *tables.paths.values())
    check_outputs(outputs, [model])
    if tables.profile and inner_product:
        raise typer.BadParameter("it cannot go with --inner-product.", param_hint="--profile")
    saved = read_model(model)
    centers = saved.attributes["cluster_centers_"]
    try:
        check_metric(saved)
    except ValueError as error:
        raise ValueError(f"{model}: {error}") from error
    check_top(top, centers.shape[0])
    if farthest.count and inner_product:
        raise typer.BadParameter("it cannot go with --inner-product.", param_hint="--farthest")

    from ..data.parts.local import growing
    from ..data.preparing.storing import fitted_from
    from ..data.profiles import Profile, profile_of_parts
    from ..data.queries import Query
    from ..data.weights import total_inertia

    with naming_file(model):
        fitted = fitted_from(saved)
    wants_ids = bool(labels and is_table(labels) or farthest.count)
    kind = "products" if inner_product else "nearest"
    reader = fitted.reader(dataset, machine.budget(), machine.n_threads, warn, wants_ids)
    check_outputs(outputs, reader.paths)
    appender, kept = tables.appender(reader), growing(reader.budget)
    query = Query(fitted.centers, fitted.metric, kind, top, reader.states_width, machine.device)
    n_rows, total, profiles = 0, 0.0, list[Profile]()

    def runs(answers: Iterator[Any]) -> Iterator[Assigned]:
        nonlocal n_rows, total
        with reader.naming_files():
            for batch, (nearest, scores) in answers:
                shown = scores if inner_product else np.sqrt(scores)
                n_rows, total = (
                    n_rows + len(nearest),
                    total
                    + total_inertia((shown if fitted.is_plain else scores)[:, 0], batch.weights),
                )
                if appender:
                    kept.append(nearest[:, 0].copy())
                if tables.profile and batch.values is not None:
                    own = Profile.of(batch, nearest[:, 0], scores[:, 0], centers.shape[0])
                    profiles.append(profiles.pop().joined(own) if profiles else own)
                yield Assigned(batch.ids, nearest, shown)

    def profile_table(parts: Any) -> Iterator[Any]:
        yield (profiles[0] if parts is None else profile_of_parts(parts, query)).table(fitted)

    with machine.cluster() as scheduler, _answers(query, reader, scheduler) as (parts, answers):
        writers: dict[Path, Writer] = {}  # They run in turn, and the first sees every row.
        if labels:
            name = "product" if inner_product else "distance"
            writers[labels] = labels_writer(labels, farthest.watching(runs(answers)), name, warn)
        else:
            for _ in farthest.watching(runs(answers)):
                pass
        if tables.output:
            writers[tables.output] = appender.writer(kept.whole)
        if tables.profile:
            writers[tables.profile] = table_writer(tables.profile, profile_table(parts), warn)
        write_files(writers)
    seconds, measure = time.perf_counter() - began, "total_product" if inner_product else "inertia"
    summary = {
        "n_rows": n_rows,
        "n_clusters": centers.shape[0],
        measure: total,
        "seconds": seconds,
        "labels": labels,
        **tables.paths,
    }
    sentence = (
        f"Assigned {n_rows:,} rows to {centers.shape[0]:,} clusters in {seconds:.2f} s. "
        f"{measure.replace('_', ' ').capitalize()} {total:.8g}."
    )
    if not outputs:
        sentence += "\nNothing was saved: add --labels to keep the result."
    report(summary | farthest.summary, sentence + farthest.sentence, as_json)


@contextlib.contextmanager
def _answers(query: Any, reader: Any, scheduler: Any) -> Iterator[tuple[Any, Iterator[Any]]]:
    from ..data.reading.loading import loaded

    if scheduler is None:
        yield None, query.of_reader(reader)
    else:
        with loaded(reader, None, scheduler) as parts:
            yield parts, query.of_parts(parts)
