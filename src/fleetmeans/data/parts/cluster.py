"""Parts that the workers of a Dask cluster hold. A visit is one task on each, merged in a tree."""

import asyncio
import collections
import functools
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np
from distributed import KilledWorker, get_worker

from ..checks import naming_rows
from ..memory import Budget
from ..store import Space
from ..weights import as_weights, check_some_weight, some_weights
from ..workers import Workers
from .blocks import Block, Extent
from .local import growing, numbered, visit_each
from .part import Needs, Part
from .parts import Merge, Parts, Visit

_FAN_IN, _MOST_AHEAD = 4, 64
_MOST_INLINE = 1 << 23  # Beyond this, workers fetch a visit from each other and not the scheduler.
_turn = threading.Lock()  # A visit uses all of a worker's threads.


class Share(NamedTuple):
    """What one worker holds: runs of rows, which have these numbers among all runs."""

    worker: str
    runs: list[int]
    load: Callable[..., tuple[list[list[Block]], Space]]  # of a budget, threads and `inputs`
    inputs: list[Any]  # futures
    nbytes: int  # of inputs that Dask counts nowhere else


class _Holder:
    """Pickled, it is only the recipe for its parts. So Dask may move, spill or lose it."""

    def __init__(self, recipe: bytes, nbytes: int, *inputs: Any) -> None:
        self._recipe, self._nbytes, self._inputs = recipe, nbytes, inputs

    def __reduce__(self) -> tuple[Any, ...]:
        return _Holder, (self._recipe, self._nbytes, *self._inputs)

    def __sizeof__(self) -> int:
        return self._nbytes + len(self._recipe)

    @functools.cached_property
    def runs(self) -> list[list[Part]]:
        load, budget, n_threads = pickle.loads(self._recipe)
        worker = get_worker()
        if budget.limit is None and worker.memory_manager.memory_limit:
            budget = Budget(
                worker.memory_manager.memory_limit // 2, budget.scratch_dir, budget.n_clusters
            )
        workers = Workers(n_threads or worker.state.nthreads)
        runs, space = load(budget, workers.n_threads, *self._inputs)
        return [[Part(block, space, workers) for block in blocks] for blocks in runs]


def _guarded(task: Callable[..., Any], *arguments: Any) -> Any:
    """A fault in the input is the caller's to raise: Dask would also log it as its own failure."""
    try:
        with _turn:
            return task(*arguments)
    except (ValueError, OSError) as error:
        return error


def _extents(holder: _Holder) -> list[list[Extent]]:
    return [[part.block.extent for part in run] for run in holder.runs]


def _checked_weights(first: int, weights: Any) -> np.ndarray:
    with naming_rows(None, first):
        return some_weights(weights, len(weights))


def _visit(
    call: bytes, holder: _Holder, firsts: list[int], index: int | None, *weights: np.ndarray
) -> Any:
    visit, merge, needs, width = pickle.loads(call)
    for number, (run, first) in enumerate(zip(holder.runs, firsts, strict=True)):
        numbered(run, first, width, weights[number] if weights else None)
    parts = [part for run in holder.runs for part in run]
    return functools.reduce(
        merge, visit_each(parts if index is None else [parts[index]], visit, needs)
    )


async def _visit_at_once(
    call: bytes, wanted: list[tuple[Any, list[int], list[Any]]], dask_worker: Any
) -> dict[int, Any]:
    """Visit those of the holders that this worker has ready, by their keys."""
    found, data = {}, dask_worker.data
    for number, (key, firsts, weights) in enumerate(wanted):
        if all(each in data for each in (key, *weights)) and "runs" in vars(holder := data[key]):
            arguments: Any = _visit, call, holder, firsts, None, *(data[each] for each in weights)
            loop = asyncio.get_running_loop()
            found[number] = await loop.run_in_executor(dask_worker.executor, _guarded, *arguments)
    return found


def _merge(merge: bytes, *results: Any) -> Any:
    errors = [result for result in results if isinstance(result, Exception)]
    if errors:
        return errors[0]
    first = pickle.loads(pickle.dumps(results[0]))  # A task must not change its inputs.
    return functools.reduce(pickle.loads(merge), results[1:], first)


class _Held(NamedTuple):
    worker: str
    holder: Any  # a future
    firsts: list[int]
    weights: list[Any]  # a future for each run, or none


