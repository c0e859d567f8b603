"""The ways to find each row's nearest centre as the centres move, and the choice of one."""

from typing import Protocol

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.counts import (
    MOVED,
    N_COUNTS,
    SCORED,
    WILD,
    Moves,
)
from ...kernels.dense.elkan import search_elkan
from ...kernels.dense.encoding import FAR, UP
from ...kernels.dense.lanes import (
    CENTERS_AT_ONCE,
    LANE_ROWS,
    LaneCenters,
    LaneScratch,
    place_centers,
    search_lanes,
)
from ...kernels.dense.panels import PANEL
from ...kernels.dense.search import (
    MAX_RIVALS,
    RETIRED,
    RUN,
    UNLABELLED,
    Bounds,
    Scratch,
    search_tiles,
)
from ...kernels.dense.source import source_of
from ...kernels.dense.tile import LANES, LIST_PADDING
from ..checks import check_values
from ..memory import allowance
from ..workers import PerWorker
from .encoded import Matrix, words_in_row
from .panels import ALONE, PackedCenters, grouped_order

NO_MOVES = Moves(np.empty(0, np.int64), np.empty(0, np.int32))
# Distances scored, and where in `Moves` the rows that moved are listed.
Report = tuple[int, slice]


class Search(Protocol):
    """Finds labels for an array of centres that its caller changes in place."""

    algorithm: str
    labels: np.ndarray  # padded to whole vectors
    row_cost: float  # about the nanoseconds that a row takes when no bound helps

    def follow(self, shifts: np.ndarray) -> None:
        """Take in that the centres have moved by these distances. Once between two passes."""

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        """Update the labels of a range of rows."""


class BatchSearch(Search, Protocol):
    """A search with no bounds, whose matrix may be given other rows between passes."""

    def forget(self) -> None: ...

    def runners_up(self, squares: np.ndarray) -> np.ndarray:
        """Lower bounds on the squared distances to the next centre, given those to the nearest."""


def _drifts(shifts: np.ndarray, unit: float) -> np.ndarray:
    """Shifts in the frame's units, rounded up. The longest outruns every lower bound."""
    return np.minimum(shifts * (unit * float(UP)), 4 * FAR).astype(np.float32)


def _padded(n_rows: int) -> int:
    return ceil_div(n_rows, LANES) * LANES


def _report(counts: np.ndarray, start: int) -> Report:
    return int(counts[SCORED]), slice(start, start + int(counts[MOVED]))


def check_if_wild(matrix: Matrix, counts: np.ndarray, start: int, stop: int) -> None:
    """Rows that were not checked beforehand show a bad value by being wild."""
    if counts[WILD] and not matrix.checked:
        rows = range(start, stop) if matrix.order is None else matrix.order[start:stop]
        check_values(matrix.values, rows=rows)


