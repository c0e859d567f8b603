"""The search with a row in each vector lane, for a few centres."""

import numpy as np

from ...kernels.arrays import BLOCK, aligned
from ...kernels.dense.columns import CENTERS_AT_ONCE, LANE_ROWS, LaneCenters, Stage, place_centers
from ...kernels.dense.counts import (
    N_COUNTS,
    Moves,
)
from ...kernels.dense.encoding import FAR
from ...kernels.dense.lanes import LaneScratch, search_lanes
from ...kernels.dense.source import source_of
from ...kernels.dense.tile import LANES
from ..store import UNKEPT, Store
from ..workers import PerWorker
from .encoded import Matrix
from .searches import (
    Report,
    check_if_wild,
    in_whole_vectors,
    report_of,
)


class LaneSearch:
    """Rows in vector lanes, with Hamerly's bounds if `bounded`. Run `once`, it keeps nothing."""

    def __init__(
        self,
        matrix: Matrix,
        centers: np.ndarray,
        bounded: bool,
        store: Store = UNKEPT,
        once: bool = False,
    ) -> None:
        self.algorithm = "hamerly" if bounded else "lloyd"
        self.labels = store.array("labels", (in_whole_vectors(matrix.n_rows),), np.int32, 0)
        self.row_cost = matrix.row_cost + len(centers) * (matrix.width + 2) / 120
        self._matrix, self._centers, self._bounded = matrix, centers, bounded
        self._gaps = store.array("gaps", (0 if once else len(self.labels),), np.float32, 0)
        self._lanes = lane_centers(*centers.shape)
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
        return [report_of(scratch.counts, start)]


def lane_centers(n_centers: int, width: int) -> LaneCenters:
    return LaneCenters(
        index_mask=(1 << (n_centers - 1).bit_length()) - 1,
        coordinates=np.full((n_centers + CENTERS_AT_ONCE, width), FAR, np.float32),
        losses=np.empty(n_centers, np.float32),
    )


def new_stage(width: int) -> Stage:
    rows = np.empty((LANE_ROWS, width))
    return Stage(rows, source_of(rows), np.arange(2 * LANE_ROWS, dtype=np.uint32))


def _lane_scratch(width: int) -> LaneScratch:
    return LaneScratch(
        stage=new_stage(width),
        values=np.empty(width),
        rows=np.zeros(BLOCK + 2 * LANE_ROWS, np.uint32),
        columns=aligned((max(width, 32), LANE_ROWS), np.float32)[:width],
        listed=np.empty(BLOCK + LANES, np.uint32),
        found=np.empty(BLOCK + LANE_ROWS, np.int32),
        gaps=np.empty(BLOCK + LANE_ROWS, np.float32),
        counts=np.zeros(N_COUNTS, np.int64),
    )