class ClusterParts(Parts):
    is_local = False
    keeps_columns = False  # whether they are Dask arrays, or are brought to this process

    def __init__(
        self, client: Any, shares: list[Share], reader: Any, sample_weight: Any, least_width: int
    ) -> None:
        self._client, budget = client, reader.budget
        holders = [
            self._submit(
                share.worker, _Holder, pickle.dumps((share.load, budget, reader.n_threads)),
                share.nbytes, *share.inputs,
            )
            for share in shares
        ]  # fmt: skip
        found = self._gather(
            [
                self._submit(share.worker, _guarded, _extents, holder)
                for share, holder in zip(shares, holders, strict=True)
            ]
        )
        runs = {
            number: run
            for share, own in zip(shares, found, strict=True)
            for number, run in zip(share.runs, own, strict=True)
        }
        lengths = [sum(extent.n_rows for extent in runs[number]) for number in range(len(runs))]
        extents = [extent for run in runs.values() for extent in run]
        super().__init__(_total(extents, reader, least_width), budget, Workers(reader.n_threads))
        firsts = np.cumsum([0, *lengths]).tolist()
        weights = self._weights(sample_weight, lengths, firsts)
        self._held: list[_Held] = []
        self._order: list[tuple[int, int, int, int]] = []  # run, holder, part, rows
        for share, holder in zip(shares, holders, strict=True):
            sizes = [(n, extent.n_rows) for n in share.runs for extent in runs[n]]
            self._order += [
                (run, len(self._held), at, size) for at, (run, size) in enumerate(sizes)
            ]
            if sizes:
                own = [weights[number] for number in share.runs] if weights else []
                self._held.append(_Held(share.worker, holder, [firsts[n] for n in share.runs], own))
        self._order.sort()

    def _weights(self, sample_weight: Any, lengths: list[int], firsts: list[int]) -> list[Any]:
        if sample_weight is None:
            return []
        self.extent = self.extent._replace(is_weighted=True)
        if hasattr(sample_weight, "to_dask_array"):
            sample_weight = sample_weight.to_dask_array(lengths=True)
        if hasattr(sample_weight, "rechunk") and sample_weight.shape == (len(self),):
            runs = self._client.compute(list(sample_weight.rechunk((tuple(lengths),)).to_delayed()))
        else:
            runs = np.split(as_weights(sample_weight, len(self)), firsts[1:-1])  # type: ignore[arg-type]
        futures = [
            self._submit(None, _checked_weights, *pair) for pair in zip(firsts, runs, strict=False)
        ]
        check_some_weight(any(self._gather([self._submit(None, np.any, each) for each in futures])))
        return futures

    def _submit(self, worker: str | None, task: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(
                task,
                *arguments,
                key=f"fleetmeans{task.__name__.lower()}-{uuid.uuid4().hex}",
                **({"workers": [worker], "allow_other_workers": True} if worker else {}),
            )

    def _gather(self, futures: list[Any]) -> list[Any]:
        try:
            results = self._client.gather(futures)
        except (KilledWorker, CancelledError) as error:
            raise OSError(f"The cluster lost work that it cannot do again: {error}") from error
        return _raised(results)

    def _call(self, visit: Visit, merge: Merge | None, needs: Needs, n_tasks: int) -> Any:
        call = pickle.dumps((visit, merge, needs, self.shape[1]), pickle.HIGHEST_PROTOCOL)
        return call if len(call) * n_tasks <= _MOST_INLINE else self._submit(None, bytes, call)

    def _visit(self, call: Any, held: _Held, index: int | None) -> Any:
        arguments = call, held.holder, held.firsts, index, *held.weights
        return self._submit(held.worker, _guarded, _visit, *arguments)

    def fold(self, visit: Visit, merge: Merge, needs: Needs) -> Any:
        call = self._call(visit, merge, needs, len(self._held))
        if len(self._held) <= _FAN_IN and isinstance(call, bytes):
            return functools.reduce(merge, self._visit_few(call))
        level = [self._visit(call, held, None) for held in self._held]
        while len(level) > _FAN_IN:
            groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
            level = [self._submit(None, _merge, pickle.dumps(merge), *group) for group in groups]
        return functools.reduce(merge, self._gather(level))

    def _visit_few(self, call: bytes) -> list[Any]:
        """Scheduling a task takes as long as a pass over a small job, so ask the workers directly.

        What they do not answer, because one has died or dropped its rows, is left to tasks.
        """
        wanted = [(h.holder.key, h.firsts, [each.key for each in h.weights]) for h in self._held]
        found: dict[int, Any] = {}
        for answer in self._client.run(_visit_at_once, call, wanted, on_error="ignore").values():
            found |= answer
        rest = {
            n: self._visit(call, held, None) for n, held in enumerate(self._held) if n not in found
        }
        found |= zip(rest, self._gather(list(rest.values())) if rest else (), strict=True)
        return _raised([found[number] for number in range(len(wanted))])

    def _by_part(self, visit: Visit, needs: Needs) -> Iterator[Any]:
        call = self._call(visit, None, needs, len(self._order))
        return (self._visit(call, self._held[holder], index) for _, holder, index, _ in self._order)

    def each(self, visit: Visit, needs: Needs) -> Iterator[Any]:
        running: collections.deque[Any] = collections.deque()
        for future in self._by_part(visit, needs):
            running.append(future)
            if len(running) > _MOST_AHEAD:
                yield from self._gather([running.popleft()])
        while running:
            yield from self._gather([running.popleft()])

    def column(self, visit: Visit, needs: Needs) -> Any:
        visit = functools.partial(_copied, visit)
        if not self.keeps_columns:
            column = growing(self.budget)
            for piece in self.each(visit, needs):
                column.append(piece)
            return column.whole()
        from dask.array import Array

        name, chunks = f"labels-{uuid.uuid4().hex}", tuple(size for *_, size in self._order)
        graph = {(name, at): future for at, future in enumerate(self._by_part(visit, needs))}
        return Array(graph, name, (chunks,), meta=np.empty(0, np.int32))


def _raised(results: list[Any]) -> list[Any]:
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def _copied(visit: Visit, part: Part) -> np.ndarray:
    return np.array(visit(part))


def _total(extents: list[Extent], reader: Any, least_width: int) -> Extent:
    if not extents:
        raise ValueError(f"{reader.name} has no rows.")
    total = functools.reduce(Extent.joined, extents)
    for extent in extents:
        if extent.is_sparse != total.is_sparse or (
            reader.states_width and extent.width != total.width
        ):
            raise ValueError("The chunks of X must all be sparse or all dense, and equally wide.")
    return total._replace(width=max(total.width, least_width))