class TileSearch:
    """Tiles, with a bound for each row and each of `n_groups` groups of centres, which may be 0."""

    def __init__(self, matrix: Matrix, packed: PackedCenters, n_groups: int) -> None:
        centers = packed.centers
        self.algorithm = ("lloyd", "hamerly", "yinyang")[min(n_groups, 2)]
        self.labels = np.full(_padded(matrix.n_rows), UNLABELLED, np.int32)
        self.labels[matrix.zero_rows] = RETIRED
        n_panels = ceil_div(len(centers), PANEL)
        self.row_cost = 20 + n_panels * (4 + words_in_row(matrix.encoding.frame) / 3)
        self._matrix, self._centers, self._n_groups = matrix, centers, n_groups
        self._packed = packed
        packed.panels(matrix.encoding.frame, matrix.workers)
        self._bounds = self._new_bounds(0, 1)
        self._scratch = PerWorker(lambda: _tile_scratch(matrix.width))

    def _new_bounds(self, n_rows: int, span: int) -> Bounds:
        n_groups = ceil_div(len(self._centers), span * PANEL)
        lower = aligned((ceil_div(n_rows, BLOCK), n_groups, BLOCK), np.float32, np.zeros)
        drifts = np.zeros(len(self._centers), np.float32), np.zeros(n_groups, np.float32)
        return Bounds(
            span, np.full(n_rows, np.inf, np.float32), lower, *drifts, np.empty(0, np.float32)
        )

    def follow(self, shifts: np.ndarray) -> None:
        matrix, bounds = self._matrix, self._bounds
        if self._n_groups and not len(bounds.lower_bounds):
            # The first move is too long for bounds to outlast, and means group better than seeds.
            span = ceil_div(len(self._centers), self._n_groups * PANEL)
            self._order = grouped_order(self._centers, span * PANEL, matrix.workers)
            self._packed = PackedCenters(self._centers, self._order)
            self._bounds = self._new_bounds(matrix.n_rows, span)
        elif self._n_groups:
            bounds.center_drifts[:] = drifts = _drifts(shifts, matrix.unit)
            firsts = np.arange(0, len(shifts), bounds.panels_per_group * PANEL)
            np.maximum.reduceat(drifts[self._order], firsts, out=bounds.group_drifts)
        self._packed.refresh(matrix.encoding.frame, shifts, matrix.workers)

    def forget(self) -> None:
        self.labels[:] = UNLABELLED
        self.labels[self._matrix.zero_rows] = RETIRED
        if not len(self._bounds.runners_up):
            self._bounds = self._bounds._replace(runners_up=np.empty(len(self.labels), np.float32))

    def runners_up(self, squares: np.ndarray) -> np.ndarray:
        return np.square(self._bounds.runners_up[: len(squares)] / np.float64(self._matrix.unit))

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        matrix, scratch, reports = self._matrix, self._scratch[worker], []
        while start < stop:
            encoding = matrix.encoding
            panels = self._packed.panels(encoding.frame, ALONE)
            scratch.counts[:] = 0
            reached = search_tiles(
                matrix.source, encoding.frame, encoding.sketch(worker), self._centers, panels,
                self.labels, self._bounds, moves, scratch, start, stop,
            )  # fmt: skip
            check_if_wild(matrix, scratch.counts, start, reached)
            matrix.review(scratch.counts)
            reports.append(_report(scratch.counts, start))
            start = reached
        return reports


def _tile_scratch(width: int) -> Scratch:
    return Scratch(
        values=aligned((width,), np.float64),
        limits=aligned((BLOCK,), np.float32),
        old_labels=np.empty(BLOCK, np.int32),
        own_slots=np.empty(BLOCK, np.int32),
        staged=np.empty(BLOCK, np.int32),
        no_bounds=np.zeros((1, BLOCK), np.float32),
        rows=np.zeros(BLOCK + LIST_PADDING, np.uint32),
        lower=aligned((RUN, PANEL), np.float32),
        least=np.empty(RUN, np.float32),
        hits=np.empty(RUN + LANES, np.uint32),
        last_rivals=np.full(BLOCK, -1, np.int32),
        rivals_before=np.empty(MAX_RIVALS, np.int32),
        rival_panels=np.empty(MAX_RIVALS, np.int32),
        rival_lanes=np.empty(MAX_RIVALS, np.uint32),
        rival_lower=np.empty(MAX_RIVALS, np.float32),
        doubtful=np.empty(BLOCK + LANES, np.uint32),
        counts=np.zeros(N_COUNTS, np.int64),
    )


class LaneSearch:
    """Rows in vector lanes, with Hamerly's bounds if `bounded`."""

    def __init__(self, matrix: Matrix, centers: np.ndarray, bounded: bool) -> None:
        self.algorithm = "hamerly" if bounded else "lloyd"
        self.labels = np.zeros(_padded(matrix.n_rows), np.int32)
        self.row_cost = matrix.row_cost + len(centers) * (matrix.width + 2) / 120
        self._matrix, self._centers, self._bounded = matrix, centers, bounded
        self._gaps = np.zeros(len(self.labels), np.float32)
        padded = ceil_div(len(centers), CENTERS_AT_ONCE) * CENTERS_AT_ONCE
        self._lanes = LaneCenters(
            index_mask=(1 << (padded - 1).bit_length()) - 1,
            coordinates=np.full((padded, matrix.width), FAR, np.float32),
            losses=np.empty(len(centers), np.float32),
        )
        self._scratch = PerWorker(lambda: _lane_scratch(matrix.width))
        self.follow(np.zeros(len(centers)))

    def follow(self, shifts: np.ndarray) -> None:
        place_centers(self._matrix.encoding.frame, self._centers, shifts, self._lanes)
        if not self._bounded:
            self._lanes.losses[:] = np.inf

    def forget(self) -> None:
        self._gaps[:] = 0

    def runners_up(self, squares: np.ndarray) -> np.ndarray:
        return np.square(
            np.sqrt(squares) + self._gaps[: len(squares)] / np.float64(self._matrix.unit)
        )

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        matrix, frame, scratch = self._matrix, self._matrix.encoding.frame, self._scratch[worker]
        scratch.counts[:] = 0
        search_lanes(
            matrix.source, frame, self._centers, self._lanes,
            self.labels, self._gaps, moves, scratch, start, stop,
        )  # fmt: skip
        check_if_wild(matrix, scratch.counts, start, stop)
        return [_report(scratch.counts, start)]


