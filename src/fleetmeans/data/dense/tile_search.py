"""The search by register tiles, for all but a few centres."""

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.ages import AGES
from ...kernels.dense.counts import (
    N_COUNTS,
    Moves,
)
from ...kernels.dense.panels import PANEL
from ...kernels.dense.rivals import Scratch
from ...kernels.dense.search import (
    MAX_RIVALS,
    RETIRED,
    RUN,
    UNLABELLED,
    Bounds,
    search_tiles,
)
from ...kernels.dense.tile import LANES, LIST_PADDING
from ..store import UNKEPT, Store
from ..workers import PerWorker
from .encoded import Matrix, words_in_row
from .panels import ALONE, PackedCenters
from .searches import (
    Report,
    check_if_wild,
    drifts_of,
    in_whole_vectors,
    report_of,
)
from .trail import Trail


class TileSearch:
    """Tiles, with a bound for each row and each of `n_groups` groups of centres, which may be 0."""

    def __init__(
        self,
        matrix: Matrix,
        packed: PackedCenters,
        n_groups: int,
        store: Store = UNKEPT,
        keeps_trail: bool = False,
    ) -> None:
        centers = packed.centers
        self.algorithm = ("lloyd", "hamerly", "yinyang")[min(n_groups, 2)]
        self.labels = store.array(
            "labels", (in_whole_vectors(matrix.n_rows),), np.int32, UNLABELLED
        )
        self.labels[matrix.zero_rows] = RETIRED
        n_panels = ceil_div(len(centers), PANEL)
        self.row_cost = 20 + n_panels * (4 + words_in_row(matrix.encoding.frame) / 3)
        self._matrix, self._centers, self._n_groups = matrix, centers, n_groups
        self._packed, self._store, self._keeps_trail = packed, store, keeps_trail
        self._trail: Trail | None = None
        self._bounds = self._new_bounds(0, 1, UNKEPT)
        self._scratch = PerWorker(lambda: _tile_scratch(matrix.width))
        if "order" in store:
            self._group_centers()
        else:
            packed.panels(matrix.encoding.frame, matrix.workers)

    def _new_bounds(self, n_rows: int, span: int, store: Store) -> Bounds:
        n_groups = ceil_div(len(self._centers), span * PANEL)
        upper = store.array("upper", (n_rows,), np.float32, np.inf)
        lower = store.array("lower", (ceil_div(n_rows, BLOCK), n_groups, BLOCK), np.float32, 0)
        drifts = (
            np.zeros(len(self._centers), np.float32),
            np.full((n_groups, AGES), np.inf, np.float32),
        )
        return Bounds(span, upper, lower, *drifts, np.empty(0, np.float32))

    def _group_centers(self) -> None:
        span = ceil_div(len(self._centers), self._n_groups * PANEL)
        is_new = "order" not in self._store
        self._order = self._store.array("order", (len(self._centers),), np.int32)
        if is_new:
            self._order[:] = self._packed.grouping(span * PANEL, self._matrix.workers)
        self._packed = self._packed.in_order(self._order)
        self._bounds = self._new_bounds(self._matrix.n_rows, span, self._store)
        self._trail = Trail(self._matrix, self._centers) if self._keeps_trail else None

    def follow(self, shifts: np.ndarray) -> None:
        matrix, bounds = self._matrix, self._bounds
        if self._n_groups and not len(bounds.lower_bounds):
            # The first move is too long for bounds to outlast, and means group better than seeds.
            self._group_centers()
        elif self._n_groups:
            bounds.center_drifts[:] = drifts = drifts_of(shifts, matrix.unit)
            firsts = np.arange(0, len(shifts), bounds.panels_per_group * PANEL)
            if self._trail is None:
                bounds.losses[:] = np.maximum.reduceat(drifts[self._order], firsts)[:, None]
            else:
                bounds.losses[:] = self._trail.losses(self._order, firsts)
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
            scratch.counts.fill(0)
            reached = search_tiles(
                matrix.source, encoding.frame, encoding.sketch(worker), self._centers, panels,
                self.labels, self._bounds, moves, scratch, start, stop,
            )  # fmt: skip
            check_if_wild(matrix, scratch.counts, start, reached)
            matrix.review(scratch.counts)
            reports.append(report_of(scratch.counts, start))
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
