"""Dask collections and file shards, as parts that the workers of a cluster hold."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...io.errors import FileError
from ...io.spans import Span
from ..checks import as_matrix, naming_rows
from ..memory import Budget
from ..parts.blocks import Batch, Block, Spooled, extent_of
from ..parts.parts import Parts
from ..parts.spool import Spool, held_blocks, rows_in_part, space_for
from ..store import Space
from .dataset import is_dask
from .formats import check_no_columns
from .loading import spooled
from .reader import Reader, as_arrow, read_spans
from .shard import Shard
from .steps import Step


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise FileError("A cluster needs Dask, which the extra 'dask' has.") from error
    return distributed


@contextlib.contextmanager
def local_cluster(n_workers: int, n_threads: int | None) -> Iterator[Any]:
    """Worker processes on this machine, which nothing outside it can reach."""
    import logging

    from ..workers import Workers

    distributed = _distributed()
    threads = max(Workers(n_threads).n_threads // n_workers, 1)
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def _current_client() -> Any:
    with contextlib.suppress(ValueError):  # There is none, or not even the package.
        return _distributed().default_client()


@contextlib.contextmanager
def on_cluster(
    reader: Reader, sample_weight: Any, scheduler: Any, least_width: int
) -> Iterator[Parts]:
    source, client = reader.dataset.source, scheduler or _current_client()
    if client is None:  # Dask would compute in this process, so stream its chunks through here.
        reader.dataset = dataclasses.replace(reader.dataset, source=partial(computed, source))
        yield spooled(reader, sample_weight, least_width)
        return
    from ..parts.cluster import ClusterParts

    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            current = _current_client()
            if current is not None and current.scheduler.address.endswith(client):
                client = current
            else:  # Labels that stay on the workers need their client to stay open.
                client = _distributed().Client(client, set_as_default=is_dask(source))
                if not is_dask(source):
                    stack.enter_context(contextlib.closing(client))
        workers = sorted(client.nthreads()) or _first_workers(client)
        share = _shards_for if reader.shards is not None else _chunks_for
        width = 0 if reader.states_width else least_width
        parts = ClusterParts(client, share(reader, client, workers), reader, sample_weight, width)
        parts.keeps_columns = is_dask(source)
        yield parts


def _first_workers(client: Any) -> list[str]:
    try:
        client.wait_for_workers(1, timeout=120)
    except TimeoutError as error:
        raise FileError("The Dask cluster has had no worker for two minutes.") from error
    return sorted(client.nthreads())


def _shards_for(reader: Reader, client: Any, workers: list[str]) -> list[Any]:
    """Each worker reads a run of the shards, or of parts of them, of about equal bytes."""
    from ..parts.cluster import Share

    assert reader.shards is not None
    edges, shares = [0, *itertools.accumulate(reader.sizes)], []
    for number, worker in enumerate(workers):
        low, high = (edges[-1] * end // len(workers) for end in (number, number + 1))
        spans = [
            (
                reader.stepped(shard),
                (
                    max(low - start, 0) / (stop - start),
                    min(high - start, stop - start) / (stop - start),
                ),
            )
            for shard, start, stop in zip(reader.shards, edges, edges[1:], strict=False)
            if start < high and low < stop
        ]
        shares.append(Share(worker, [number], partial(_read_shards, spans), [], 0))
    return shares


def _read_shards(
    spans: list[tuple[Shard, Span]], budget: Budget, n_threads: int
) -> tuple[list[list[Block]], Space]:
    spool = Spool(budget).extend(read_spans(spans, budget, n_threads))
    blocks, space = spool.blocks() if spool.extent else ([], Space(0))
    return [blocks], space


def chunks_of(collection: Any) -> list[Any]:
    """A delayed object for each run of whole rows."""
    return list(np.ravel(np.array(_by_rows(collection).to_delayed(), object)))


def computed(collection: Any) -> Iterator[Any]:
    return (chunk.compute() for chunk in chunks_of(collection))


def _by_rows(collection: Any) -> Any:
    if not hasattr(collection, "rechunk"):
        return collection
    if collection.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {collection.shape}.")
    return collection.rechunk({1: -1}) if collection.numblocks[1] > 1 else collection


class Decoder(NamedTuple):
    """How a chunk becomes a batch."""

    fields: Any
    step: Step | None


def decoder_of(reader: Reader) -> Decoder:
    return Decoder(_frame_fields(reader), reader.step)


def _frame_fields(reader: Reader) -> Any:
    """Choose a data frame's columns from its first rows. None for an array."""
    source = reader.dataset.source
    if hasattr(source, "rechunk"):
        check_no_columns(reader.dataset, "X")
        return None
    for number in range(source.npartitions):
        head = source.partitions[number].map_partitions(lambda frame: frame.head(200)).compute()
        if reader.admitted(reader.opened(head, "X")):
            return reader.fields
    raise FileError("X has no rows.")


