"""From an array, a table or files to their near-duplicates."""

import dataclasses
import os
from typing import Any

from ...algorithms.limits import bytes_in, check_parameters
from ...data.checks import as_matrix
from ...data.memory import Budget
from ...data.parts.blocks import Batch
from ...data.parts.local import in_memory
from ...data.parts.part import Needs, Part
from ...data.parts.parts import Parts
from ...data.preparing.learning import prepared
from ...data.reading.dataset import Dataset, as_dataset, library_of
from ...data.reading.reader import Reader
from ...data.workers import Workers
from ...io.errors import Tell
from .finding import Duplicates, find_duplicates
from .options import PROBES, Options
from .priority import KeyedReader, order_by


def dedup(
    X: Any,
    threshold: float,
    *,
    keep_by: Any = None,
    keep: str = "highest",
    probes: int | str = PROBES,
    n_threads: int | None = None,
    memory_limit: int | str | None = None,
    scratch_dir: str | os.PathLike[str] | None = None,
) -> Duplicates:
    """Take the rows in order, and drop each that is similar enough to a row that was kept.

    Parameters
    ----------
    X
        An array, a sparse matrix, a data frame, `documents`, a `Dataset`, or a source for one.
    threshold : float
        The least cosine similarity of a duplicate, above 0 and at most 1.
    keep_by : str or array of shape (rows,), default=None
        A column, or a value for each row, that sets the order. None keeps the first row.
    keep : {"highest", "lowest"}, default="highest"
        Which value of `keep_by` is kept. Missing values come last, and ties go by row.
    probes : int or "all", default=8
        How many of its nearest clusters a dense row is compared within. "all" misses no pair, in
        quadratic time. Sparse rows and up to 20,000 dense ones never miss a pair.
    n_threads, memory_limit, scratch_dir
        As for `KMeans`. They do not change the result.
    """
    options = Options(threshold, keep_by, keep, probes)
    check_parameters(n_threads=n_threads, memory_limit=memory_limit, scratch_dir=scratch_dir)
    budget = Budget(bytes_in(memory_limit), scratch_dir)
    dataset = Dataset(X) if library_of(X) in ("pandas", "polars") else as_dataset(X)
    if dataset is not None:
        from ...estimators.streamed import tell as warn

        return dedup_reader(reader_for(dataset, options, budget, n_threads, warn), options)
    if isinstance(keep_by, str):
        raise ValueError(f"X is no table, so it has no column {keep_by!r}. Pass the values.")
    return _dedup_parts(
        in_memory(Batch(as_matrix(X)), Workers(n_threads), budget), options, keep_by
    )


def reader_for(
    dataset: Dataset, options: Options, budget: Budget, n_threads: int | None, tell: Tell
) -> Reader:
    if dataset.weight_column is not None:
        raise ValueError("Weights play no part in dedup. To prefer rows, use keep_by (--keep-by).")
    if dataset.text_column is not None and dataset.max_features == Dataset.max_features:
        # The rarest terms are those that tell documents apart.
        dataset = dataclasses.replace(dataset, max_features=2**31 - 1)

    def reworded(message: str) -> None:
        if "cluster 0" not in message:  # The result counts the empty documents.
            tell(message.replace("not clustered", "not compared").partition(" Try scale=")[0])

    arguments = dataset, budget, n_threads, reworded
    if isinstance(options.keep_by, str):
        return KeyedReader(*arguments, keep_by=options.keep_by, wants_ids=True)
    return Reader(*arguments, wants_ids=True)


def dedup_reader(reader: Reader, options: Options) -> Duplicates:
    with prepared(reader) as (parts, _), reader.naming_files():
        keys = reader.keys() if isinstance(reader, KeyedReader) else options.keep_by
        return _dedup_parts(parts, options, keys)


def _ids_of(part: Part) -> Any:
    return part.block.ids()


def _dedup_parts(parts: Parts, options: Options, keys: Any) -> Duplicates:
    order = None if keys is None else order_by(keys, len(parts), options.keep)
    probes = None if options.probes == "all" else int(options.probes)
    found = find_duplicates(parts, float(options.threshold), order, probes)
    if runs := parts.collect(_ids_of, Needs(0)):
        import pyarrow as pa

        is_text = pa.types.is_string(runs[0].type)  # Their offsets may not fit in 32 bits.
        found.ids = pa.concat_arrays(
            [run.cast(pa.large_string()) if is_text else run for run in runs]
        )
    return found
