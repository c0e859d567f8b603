"""`fleetmeans predict`."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..io.atomic import Writer, check_outputs, write_files
from ..io.labels import Assigned, labels_writer
from ..io.tables.writing import is_table, table_writer
from .common import Json, Labels, ModelPath, Top, check_top, given, print_summary, warn
from .farthest import Listing
from .inputs import Input, Machine
from .outputs import Tables, WrittenTables
from .saved import opened_model


def predict(
    model: ModelPath,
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
    for flag, asked in (("--profile", tables.profile), ("--farthest", farthest.count)):
        if asked and inner_product:
            raise typer.BadParameter("it cannot go with --inner-product.", param_hint=flag)
    fitted, _ = opened_model(model)
    check_top(top, n_clusters := fitted.centers.shape[0])

    from ..data.queries import Query

    wants_ids = bool(labels and is_table(labels) or farthest.count)
    reader = fitted.reader(dataset, machine.budget(), machine.n_threads, warn, wants_ids)
    check_outputs(outputs, reader.paths)
    kind = "products" if inner_product else "nearest"
    query = Query(fitted.centers, fitted.metric, kind, top, reader.states_width, machine.device)
    appender, tally = tables.appender(reader), _Tally(fitted, query, reader, tables)
    with machine.cluster() as scheduler, _answers(query, reader, scheduler) as (parts, answers):
        runs = farthest.watching(tally.watching(answers))
        writers: dict[Path, Writer] = {}  # They run in turn, and the first sees every row.
        if labels:
            name = "product" if inner_product else "distance"
            writers[labels] = labels_writer(labels, runs, name, warn)
        else:
            for _ in runs:
                pass
        if tables.output:
            writers[tables.output] = appender.writer(tally.labels.whole)
        if tables.profile:
            writers[tables.profile] = table_writer(tables.profile, tally.profile(parts), warn)
        write_files(writers)
    seconds, measure = time.perf_counter() - began, "total_product" if inner_product else "inertia"
    summary = {
        "n_rows": tally.n_rows,
        "n_clusters": n_clusters,
        measure: tally.total,
        "seconds": seconds,
        "labels": labels,
        **tables.paths,
    }
    sentence = (
        f"Assigned {tally.n_rows:,} rows to {n_clusters:,} clusters in {seconds:.2f} s. "
        f"{measure.replace('_', ' ').capitalize()} {tally.total:.8g}."
    )
    if not outputs:
        sentence += "\nNothing was saved: add --labels to keep the result."
    print_summary(summary | farthest.summary, sentence + farthest.sentence, as_json)


class _Tally:
    """What the summary and the tables need of the answers, kept while they go by."""

    def __init__(self, fitted: Any, query: Any, reader: Any, tables: Tables) -> None:
        from ..data.parts.local import growing

        self.n_rows, self.total, self.labels = 0, 0.0, growing(reader.budget)
        self._fitted, self._query, self._reader, self._tables = fitted, query, reader, tables
        self._profile: Any = None

    def watching(self, answers: Iterator[Any]) -> Iterator[Assigned]:
        from ..data.profiles import Profile
        from ..data.weights import total_inertia

        with self._reader.naming_files():
            for batch, (nearest, scores) in answers:
                shown = scores if self._query.kind == "products" else np.sqrt(scores)
                terms = shown if self._fitted.is_plain else scores
                self.n_rows += len(nearest)
                self.total += total_inertia(terms[:, 0], batch.weights)
                if self._tables.output:
                    self.labels.append(nearest[:, 0].copy())
                if self._tables.profile and batch.values is not None:
                    n_clusters = self._fitted.centers.shape[0]
                    own = Profile.of(batch, nearest[:, 0], scores[:, 0], n_clusters)
                    self._profile = self._profile.joined(own) if self._profile else own
                yield Assigned(batch.ids, nearest, shown)

    def profile(self, parts: Any) -> Iterator[Any]:
        """One table, made when it is asked for. A cluster's `parts` send no rows to sum here."""
        from ..data.profiles import profile_of_parts

        found = self._profile if parts is None else profile_of_parts(parts, self._query)
        yield found.table(self._fitted)


@contextlib.contextmanager
def _answers(query: Any, reader: Any, scheduler: Any) -> Iterator[tuple[Any, Iterator[Any]]]:
    from ..data.reading.loading import loaded

    if scheduler is None:
        yield None, query.of_reader(reader)
    else:
        with loaded(reader, None, scheduler) as parts:
            yield parts, query.of_parts(parts)