def chunk_batch(decoder: Decoder, number: int, chunk: Any) -> Batch | None:
    fields, step = decoder
    if chunk.shape[0] == 0:
        return None
    if fields is None:
        batch = Batch(as_matrix(chunk))
    else:
        from ...io.tables.file import Chunk, by_row

        table = Chunk(as_arrow(chunk), by_row(f"Partition {number}", 0))
        batch = fields.batch(table, step is not None and step.allows_missing)
    return batch if step is None else step.of(batch)


def _hold_chunks(
    decoder: Decoder, numbers: list[int], budget: Budget, n_threads: int, *chunks: Any
) -> tuple[list[list[Block]], Space]:
    if decoder.step is not None:
        return _hold_copies(decoder, numbers, budget, chunks)
    batches = [chunk_batch(decoder, *pair) for pair in zip(numbers, chunks, strict=True)]
    width = max((batch.values.shape[1] for batch in batches if batch), default=1)
    return [held_blocks(batch, budget) if batch else [] for batch in batches], space_for(
        budget, width
    )


def _hold_copies(
    decoder: Decoder, numbers: list[int], budget: Budget, chunks: Any
) -> tuple[list[list[Block]], Space]:
    """Changed rows are not Dask's own, so they count toward the limit."""
    runs: list[list[Block]] = []
    space = None
    for number, chunk in zip(numbers, chunks, strict=True):
        with naming_rows(f"Chunk {number}"):
            batch = chunk_batch(decoder, number, chunk)
        runs.append([])
        if batch is not None:
            space = space or space_for(budget, batch.values.shape[1])
            step = rows_in_part(extent_of(batch), budget)
            starts = range(0, batch.n_rows, step)
            runs[-1] += [Spooled([batch.cut(start, start + step)], space) for start in starts]
    return runs, space or Space(0)


def _chunks_for(reader: Reader, client: Any, workers: list[str]) -> list[Any]:
    """Chunks stay where they are, unless that would give a worker much more than its share."""
    from distributed import futures_of, wait

    from ..parts.cluster import Share

    source = reader.dataset.source
    if not is_dask(source):
        raise FileError(
            "A scheduler needs files that its workers can read, or a Dask collection. "
            "Rows that are in this process can be wrapped with dask.array.from_array."
        )
    decoder, is_ours = decoder_of(reader), not futures_of(source)
    persisted = client.persist(_by_rows(source))
    futures = sorted(futures_of(persisted), key=lambda future: future.key[1:])
    wait(futures)
    for future in futures:
        if future.status == "error":
            future.result()
    keys = [future.key for future in futures]
    homes, sizes = client.who_has(futures), client.nbytes(keys, summary=False)
    fair, loads = sum(sizes.values()) / len(workers), dict.fromkeys(workers, 0)
    numbers: dict[str, list[int]] = {worker: [] for worker in workers}
    for number, key in enumerate(keys):
        near = [w for w in homes[key] if loads.get(w, np.inf) + sizes[key] / 2 <= 1.1 * fair]
        worker = min(near or workers, key=loads.__getitem__)
        numbers[worker].append(number)
        loads[worker] += sizes[key]
    return [
        Share(
            worker,
            own,
            partial(_hold_chunks, decoder, own),
            [futures[n] for n in own],
            loads[worker] * is_ours,
        )
        for worker, own in numbers.items()
        if own
    ]
