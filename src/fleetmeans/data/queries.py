"""Asking a model about rows that come a batch at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .checks import check_width, is_sparse, naming_rows
from .factory import finder_for
from .gpu.array import on_host
from .gpu.names import Device, device_of, names_in
from .interface import Finder
from .memory import Budget
from .offsets import greatest_products
from .parts.blocks import Batch, Extent, Mapped, extent_of, widened
from .parts.part import Needs, Part
from .parts.parts import Parts
from .workers import Workers

if TYPE_CHECKING:
    from .reading.reader import Reader

Answer = tuple[np.ndarray, ...]


class Query:
    """`kind` is "labels", "nearest", "products" or "distances". Prepared once in each process."""

    def __init__(
        self,
        centers: Any,
        metric: str,
        kind: str = "nearest",
        top: int = 1,
        states_width: bool = True,
        device: Device = "cpu",
    ) -> None:
        self.centers, self.metric, self.kind, self.top = centers, metric, kind, top
        self.states_width, self.device = states_width, device
        self._finders: dict[tuple[str, ...], tuple[tuple[bool, int], Finder]] = {}  # by device

    def __reduce__(self) -> tuple[Any, ...]:
        return Query, (
            self.centers,
            self.metric,
            self.kind,
            self.top,
            self.states_width,
            self.device,
        )

    def __call__(self, values: Any, n_threads: int | None, device: Device = "cpu") -> Answer:
        """A `device` that the rows were given comes before the query's own."""
        centers, device = self.centers, self.device if device == "cpu" else device
        if not self.states_width:
            width = max(values.shape[1], centers.shape[1])
            values, centers = widened(values, width), widened(centers, width)
        check_width(values, centers.shape[1])
        if self.kind == "products":
            return greatest_products(on_host(values), centers, self.top, n_threads)
        key = is_sparse(values), centers.shape[1]
        kept = self._finders.get(names_in(device))
        finder = (
            kept[1] if kept and kept[0] == key else finder_for(centers, self.metric, key[0], device)
        )
        self._finders[names_in(device)] = key, finder
        if self.kind == "nearest":
            return finder.nearest(values, self.top, n_threads)
        return ((finder.labels if self.kind == "labels" else finder.distances)(values, n_threads),)

    def nearest(self, values: Any, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest centre and squared distance."""
        labels, squares = self(values, workers.n_threads, device_of(workers))
        return labels[:, 0], squares[:, 0]

    def of_parts(self, parts: Parts) -> Iterator[tuple[Batch, Answer]]:
        """As `of_reader`, for checked rows. A batch from a cluster has only its weights and ids."""
        if not parts.is_local:
            yield from parts.each(self._of_part, Needs())
            return
        for batch in parts.each(lambda p: Batch(p.values, p.weights, p.block.ids()), Needs()):
            yield from self._in_runs(batch, parts.budget, parts.workers.n_threads)

    def _rows_at_once(self, extent: Extent, budget: Budget) -> int:
        n_columns = self.centers.shape[0] if self.kind == "distances" else 6 * self.top
        row_bytes = (extent.nbytes + 4 * extent.id_bytes) / extent.n_rows + 8 * n_columns
        return int(8 * budget.batch_bytes / row_bytes) + 1

    def _in_runs(
        self, batch: Batch, budget: Budget, n_threads: int | None
    ) -> Iterator[tuple[Batch, Answer]]:
        step = self._rows_at_once(extent_of(batch), budget) if batch.n_rows else 1
        for start in range(0, batch.n_rows, step):
            run = batch.cut(start, start + step)
            yield run, self(run.values, n_threads)

    def _of_part(self, part: Part) -> tuple[Batch, Answer]:
        weights = None if part.weights is None else part.weights.copy()
        answer = self(part.values, part.workers.n_threads, device_of(part.workers))
        return Batch(None, weights, part.block.ids()), answer

    def of_reader(self, reader: "Reader") -> Iterator[tuple[Batch, Answer]]:
        """Each batch in turn with its answer, while the next are read. Nothing is kept."""
        for piece in reader.pieces():
            self.states_width = reader.states_width
            if isinstance(piece, Batch):
                yield from self._in_runs(piece, reader.budget, reader.n_threads)
                continue
            step = self._rows_at_once(piece.extent, reader.budget)
            for start in range(0, piece.extent.n_rows, step):
                block: Mapped = piece.cut(start, start + step)
                with naming_rows(*block.origin or ()):
                    values = block.values(scattered=False)
                    answer = self(values, reader.n_threads)
                yield Batch(values), answer
