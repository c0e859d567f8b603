"""Turning batches of rows into one array if a fit of them fits in memory, and else into blocks."""

from collections.abc import Iterable

import numpy as np

from ...kernels.arrays import BLOCK, ceil_div
from ..checks import check_values, naming_rows
from ..dense.layout import by_rows, is_by_columns
from ..gpu.array import DeviceArray
from ..memory import ALWAYS_FREE, Budget
from ..store import Space
from ..weights import as_weights
from ..workers import Workers
from .blocks import Batch, Block, Extent, Held, Mapped, Spooled, extent_of, joined, widened
from .local import LocalParts, in_memory
from .parts import Parts


def space_for(budget: Budget, width: int) -> Space:
    """What is left besides three parts and the centres, with their sums and copies."""
    spare = budget.working - 3 * budget.part_bytes - 48 * budget.n_clusters * min(width, 8192)
    return Space(spare * 0.75, budget.scratch_dir)


def rows_in_part(extent: Extent, budget: Budget) -> int:
    size = extent.nbytes + 4 * extent.id_bytes  # Ids are copied on their way to scratch and back.
    return budget.rows_in_part(size / extent.n_rows, extent.width, extent.is_sparse)


def _needs(extent: Extent, budget: Budget) -> float:
    return extent.n_rows * budget.row_needs(extent.width, extent.is_sparse)


def held_blocks(batch: Batch, budget: Budget) -> list[Block]:
    extent = extent_of(batch)
    # Sparse rows cannot be cut without a copy, which would be more than is kept for them.
    step = batch.n_rows if extent.is_sparse else rows_in_part(extent, budget)
    return [Held(batch.cut(start, start + step)) for start in range(0, batch.n_rows, step)]


def parts_of_array(batch: Batch, budget: Budget, workers: Workers) -> Parts:
    """The user's own array does not count toward the limit, but what is kept for its rows does."""
    parts = in_memory(batch, workers, budget)
    needs = _needs(parts.extent, budget)
    if is_by_columns(batch.values) and budget.allows(needs + batch.values.nbytes):
        parts = in_memory(batch._replace(values=by_rows(batch.values, workers)), workers, budget)
        parts.held_bytes = batch.values.nbytes
    fits = needs <= ALWAYS_FREE or parts.is_sparse or budget.allows(needs)
    return parts if fits else in_blocks(parts)


def in_blocks(parts: Parts) -> Parts:
    """The same rows as several parts, even if they could be fitted as one array."""
    whole, budget = parts.whole, parts.budget
    if whole is None:
        return parts
    is_on_gpu = isinstance(whole.values, DeviceArray)  # It has room there as it is.
    blocks: list[Block] = [Held(whole)] if is_on_gpu else held_blocks(whole, budget)
    return LocalParts(blocks, None, space_for(budget, parts.shape[1]), budget, parts.workers)


class Spool:
    """Batches are held as they come, until it is clear that they will not all fit."""

    def __init__(self, budget: Budget) -> None:
        self.extent: Extent | None = None
        self._budget = budget
        self._waiting: list[Batch | Mapped] = []
        self._run: list[Batch] = []  # the start of the next block
        self._n_in_run = 0
        self._blocks: list[Block] = []
        self._space: Space | None = None

    def extend(self, pieces: Iterable[Batch | Mapped]) -> "Spool":
        for piece in pieces:
            extent = piece.extent if isinstance(piece, Mapped) else extent_of(piece)
            if extent.n_rows == 0:
                continue
            copies = 1 if self.extent is None else 2  # Joining batches copies them.
            self.extent = total = extent if self.extent is None else self.extent.joined(extent)
            self._waiting.append(piece)
            held = total.nbytes + 2 * total.id_bytes
            size = held + max((copies - 1) * held, _needs(total, self._budget))
            if self._space is not None or not self._budget.allows(size):
                self._make_blocks()
        return self

    def blocks(self) -> tuple[list[Block], Space]:
        self._make_blocks()
        self._keep_run()
        assert self._space is not None
        return self._blocks, self._space

    def parts(self, sample_weight: object, workers: Workers, least_width: int = 0) -> Parts:
        assert self.extent is not None
        weights = as_weights(sample_weight, self.extent.n_rows)
        if self._space is not None:
            blocks, space = self.blocks()
            return LocalParts(blocks, weights, space, self._budget, workers, least_width)
        is_alone = len(self._waiting) == 1
        whole = joined([_loaded(piece, checked=not is_alone) for piece in self._waiting])
        self._waiting = []
        whole = Batch(
            widened(whole.values, least_width),
            whole.weights if weights is None else weights,
            whole.ids,
        )
        parts = in_memory(whole, workers, self._budget)
        parts.held_bytes = self.extent.nbytes
        return parts

    def _make_blocks(self) -> None:
        assert self.extent is not None
        self._space = self._space or space_for(self._budget, self.extent.width)
        step = rows_in_part(self.extent, self._budget)
        self._waiting.reverse()
        while self._waiting:
            piece = self._waiting.pop()
            if isinstance(piece, Mapped) and piece.extent.n_rows >= step // 8:
                self._keep_run()
                n_rows = piece.extent.n_rows
                size = min(ceil_div(n_rows, BLOCK * ceil_div(n_rows, step)) * BLOCK, step)
                self._blocks += [piece.cut(start, start + size) for start in range(0, n_rows, size)]
                continue
            batch, start = _loaded(piece), 0
            while start < batch.n_rows:
                self._run.append(taken := batch.cut(start, start + max(step - self._n_in_run, 1)))
                start, self._n_in_run = start + taken.n_rows, self._n_in_run + taken.n_rows
                if self._n_in_run >= step:
                    self._keep_run()

    def _keep_run(self) -> None:
        assert self._space is not None
        if self._run:
            self._blocks.append(Spooled(self._run, self._space))
        self._run, self._n_in_run = [], 0


def _loaded(piece: Batch | Mapped, checked: bool = True) -> Batch:
    """Rows that will be joined to others are checked first, while their file is known."""
    if isinstance(piece, Batch):
        return piece
    values = piece.values(scattered=False)
    if not checked:
        return Batch(values)
    with naming_rows(*piece.origin or ()):
        check_values(values)
    # A mapping holds a file open, and there may be thousands of small shards.
    return Batch(np.array(values) if values.nbytes < 1 << 24 else values)
