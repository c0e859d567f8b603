"""Packing centres into panels, and ordering them so that neighbours share a panel."""

import numpy as np

from ...kernels.arrays import aligned, ceil_div
from ...kernels.dense.encoding import Frame
from ...kernels.dense.grouping import project_on_main_axis
from ...kernels.dense.panels import C_OFFSET, N_CENTER_TERMS, PANEL, Panels, pack_centers
from ..workers import Workers
from .encoded import words_in_row


def grouped_order(centers: np.ndarray, group_size: int, workers: Workers) -> np.ndarray:
    """Halve the centres along their principal axis until each run of `group_size` is compact."""
    order, starts = np.arange(len(centers)), np.random.default_rng(0).random(len(centers))

    def halve(members: np.ndarray) -> list[np.ndarray]:
        positions = starts[: len(members)].copy()
        project_on_main_axis(centers, members, positions, np.empty(centers.shape[1]))
        members[:] = members[positions.argsort()]
        middle = ceil_div(len(members), 2 * group_size) * group_size
        return [members[:middle], members[middle:]]

    def task(_: int, start: int, stop: int) -> list[np.ndarray]:
        return [half for members in level[start:stop] for half in halve(members)]

    level = [order]
    while level := [members for members in level if len(members) > group_size]:
        parts = workers.run(task, len(level), len(level[0]) * centers.shape[1] / 2)
        level = [members for part in parts for members in part]
    return order


class PackedCenters:
    """Float64 centres, and their panels in one frame, made for each form when first wanted.

    Centres that `are_fixed` never change, so the searches of many parts can share their panels.
    """

    def __init__(
        self, centers: np.ndarray, order: np.ndarray | None = None, are_fixed: bool = False
    ) -> None:
        self.centers, self._order, self._are_fixed = centers, order, are_fixed
        self._by_form: dict[int, Panels] = {}
        self._groupings: dict[int, np.ndarray] = {}
        self._by_order: dict[bytes, PackedCenters] = {}

    def grouping(self, group_size: int, workers: Workers) -> np.ndarray:
        if group_size not in self._groupings:
            self._groupings[group_size] = grouped_order(self.centers, group_size, workers)
        return self._groupings[group_size]

    def in_order(self, order: np.ndarray) -> "PackedCenters":
        packed = PackedCenters(self.centers, order.copy(), self._are_fixed)
        return self._by_order.setdefault(order.tobytes(), packed)

    def panels(self, frame: Frame, workers: Workers) -> Panels:
        if frame.form not in self._by_form:  # Two threads may both pack, to equal results.
            panels = self._empty_panels(frame)
            self._pack(frame, panels, np.ones(len(self.centers)), workers)
            self._by_form[frame.form] = panels
        return self._by_form[frame.form]

    def refresh(self, frame: Frame, shifts: np.ndarray, workers: Workers) -> None:
        """Take in the centres that have moved, and forget other forms."""
        if frame.form in self._by_form and not self._are_fixed:
            self._pack(frame, self._by_form[frame.form], shifts, workers)
        self._by_form = {frame.form: self.panels(frame, workers)}

    def _empty_panels(self, frame: Frame) -> Panels:
        n_panels = ceil_div(len(self.centers), PANEL)
        words = aligned((n_panels, words_in_row(frame), PANEL), np.uint32)
        terms = aligned((n_panels, N_CENTER_TERMS, PANEL), np.float32)
        words[-1] = terms[:] = 0
        terms[-1, C_OFFSET] = np.inf
        order = np.arange(len(self.centers)) if self._order is None else self._order
        return Panels(words, terms, order.astype(np.int32), order.argsort().astype(np.int32))

    def _pack(self, frame: Frame, panels: Panels, shifts: np.ndarray, workers: Workers) -> None:
        width = len(frame.origin)
        midpoints = np.full(width, 128.0)

        def task(_: int, start: int, stop: int) -> None:
            values, words = np.empty(width), np.empty(panels.words.shape[1], np.uint32)
            pack_centers(frame, self.centers, shifts, panels, midpoints, values, words, start, stop)

        workers.run(task, len(shifts), 30 + width * 0.8, PANEL)


ALONE = Workers(1)  # For work within a task, or that must not depend on the threads.
