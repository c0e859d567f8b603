"""A batch search whose cost grows more slowly than k, at the price of some near misses."""

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.dense.counts import N_COUNTS, Moves
from ...kernels.dense.panels import PANEL
from ...kernels.dense.ranking import RANK_ROWS
from ...kernels.dense.routing import MOST_ROUTES, RouteScratch, search_routed
from ...kernels.dense.search import RUN
from ...kernels.dense.tile import LANES, LIST_PADDING
from ..workers import PerWorker
from .encoded import Matrix, new_sketch
from .measures import own_inertia
from .panels import PackedCenters, grouped_order
from .searches import NO_MOVES, Report, check_if_wild

LEAST_ROUTED = 16 * PANEL
_BREADTHS = (2, 3, 4, 6, 8, 11, 15, 20, 26, 32)
# Near misses may raise a sample's inertia by this share. On sift and xlmr, the trained centres'
# objective was then within 0.1% of an exact search's.
_MOST_EXCESS = 0.005


class RoutedSearch:
    """Implements `BatchSearch`. Centres must stay near where they were when it was made."""

    algorithm = "routed"

    def __init__(self, matrix: Matrix, centers: np.ndarray, sample: Matrix, exact: float) -> None:
        """`exact` is the true inertia of `sample`, which has the same frame."""
        self.labels = np.empty(matrix.n_rows, np.int32)
        self._second = np.empty(matrix.n_rows, np.float32)
        order = grouped_order(centers, PANEL, matrix.workers)
        self._packed = PackedCenters(centers, order)
        runs = np.array_split(order, range(PANEL, len(order), PANEL))
        self._routers = PackedCenters(np.array([centers[run].mean(axis=0) for run in runs]))
        # Enough rows at once that each panel gets whole tiles of them.
        self._block = min(max(8 * len(runs), 1024), 8192)
        self._scratch = PerWorker(lambda: _new_scratch(self._block, matrix.width, len(runs)))
        self._frame = frame = matrix.encoding.frame
        self._sketches = PerWorker(lambda: new_sketch(frame, self._block, False))
        self._packed.panels(frame, matrix.workers)
        self._matrix, self._breadth = sample, 0
        self.is_worthwhile = self._calibrate(len(runs), exact)
        self._matrix = matrix
        self.row_cost = (4 + len(runs) / PANEL + 1.5 * self._breadth) * (4 + matrix.width / 12)

    def _calibrate(self, n_panels: int, exact: float) -> bool:
        """Find the least breadth that is accurate enough on the sample."""
        for self._breadth in (breadth for breadth in _BREADTHS if breadth <= 0.35 * n_panels):
            self.run(NO_MOVES, 0, 0, self._matrix.n_rows)
            if own_inertia(self._matrix, self._packed.centers, self.labels) <= exact * (
                1 + _MOST_EXCESS
            ):
                return True
        return False

    def follow(self, shifts: np.ndarray) -> None:
        self._packed.refresh(self._frame, shifts, self._matrix.workers)

    def forget(self) -> None:
        """Nothing is kept of the rows."""

    def runners_up(self, squares: np.ndarray) -> np.ndarray:
        return self._second / np.float64(self._frame.unit) ** 2

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        matrix, frame, scratch = self._matrix, self._frame, self._scratch[worker]
        panels, routers = (
            packed.panels(frame, matrix.workers) for packed in (self._packed, self._routers)
        )
        scratch.counts[:] = 0
        for first in range(start, stop, self._block):
            search_routed(
                matrix.source, frame, self._sketches[worker], panels, routers, self._breadth,
                self.labels, self._second, scratch, first, min(first + self._block, stop),
            )  # fmt: skip
        check_if_wild(matrix, scratch.counts, start, stop)
        return []


def _new_scratch(n_rows: int, width: int, n_panels: int) -> RouteScratch:
    return RouteScratch(
        values=aligned((width,), np.float64),
        counting=np.arange(RANK_ROWS + LIST_PADDING, dtype=np.uint32),
        lower=aligned((max(ceil_div(n_panels, PANEL) * RANK_ROWS, RUN), PANEL), np.float32),
        least=np.empty(RUN, np.float32),
        routes=np.empty(n_rows * MOST_ROUTES + n_panels + LANES, np.uint32),
        route_ends=np.empty(n_rows, np.int32),
        visitors=np.empty(n_rows * MOST_ROUTES + LIST_PADDING, np.uint32),
        visitor_ends=np.empty(n_panels + 1, np.int32),
        best=np.empty(n_rows, np.float32),
        best_scores=aligned((n_rows, PANEL), np.float32),
        wins=np.empty(RUN, np.uint32),
        counts=np.zeros(N_COUNTS, np.int64),
    )
