"""Matching dense rows: each is compared with the earlier rows that live in its nearest cells."""

import math
import threading
from functools import partial

import numpy as np

from ...data.dense.encoded import Encoding, new_sketch
from ...data.dense.panels import ALONE, PackedCenters
from ...data.parts.blocks import Batch
from ...data.parts.local import in_memory
from ...data.parts.part import Needs
from ...data.parts.parts import Parts
from ...data.workers import PerWorker, Workers
from ...kernels.arrays import aligned
from ...kernels.dense.encoding import FLOATS, Frame
from ...kernels.dense.panels import PANEL
from ...kernels.dense.source import source_of
from ...kernels.dense.tile import LIST_PADDING, TILE_ROWS
from ...kernels.pairs.dense import (
    MATCHED_ROWS,
    MatchScratch,
    Queries,
    Targets,
    encode_rows,
    match_rows,
    read_points,
)
from ...kernels.pairs.lists import NOBODY, Lists, empty_lists, merge_lists
from ...kernels.pairs.routing import MOST_CELLS, NO_DIRECTION, list_members
from .cells import Cells, one_cell, trained_cells
from .matcher import Picked

# Up to this many rows, comparing every pair takes a fraction of a second.
ALWAYS_EXHAUSTIVE = 20_000
_SAMPLED_A_CELL, _MOST_SAMPLED_VALUES = 24, 1 << 23
# Targets are packed this many at a time, so that their panels stay in the second-level cache.
_MOST_TARGETS, _MOST_TARGET_VALUES = 4096, 1 << 19


