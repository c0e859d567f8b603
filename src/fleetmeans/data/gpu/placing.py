"""Giving each part of the rows a GPU, on which it stays if there is room and else is streamed."""

import functools
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ...kernels.arrays import ceil_div
from ...kernels.gpu.launch import padded_width
from ..parts.blocks import Batch, Block, Held
from ..parts.local import LocalParts, in_memory, visit_each
from ..parts.part import Needs, Part
from ..parts.parts import Merge, Parts, Visit
from ..parts.spool import space_for
from ..store import Space
from ..workers import in_order
from .array import DeviceArray, names_for, wrapped
from .device import Gpu, stored_dtype
from .names import Device, GpuWorkers, gpu_named

# Terms, labels, squares and weights, and what sorting a row that moved takes for a moment.
_STATE_BYTES = 128
# One part is searched while the next arrives and the last is freed, beside those that stay.
_PART_SHARE, _LARGEST_PART = 1 / 24, 2 << 30
_ROWS_SHARE = 0.6  # of the GPU's memory. The rest is for bounds and scratch.


def _row_bytes(width: int, dtype: np.dtype, is_there: bool = False) -> int:
    values = 0 if is_there else width * stored_dtype(dtype).itemsize
    return values + padded_width(width) + _STATE_BYTES


def part_rows(gpu: Gpu, width: int, dtype: np.dtype) -> int:
    """How many rows are streamed at once: a round number, so that tensors stay aligned."""
    # A power of two, so that the cuts, and so the rounding of sums, seldom vary between runs.
    size = min(1 << int(_PART_SHARE * gpu.room()).bit_length() >> 1, _LARGEST_PART)
    return max(size // _row_bytes(width, dtype) // 16, 1) * 16


def _stays(values: DeviceArray, gpu: Gpu) -> bool:
    size = len(values) * _row_bytes(values.shape[1], values.dtype, values.is_on(gpu))
    values.stays = gpu.claim(size, values, _ROWS_SHARE)
    return values.stays


class _PlacedBlock:
    """A block whose values are a `DeviceArray`: the same one each time, if they stay."""

    def __init__(self, block: Block, gpu: Gpu) -> None:
        self.extent, self.origin, self.gpu = block.extent, block.origin, gpu
        self.block, self.weights, self.ids = block, block.weights, block.ids
        self._kept: DeviceArray | None = None
        self._is_decided = False

    def values(self, scattered: bool) -> DeviceArray:
        if self._kept is not None:
            return self._kept
        given = self.block.values(scattered and self._is_decided)
        values = DeviceArray(wrapped(given).source)
        if not self._is_decided and _stays(values, self.gpu):
            self._kept = values
        self._is_decided = True
        return values


def _placed(part: Part, gpu: Gpu, space: Space) -> Part:
    workers = GpuWorkers(part.workers.n_threads, gpu.name)
    return Part(_PlacedBlock(part.block, gpu), space, workers).numbered_as(part)


class _Shards(LocalParts):
    """Each GPU visits a run of the parts, on a thread of its own."""

    is_in_turn = False

    def __init__(self, parts: LocalParts, gpus: list[Gpu]) -> None:
        workers = GpuWorkers(parts.workers.n_threads, gpus[0].name)
        Parts.__init__(self, parts.extent, parts.budget, workers)
        spare = space_for(parts.budget, parts.shape[1]).spare / len(gpus)
        spaces = [Space(spare, parts.budget.scratch_dir) for _ in gpus]  # Not for two threads.
        shards: list[list[Part]] = [[] for _ in gpus]
        for part in parts.members:
            number = (2 * part.first + part.n_rows) * len(gpus) // (2 * len(parts))
            shards[number].append(_placed(part, gpus[number], spaces[number]))
        self._shards = [shard for shard in shards if shard]
        self.members = list(chain(*shards))

    def fold(self, visit: Visit, merge: Merge, needs: Needs) -> Any:
        def folded(shard: list[Part]) -> Any:
            return functools.reduce(merge, visit_each(shard, visit, needs))

        jobs, count = (partial(folded, shard) for shard in self._shards), len(self._shards)
        return functools.reduce(merge, in_order(jobs, count if count > 1 else 0))


def _cut(whole: Batch, gpus: list[Gpu]) -> Iterator[Block]:
    values, weights = wrapped(whole.values), whole.weights
    share = ceil_div(len(values), len(gpus))
    for gpu, first in zip(gpus, range(0, len(values), share), strict=False):
        shard = values.cut(first, first + share)
        fits = _stays(shard, gpu)
        del shard  # Gives the claim back, for the part to take.
        step = share if fits else part_rows(gpu, values.shape[1], values.dtype)
        for start in range(first, min(first + share, len(values)), step):
            stop = min(start + step, first + share)
            some = None if weights is None else weights[start:stop]
            yield Held(Batch(values.cut(start, stop), some))


def on_gpus(parts: LocalParts, device: Device) -> Parts:
    """The same rows, as one array on a GPU if they fit there, and else in parts."""
    whole = parts.whole
    gpus = [gpu_named(name) for name in names_for(whole and whole.values, device)]
    if whole is not None:
        values = DeviceArray(wrapped(whole.values).source)
        if len(gpus) == 1 and _stays(values, gpus[0]):
            workers = GpuWorkers(parts.workers.n_threads, gpus[0].name)
            return in_memory(whole._replace(values=values), workers, parts.budget)
        parts = LocalParts(list(_cut(whole, gpus)), None, Space(0), parts.budget, parts.workers)
    return _Shards(parts, gpus)


def visit_on_gpu(name: str, visit: Visit, part: Part) -> Any:
    """For a Dask worker, whose parts are placed when they are first visited."""
    part.twin = part.twin or _placed(part, gpu_named(name), part.space)
    return visit(part.twin.numbered_as(part))
