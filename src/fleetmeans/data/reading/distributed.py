"""Dask collections and file shards, as parts that the workers of a cluster hold."""

import contextlib
import dataclasses
import itertools
import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...io.errors import FileError
from ...io.spans import Span
from ..checks import naming_rows
from ..memory import Budget
from ..parts.blocks import Block, Spooled, extent_of
from ..parts.part import Needs, Part
from ..parts.parts import Parts
from ..parts.spool import Spool, held_blocks, rows_in_part, space_for
from ..store import Space
from .chunks import Decoder, chunk_batch, computed, decoder_of, in_whole_rows
from .clients import client_of, current_client, workers_of
from .dataset import is_dask
from .loading import spooled
from .oddities import Oddity
from .reader import Reader, read_spans
from .shard import Shard


@contextlib.contextmanager
def on_cluster(
    reader: Reader, sample_weight: Any, scheduler: Any, least_width: int
) -> Iterator[Parts]:
    source, scheduler = reader.dataset.source, scheduler or current_client()
    if scheduler is None:  # Dask would compute in this process, so stream its chunks through here.
        reader.dataset = dataclasses.replace(reader.dataset, source=partial(computed, source))
        yield spooled(reader, sample_weight, least_width)
        return
    with client_of(scheduler, stays_open=is_dask(source)) as client:
        from ..parts.cluster import ClusterParts  # Only now, as `client_of` names a missing extra.

        workers, has_files = workers_of(client), reader.shards is not None
        shares = _shards_for(reader, workers) if has_files else _chunks_for(reader, client, workers)
        width = 0 if reader.states_width else least_width
        parts = ClusterParts(client, shares, reader, sample_weight, width)
        parts.keeps_columns = is_dask(source)
        if has_files and reader.fields is not None:  # Only tables have odd rows.
            reader.tell_of(parts.fold(_oddities_of, operator.add, Needs(0)))
        yield parts


def _shards_for(reader: Reader, workers: list[str]) -> list[Any]:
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


class _FirstBlock:
    """Also keeps what was odd in all that its worker read, where a visit can ask for that."""

    def __init__(self, block: Block, oddities: list[Oddity]) -> None:
        self.extent, self.origin, self.oddities = block.extent, block.origin, oddities
        self.values, self.weights, self.ids = block.values, block.weights, block.ids


def _oddities_of(part: Part) -> list[Oddity]:
    return part.block.oddities if isinstance(part.block, _FirstBlock) else []


def _read_shards(
    spans: list[tuple[Shard, Span]], budget: Budget, n_threads: int
) -> tuple[list[list[Block]], Space]:
    oddities: list[Oddity] = []
    spool = Spool(budget).extend(read_spans(spans, budget, n_threads, oddities))
    blocks, space = spool.blocks() if spool.extent else ([], Space(0))
    if blocks and oddities:
        blocks[0] = _FirstBlock(blocks[0], oddities)
    return [blocks], space


def _hold_chunks(
    decoder: Decoder, numbers: list[int], budget: Budget, n_threads: int, *chunks: Any
) -> tuple[list[list[Block]], Space]:
    if decoder.step is not None:
        return _hold_copies(decoder, numbers, budget, chunks)
    batches = [chunk_batch(decoder, *pair) for pair in zip(numbers, chunks, strict=True)]
    width = max((batch.values.shape[1] for batch in batches if batch), default=1)
    runs = [held_blocks(batch, budget) if batch else [] for batch in batches]
    return runs, space_for(budget, width)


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
    persisted = client.persist(in_whole_rows(source))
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
