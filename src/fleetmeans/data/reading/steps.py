"""Changing rows as they are read, on the thread or worker that reads them."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ...io.spans import Span
from ..checks import naming_rows
from ..parts.blocks import Batch, Mapped
from .oddities import Oddity
from .shard import Job, Noted, Shard


class Step(NamedTuple):
    apply: Callable[[Any], Any]  # from a batch's values to new ones. It can be pickled.
    allows_missing: bool = False  # whether it is given NaN, where a reader would raise
    growth: float = 1.0  # about how many times larger it makes the rows
    oddity_in: Callable[[Any], Oddity] | None = None  # of the new values

    def of(self, piece: Batch | Mapped) -> Batch:
        if isinstance(piece, Batch):
            return piece._replace(values=self.apply(piece.values)) if piece.n_rows else piece
        with naming_rows(*piece.origin or ()):
            return Batch(self.apply(piece.values(scattered=False)))


class SteppedShard(Shard):
    def __init__(self, shard: Shard, step: Step) -> None:
        self.name, self._shard, self._step = shard.name, copy.copy(shard), step
        self._shard.allows_missing = step.allows_missing

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        size = int(size / self._step.growth) + 1
        for job in self._shard.jobs(size, span):
            if getattr(job, "func", None) is not Mapped:
                yield partial(self._run, job)
                continue
            mapped: Any = job()  # It reads nothing yet, and may be a whole file.
            n_rows, count = mapped.extent.n_rows, size // (8 * mapped.extent.width) + 1
            for start in range(0, n_rows, count):
                yield partial(self._run, partial(mapped.cut, start, start + count))

    def _run(self, job: Job) -> Noted:
        piece, step = job(), self._step
        piece, oddities = piece if isinstance(piece, Noted) else (piece, [])
        batch = step.of(piece)
        if step.oddity_in and batch.n_rows:
            oddities = [*oddities, step.oddity_in(batch.values)]
        return Noted(batch, oddities)