class DenseMatcher:
    """Implements `Matcher`. `order` lists the rows by rank, unless that is their own order."""

    def __init__(
        self, parts: Parts, order: np.ndarray | None, threshold: float, cells: Cells, holds: bool
    ) -> None:
        self._threshold, self._frame, self._workers = threshold, cells.frame, parts.workers
        self._n_cells, self._lock = len(cells.centers), threading.Lock()
        self._scratch = PerWorker(partial(_scratch, parts.shape[1]))
        self._encoding = Encoding(cells.frame, len(parts), stored=True) if holds else None
        routes = list(parts.each(partial(cells.of_part, encoding=self._encoding), Needs()))
        self._routes = routes[0] if len(routes) == 1 else np.concatenate(routes)
        del routes
        if order is not None:
            self._routes = self._routes[order]
        is_zero = self._routes[:, 0] == NO_DIRECTION
        self._routes[is_zero] = NO_DIRECTION
        self.n_zero_rows, self.is_exhaustive = int(is_zero.sum()), self._n_cells == 1

    def prepared(self, values: np.ndarray) -> np.ndarray:
        return values

    def n_shelves(self, n_loads: int) -> int:
        return min(n_loads + n_loads // 2, self._n_cells)

    def shelves_of(
        self, values: np.ndarray, ranks: np.ndarray, n_shelves: int, are_targets: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        cells = self._routes[ranks, : 1 if are_targets else None]
        places, probes = np.nonzero(cells != NO_DIRECTION)
        return places, cells[places, probes].astype(np.int64) * n_shelves // self._n_cells

    def match(
        self, queries: Picked, targets: Picked, lists: Lists, shelf: int, n_shelves: int
    ) -> None:
        visitors = _Members(self._routes.take(queries.ranks, axis=0), self._n_cells)
        residents = _Members(self._routes[:, :1].take(targets.ranks, axis=0), self._n_cells)
        on_shelf = np.arange(self._n_cells) * n_shelves // self._n_cells == shelf
        pairs = visitors.sizes * residents.sizes * on_shelf
        if not pairs.any():
            return
        width = len(self._frame.origin)
        step = max(min(_MOST_TARGETS, _MOST_TARGET_VALUES // width) // PANEL, 1) * PANEL
        if self._encoding is None:
            encoded = _encoded(queries, self._frame, self._workers)
        else:
            source, sketch = (
                source_of(queries.values, True, queries.places),
                self._encoding.sketch(0),
            )
            codes = queries.places.astype(np.int32)
            encoded = Queries(source, queries.ranks, queries.slots, self._frame.form, sketch, codes)

        def search(cell: int, worker: int, workers: Workers) -> None:
            own, rows = residents.of(cell), visitors.of(cell)
            for start in range(0, len(own), step):
                if start:  # This is what keeps a huge group of copies linear.
                    earliest = targets.ranks[own[start]]
                    rows = rows[queries.ranks[rows].searchsorted(earliest, "right") :]
                    rows = rows[lists.matches[queries.slots[rows], -1] > earliest]
                if len(rows):
                    run = _targets_of(targets, own[start : start + step], self._frame, workers)
                    self._match_run(queries, encoded, rows, run, lists, worker, workers)

        def task(worker: int, start: int, stop: int) -> None:
            for cell in small[start:stop]:
                search(cell, worker, ALONE)

        # Threads share the rows of a large cell, and take small cells whole.
        is_large = pairs > pairs.sum() / (16 * self._workers.n_threads)
        small = np.flatnonzero((pairs > 0) & ~is_large)
        if len(small):
            cost = pairs[small].mean() / 2000 + residents.sizes[small].mean() * 2
            self._workers.run(task, len(small), width * cost)
        for cell in np.flatnonzero(is_large).tolist():
            search(cell, 0, self._workers)

    def _match_run(
        self,
        picked: Picked,
        queries: Queries,
        rows: np.ndarray,
        run: Targets,
        lists: Lists,
        first_worker: int,
        workers: Workers,
    ) -> None:
        def task(worker: int, start: int, stop: int) -> None:
            own, scratch = rows[start:stop], self._scratch[first_worker + worker]
            found = empty_lists(np.empty_like(own), min(lists.matches.shape[1], len(run.ranks)))
            rest = self._threshold, lists, found, scratch
            done = match_rows(queries, own, run, *rest, 0, len(own))
            if done < len(own):  # These rows are closer to each other than 8 bits can tell.
                frame = self._frame._replace(form=FLOATS)
                finer = run._replace(panels=PackedCenters(run.points).panels(frame, ALONE))
                some = Picked(picked.values, *(field[own] for field in picked[1:]))
                every = np.arange(len(own), dtype=np.int32)
                match_rows(_encoded(some, frame, ALONE), every, finer, *rest, done, len(own))
            with self._lock:  # A row visits several cells. Their order does not change its list.
                merge_lists(lists, picked.slots, own, found)

        cost = 200 + len(run.ranks) * len(self._frame.origin) / 500
        workers.run(task, len(rows), cost, MATCHED_ROWS)


class _Members:
    """The rows of each cell in their own order, from each row's cells."""

    def __init__(self, routes: np.ndarray, n_cells: int) -> None:
        self._starts = np.zeros(n_cells + 1, np.int64)
        self._rows = np.empty(routes.size, np.int32)
        list_members(routes, self._starts, self._rows)
        self.sizes = np.diff(self._starts)

    def of(self, cell: int) -> np.ndarray:
        return self._rows[self._starts[cell] : self._starts[cell + 1]]


def _scratch(width: int) -> MatchScratch:
    rows, codes, is_read, counts = np.zeros((4, MATCHED_ROWS + LIST_PADDING), np.int32)
    padded = MATCHED_ROWS + TILE_ROWS
    lower, least = aligned((padded * PANEL,), np.float32), np.empty(padded, np.float32)
    points = aligned((MATCHED_ROWS, width), np.float64)
    return MatchScratch(rows, codes, is_read, counts, points, lower, least)


def _unit_rows(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    points = aligned((len(places), values.shape[1]), np.float64)
    read_points(source_of(values, True, places), points)
    return points


def _targets_of(targets: Picked, rows: np.ndarray, frame: Frame, workers: Workers) -> Targets:
    points = _unit_rows(targets.values, targets.places[rows])
    return Targets(targets.ranks[rows], points, PackedCenters(points).panels(frame, workers))


def _encoded(rows: Picked, frame: Frame, workers: Workers) -> Queries:
    source, count = source_of(rows.values, True, rows.places), len(rows.places)
    sketch = new_sketch(frame, count, stored=True)

    def task(_: int, start: int, stop: int) -> None:
        encode_rows(source, frame, sketch, np.empty(source.width), start, stop)

    workers.run(task, count, 20 + source.width)
    codes = np.arange(count, dtype=np.int32)
    return Queries(source, rows.ranks, rows.slots, frame.form, sketch, codes)


def cells_for(parts: Parts, threshold: float, probes: int | None) -> Cells:
    """They depend on the rows alone. With no `probes` there is one, so every pair is compared."""
    (n_rows, width), random = parts.shape, np.random.default_rng(0)
    n_cells = min(math.isqrt(n_rows), MOST_CELLS)
    if probes is None or n_rows <= ALWAYS_EXHAUSTIVE:
        n_cells = 1
    size = max(min(_SAMPLED_A_CELL * n_cells, _MOST_SAMPLED_VALUES // width), 4 * n_cells, 64)
    sample = parts[random.choice(n_rows, min(size, n_rows), replace=False)]
    sample = sample[sample.any(axis=1)]
    few = sample[:128] if len(sample) else np.ones((1, width))
    single = one_cell(_unit_rows(few, np.arange(len(few))))
    if probes is None or min(n_cells, len(sample)) <= probes:
        return single
    sample = sample[_are_first(sample, 2 * n_cells, threshold, single, parts.workers)]
    return trained_cells(sample, min(n_cells, len(sample) // 3), probes, single, parts.workers)


def _are_first(
    sample: np.ndarray, n_targets: int, threshold: float, single: Cells, workers: Workers
) -> np.ndarray:
    """Which rows match none of the first few.

    A huge group of copies would otherwise be cut into more cells than its rows visit.
    """
    matcher = DenseMatcher(in_memory(Batch(sample), workers), None, threshold, single, holds=True)
    ranks = np.arange(len(sample), dtype=np.int32)
    rows, lists = (ranks.astype(np.int64), ranks, ranks), empty_lists(ranks, 1)
    targets = Picked(sample, *(each[:n_targets] for each in rows))
    matcher.match(Picked(sample, *rows), targets, lists, 0, 1)
    return lists.matches[:, 0] == NOBODY
