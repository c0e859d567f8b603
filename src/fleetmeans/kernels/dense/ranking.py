"""Several nearest centres of each row: centres are measured in order of their lower bounds."""

from typing import NamedTuple

import numpy as np

from ..arithmetic import squared_distance
from ..arrays import F32_2D, F64_1D, F64_2D, I32_2D, I64_1D, U32_1D
from ..bits import lowest_bit
from ..jit import hot_kernel, inlined
from ..vectors import Memory, Value, emitted, maximum, minimum, select
from .counts import SCORED, WASTED, WILD, is_wasteful
from .encoding import FLOATS, UP, Frame, Sketch, stage_row
from .panels import PANEL, Panels
from .source import Source, read_row
from .tile import score_row, score_rows

RANK_ROWS = 32


class RankScratch(NamedTuple):
    values: F64_1D  # (width,)
    rows: U32_1D  # (RANK_ROWS + LIST_PADDING,) counting up from 0
    lower: F32_2D  # (panels * RANK_ROWS, PANEL), by panel and then by row
    least: F32_2D  # (panels, RANK_ROWS)
    counts: I64_1D  # (N_COUNTS,)


@emitted("int64", "float32")
def pop_least(lower: Memory) -> tuple[Value, Value]:
    """Strike out the least of PANEL bounds. Return a bit for each lane struck, and the next."""
    bounds = maximum(lower.load(0, PANEL), 0)
    struck = bounds.equals(bounds.reduce(minimum))
    rest = select(struck, np.inf, bounds)
    lower[0] = rest
    return struck.bits(), rest.reduce(minimum)


@inlined
def _rank_center(labels: np.ndarray, squares: np.ndarray, center: int, square: float) -> None:
    """Put a centre in its place among a row's nearest, if it has one. Ties go by index."""
    place = len(labels)
    while place and (
        square < squares[place - 1] or (square == squares[place - 1] and center < labels[place - 1])
    ):
        place -= 1
        if place + 1 < len(labels):
            labels[place + 1], squares[place + 1] = labels[place], squares[place]
    if place < len(labels):
        labels[place], squares[place] = center, square


@hot_kernel
def rank_rows(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    centers: F64_2D,
    panels: Panels,
    labels: I32_2D,
    squares: F64_2D,
    scratch: RankScratch,
    start: int,
    stop: int,
) -> int:
    """Write rows of `labels` and `squares`. Returns the row it stopped at, as `search_tiles`."""
    top, n_panels = labels.shape[1], len(panels.words)
    for first in range(start, stop, RANK_ROWS):
        size = min(RANK_ROWS, stop - first)
        for row in range(size):
            scratch.counts[WILD] += stage_row(
                source, frame, sketch, first + row, first + row + 4, row, scratch.values
            )
        stride = 1 if size == 1 else RANK_ROWS
        for panel in range(n_panels):
            if size == 1:
                least = score_row(frame.form, sketch, panels, panel, scratch.lower[panel])
                scratch.least[panel, 0] = least
                continue
            score_rows(
                frame.form, sketch, 0, scratch.rows, size, panels, panel,
                scratch.lower[panel * stride :], scratch.least[panel],
            )  # fmt: skip
        scratch.counts[SCORED] += size * len(centers)
        scratch.counts[WASTED] -= size * (top + 1)
        for row in range(size):
            read_row(source, first + row, scratch.values)
            row_labels, row_squares = labels[first + row], squares[first + row]
            for place in range(top):
                row_labels[place], row_squares[place] = 0, np.inf
            while True:
                nearest, least = 0, np.float32(np.inf)
                for panel in range(n_panels):
                    if not scratch.least[panel, row] >= least:
                        nearest, least = panel, max(np.float32(0), scratch.least[panel, row])
                if least == np.inf or least > row_squares[top - 1] * frame.unit * frame.unit * UP:
                    break
                lower = scratch.lower[nearest * stride + row]
                lanes, scratch.least[nearest, row] = pop_least(lower)
                lanes &= (1 << min(PANEL, len(centers) - nearest * PANEL)) - 1
                while lanes:
                    center = panels.center_at[nearest * PANEL + lowest_bit(lanes)]
                    lanes &= lanes - 1
                    square = squared_distance(scratch.values, centers[center], source.width)
                    _rank_center(row_labels, row_squares, center, square)
                    scratch.counts[WASTED] += 1
        if frame.form != FLOATS and is_wasteful(scratch.counts):
            return first + size
    return stop
