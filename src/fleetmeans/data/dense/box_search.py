"""The search for rows of a few columns, whose time hardly grows with the number of centres."""

from functools import partial

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.boxes import BoxScratch, Level, search_boxes
from ...kernels.dense.columns import LANE_ROWS, place_centers
from ...kernels.dense.counts import N_COUNTS, WILD, Moves
from ...kernels.dense.packing import MAX_DEPTH, SPAN, Boxes, PackScratch, pack_span
from ...kernels.dense.tile import LANES
from ..store import UNKEPT, Store
from ..workers import PerWorker
from .encoded import Matrix
from .lane_search import lane_centers, new_stage
from .searches import Report, check_if_wild, in_whole_vectors, report_of

_PACKING_COST = 12  # nanoseconds a row


class BoxSearch:
    """Ranges are of places in the boxes. Run `once`, it packs each range and keeps no boxes."""

    algorithm = "lloyd"

    def __init__(
        self, matrix: Matrix, centers: np.ndarray, store: Store = UNKEPT, once: bool = False
    ) -> None:
        n_rows, width, n_centers = matrix.n_rows, matrix.width, len(centers)
        self.labels = store.array("labels", (in_whole_vectors(n_rows),), np.int32)
        self.row_cost = 1 + once * _PACKING_COST + width * n_centers / min(n_rows, SPAN) * 16
        self._matrix, self._centers, self._lanes = matrix, centers, lane_centers(*centers.shape)
        self._scratch = PerWorker(lambda: _box_scratch(n_centers, width))
        self._spans = PerWorker(lambda: _new_boxes(min(n_rows, SPAN), width, UNKEPT))
        self._packing = PerWorker(lambda: _pack_scratch(min(n_rows, SPAN), width))
        self._boxes = None if once else _new_boxes(n_rows, width, store)
        if self._boxes is not None:
            store.recall("packed", partial(self._pack_all, self._boxes))
        self.follow(np.zeros(n_centers))

    def _pack_all(self, boxes: Boxes) -> None:
        def task(worker: int, start: int, stop: int) -> None:
            for first in range(start, stop, SPAN):
                self._pack(boxes, worker, first, min(first + SPAN, stop), first)

        self._matrix.workers.run(task, self._matrix.n_rows, _PACKING_COST, SPAN)
        self._packing.clear()

    def _pack(self, boxes: Boxes, worker: int, start: int, stop: int, place: int) -> None:
        matrix, counts = self._matrix, np.zeros(N_COUNTS, np.int64)
        counts[WILD] = pack_span(
            matrix.source, matrix.encoding.frame, boxes, self._packing[worker], start, stop, place
        )
        check_if_wild(matrix, counts, start, stop)

    def follow(self, shifts: np.ndarray) -> None:
        place_centers(self._matrix.encoding.frame, self._centers, shifts, self._lanes)

    def run(self, moves: Moves, worker: int, start: int, stop: int) -> list[Report]:
        matrix, scratch = self._matrix, self._scratch[worker]

        def search(boxes: Boxes, first_row: int, *places: int) -> None:
            search_boxes(
                matrix.source, matrix.encoding.frame, self._centers, self._lanes,
                boxes, first_row, self.labels, moves, scratch, *places,
            )  # fmt: skip

        scratch.counts[:] = 0
        if self._boxes is not None:
            search(self._boxes, 0, start, stop)
        for first in range(start, stop, SPAN) if self._boxes is None else ():
            last = min(first + SPAN, stop)
            self._pack(self._spans[worker], worker, first, last, 0)
            search(self._spans[worker], first, 0, last - first)
        return [report_of(scratch.counts, start)]


def _new_boxes(n_rows: int, width: int, store: Store) -> Boxes:
    n_boxes, n_blocks = ceil_div(n_rows, LANE_ROWS), ceil_div(n_rows, BLOCK)
    return Boxes(
        rows=store.array("box rows", (n_boxes * LANE_ROWS,), np.uint16),
        labels=store.array("box labels", (n_boxes * LANE_ROWS,), np.int32),
        columns=store.array("box columns", (n_boxes, width, LANE_ROWS), np.float32),
        corners=store.array("box corners", (2, width, n_boxes + LANE_ROWS), np.float32, 0),
        block_corners=store.array("block corners", (2, width, n_blocks + LANE_ROWS), np.float32, 0),
    )


def _pack_scratch(n_rows: int, width: int) -> PackScratch:
    padded = ceil_div(n_rows, LANE_ROWS) * LANE_ROWS
    rows, above, order = np.zeros((3, padded + LANES), np.uint32)
    return PackScratch(
        stage=new_stage(width),
        columns=aligned((width, padded), np.float32),
        rows=rows,
        above=above,
        order=order,
        nodes=np.empty((MAX_DEPTH + 1, 2), np.int64),
    )


def _box_scratch(n_centers: int, width: int) -> BoxScratch:
    room = n_centers + LANE_ROWS

    def level() -> Level:
        masks, kept = np.empty((2, room), np.uint32)
        return Level(masks, np.empty(LANE_ROWS, np.float32), kept)

    return BoxScratch(
        values=np.empty(width),
        sides=aligned((max(width, 12), 3, LANE_ROWS), np.float32)[:width],
        counting=np.arange(room, dtype=np.uint32),
        outer=level(),
        inner=level(),
        found=aligned((BLOCK,), np.int32),
        changed=np.empty(BLOCK + LANES, np.uint32),
        counts=np.zeros(N_COUNTS, np.int64),
    )
