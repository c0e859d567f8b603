"""Packing centres into panels, and ordering them so that neighbours share a panel."""

import threading

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.dense.encoding import Frame
from ...kernels.dense.grouping import project_on_main_axis
from ...kernels.dense.panels import C_OFFSET, N_CENTER_TERMS, PANEL, Panels, pack_centers
from ..workers import Workers
from .encoded import Encoding, Matrix, words_in_row


def grouped_order(centers: np.ndarray, group_size: int) -> np.ndarray:
    """Halve the centres along their principal axis until each run of `group_size` is compact."""
    order, axis = np.arange(len(centers)), np.empty(centers.shape[1])
    starts = np.random.default_rng(0).random(len(centers))
    pending = [order]
    while pending:
        members = pending.pop()
        if len(members) > group_size:
            positions = starts[: len(members)].copy()
            project_on_main_axis(centers, members, positions, axis)
            members[:] = members[positions.argsort()]
            middle = ceil_div(len(members), 2 * group_size) * group_size
            pending += [members[:middle], members[middle:]]
    return order


class PackedCenters:
    """Centres in panels, in whichever form the matrix now has."""

    def __init__(
        self, matrix: Matrix, centers: np.ndarray, order: np.ndarray | None = None
    ) -> None:
        self._matrix, self._centers = matrix, centers
        self.center_at = np.arange(len(centers), dtype=np.int32)
        self._slot_of = self.center_at
        if order is not None:
            self.center_at, self._slot_of = order.astype(np.int32), order.argsort().astype(np.int32)
        self._midpoints = np.full(matrix.width, 128.0)
        self._lock = threading.Lock()
        self._current = self._packed_anew(matrix.workers)

    def current(self) -> tuple[Encoding, Panels]:
        """An encoding and panels that match, even while another thread switches to floats."""
        if self._current[0] is not self._matrix.encoding:
            with self._lock:
                if self._current[0] is not self._matrix.encoding:
                    self._current = self._packed_anew(Workers(1))
        return self._current

    def refresh(self, shifts: np.ndarray) -> None:
        """Take in the centres that have moved."""
        encoding, panels = self.current()
        self._pack(encoding.frame, panels, shifts, self._matrix.workers)

    def _packed_anew(self, workers: Workers) -> tuple[Encoding, Panels]:
        encoding, n_centers = self._matrix.encoding, len(self._centers)
        n_panels = ceil_div(n_centers, PANEL)
        words = aligned((n_panels, words_in_row(encoding.frame), PANEL), np.uint32)
        terms = aligned((n_panels, N_CENTER_TERMS, PANEL), np.float32)
        words[-1] = terms[:] = 0
        terms[-1, C_OFFSET] = np.inf
        panels = Panels(words, terms, self.center_at, self._slot_of)
        self._pack(encoding.frame, panels, np.ones(n_centers), workers)
        return encoding, panels

    def _pack(self, frame: Frame, panels: Panels, shifts: np.ndarray, workers: Workers) -> None:
        def task(_: int, start: int, stop: int) -> None:
            values, words = np.empty(len(frame.origin)), np.empty(panels.words.shape[1], np.uint32)
            pack_centers(
                frame, self._centers, shifts, panels, self._midpoints, values, words, start, stop
            )

        workers.run(task, len(shifts), 20 + self._matrix.width / 2, PANEL)
