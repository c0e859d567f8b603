"""From a model and its rows to a report."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...algorithms.result import Clustering
from ...data.checks import as_matrix, check_present
from ...data.parts.blocks import Batch
from ...data.parts.part import Needs, Part
from ...data.parts.parts import Parts
from ...data.preparing.fitted import Fitted
from ...data.queries import Answer, Query
from ...data.reading.dataset import Dataset, as_dataset, documents, is_dask
from ...data.reading.reader import Reader
from ...io.atomic import Writer, check_outputs, write_files
from ...io.places import without_query
from ..columns import runs_of
from .clusters import Clusters
from .findings import Findings
from .page import page_of

_VALUES_AT_ONCE, _LONGEST_QUOTE = 1 << 22, 1000


def report(model: Any, X: Any, path: str | os.PathLike[str] | None = None) -> str:
    """One self-contained HTML page about how a model clusters the rows of `X`.

    Parameters
    ----------
    model
        A fitted estimator, or the path of a saved one.
    X
        Anything that its `predict` takes. Files are streamed.
    path : path, default=None
        Where to write the page, which is also returned.
    """
    from ...data.reading.chunks import computed
    from ...estimators import load

    outputs = [] if path is None else [Path(path)]
    if isinstance(model, (str, os.PathLike)):
        check_outputs(outputs, [Path(model)])
        model = load(model)
    if not hasattr(model, "_streamed"):
        raise TypeError(f"report takes a fleetmeans estimator or its file, not {type(model)}.")
    if model._reads_documents(X):
        X = documents(X)
    has_names = hasattr(model, "feature_names_in_") or model.preparation_ is not None
    dataset = as_dataset(X)
    if dataset is None and has_names and any(type(n) is str for n in getattr(X, "columns", ())):
        dataset = Dataset(X)  # Its columns are found by name, and it may have ids.
    if dataset is None:
        scaling = model.preparation_ and model.preparation_.scaling
        check_present(values := as_matrix(X), bool(scaling) and scaling.fills is not None)
        dataset = Dataset(partial(_runs_of_array, values))
    if is_dask(dataset.source):
        dataset = dataclasses.replace(dataset, source=partial(computed, dataset.source))
    query, reader = model._streamed(dataset, "nearest", wants_ids=True)
    check_outputs(outputs, reader.paths)
    page = report_of_reader(model._fitted(), vars(model), query, reader)
    write_files({output: page_writer(page) for output in outputs})
    return page


def _runs_of_array(values: Any) -> Iterator[Any]:
    """A reader copies each batch."""
    step = max(_VALUES_AT_ONCE * values.shape[0] // max(values.size, 1), 1)
    return (values[start : start + step] for start in range(0, values.shape[0], step))


def page_writer(page: str) -> Writer:
    return lambda file: file.write(page.encode())


def report_of_reader(
    fitted: Fitted, attributes: dict[str, Any], query: Query, reader: Reader
) -> str:
    with reader.naming_files():
        return _report(fitted, attributes, query.of_reader(reader), reader)


def report_of_fit(fitted: Fitted, result: Clustering, parts: Parts, reader: Reader) -> str:
    query = Query(fitted.centers, fitted.metric)
    answers = result.as_assigned(parts.each(partial(_with_answer, query), Needs()))
    return _report(fitted, result.attributes(), answers, reader)


def _with_answer(query: Query, part: Part) -> tuple[Batch, Answer]:
    batch = Batch(part.values, part.weights, part.block.ids())
    return batch, query(part.values, part.workers.n_threads)


def _report(
    fitted: Fitted,
    attributes: dict[str, Any],
    answers: Iterable[tuple[Batch, Answer]],
    reader: Reader,
) -> str:
    findings = Findings(fitted)
    for batch, (labels, squares) in answers:
        findings.add(batch, labels[:, 0], squares[:, 0])
    clusters = Clusters(findings)
    if fitted.columns.coded.is_text:
        clusters.documents = _documents_at(reader, clusters.shown_rows())
    name = reader.name if reader.files else f"{findings.n_rows:,} rows"
    # A folder, or a URL's query, is not the business of whoever is sent the page.
    name = without_query(name).rstrip("/").rpartition("/")[2] or name
    return page_of(findings, clusters, attributes, name)


def _documents_at(reader: Reader, rows: np.ndarray) -> dict[int, str]:
    """Read again, so that no text is held on the way. A spent iterator gives none."""
    found: dict[int, str] = {}
    first = 0
    shard: Any
    for shard in reader.each_shard():
        for name in shard.fields.coded.names:
            start = first
            for run in runs_of(shard.file, name, reader.budget):
                for row in rows[slice(*rows.searchsorted([start, start + len(run)]))].tolist():
                    text = str(run[row - start].as_py() or "")[:_LONGEST_QUOTE]
                    found[row] = " ".join(f"{found.get(row, '')} {text}".split())
                start += len(run)
        first = start
    return found