def _lane_scratch(width: int) -> LaneScratch:
    staged = np.empty((LANE_ROWS, width))
    return LaneScratch(
        staged=staged,
        staged_source=source_of(staged),
        counting=np.arange(LANE_ROWS, dtype=np.uint32),
        values=np.empty(width),
        rows=np.zeros(BLOCK + 2 * LANE_ROWS, np.uint32),
        columns=aligned((max(width, 32), LANE_ROWS), np.float32),
        listed=np.empty(BLOCK + LANES, np.uint32),
        found=np.empty(BLOCK + LANE_ROWS, np.int32),
        gaps=np.empty(BLOCK + LANE_ROWS, np.float32),
        counts=np.zeros(N_COUNTS, np.int64),
    )


class ElkanSearch:
    """A bound for each row and centre, and float64 distances one at a time."""

    algorithm = "elkan"

    def __init__(self, matrix: Matrix, centers: np.ndarray) -> None:
        self.labels = np.zeros(_padded(matrix.n_rows), np.int32)
        self.row_cost = len(centers) * matrix.row_cost
        self._matrix, self._centers = matrix, centers
        self._drifts = np.zeros(_padded(len(centers)), np.float32)
        self._upper = np.full(matrix.n_rows, np.inf, np.float32)
        self._lower = aligned((matrix.n_rows, len(self._drifts)), np.float32, np.zeros)

    def follow(self, shifts: np.ndarray) -> None:
        self._drifts[: len(shifts)] = _drifts(shifts, self._matrix.unit)

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        matrix, listed = self._matrix, np.empty(len(self._drifts) + LANES, np.uint32)
        counts = np.zeros(N_COUNTS, np.int64)
        search_elkan(
            matrix.source, matrix.unit, self._centers, self._drifts, self.labels,
            self._upper, self._lower, moves, matrix.vectors[worker], listed, counts, start, stop,
        )  # fmt: skip
        return [_report(counts, start)]


def suit_lanes(centers: np.ndarray) -> bool:
    """Measured on Zen 5. Past this, tiles and groups of centres save more than their upkeep."""
    return len(centers) * (centers.shape[1] + 2) <= (16_384 if len(centers) <= 8 else 2560)


def batch_search(matrix: Matrix, packed: PackedCenters) -> BatchSearch:
    if suit_lanes(packed.centers):
        return LaneSearch(matrix, packed.centers, bounded=False)
    return TileSearch(matrix, packed, 0)


def choose_search(
    matrix: Matrix, packed: PackedCenters, algorithm: str, memory_limit: int | None = None
) -> Search:
    """The search for an algorithm. Where its bounds do not fit, coarser ones that do."""
    centers, n_centers = packed.centers, len(packed.centers)
    if algorithm == "elkan":
        table = 4 * matrix.n_rows * _padded(n_centers)
        if allowance(table, memory_limit) == table:
            return ElkanSearch(matrix, centers)
    if suit_lanes(centers) and algorithm != "yinyang":
        return LaneSearch(matrix, centers, bounded=algorithm != "lloyd")
    matrix.store_if_narrow()
    # A bound must cost much less to keep up than its group costs to score.
    worthwhile = max(32, 4 * words_in_row(matrix.encoding.frame))
    wanted = {"lloyd": 0, "hamerly": 1}.get(algorithm, min(ceil_div(n_centers, PANEL), worthwhile))
    column = 4 * ceil_div(matrix.n_rows, BLOCK) * BLOCK
    return TileSearch(matrix, packed, allowance(wanted * column, memory_limit) // column)
