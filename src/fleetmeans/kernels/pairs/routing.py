"""Each row's few nearest centres, by the tile's scores alone: here a near miss costs little."""

from typing import NamedTuple

import numpy as np

from ..arithmetic import normalise
from ..arrays import F32_1D, F64_1D, I32_1D, I64_1D, U16_2D
from ..dense.encoding import Frame, Sketch, encode_row
from ..dense.panels import PANEL, Panels
from ..dense.source import Source, fetch_row, read_row
from ..dense.tile import score_rows
from ..jit import kernel
from ..vectors import I32, Memory, Value, Variable, constant, emitted, loop, math, maximum

ROUTED_ROWS = 32
# A score and its centre share 32 bits, so that one comparison orders both.
_CENTER_BITS = 14
MOST_CELLS = 1 << _CENTER_BITS
# In place of a row's first cell: it is all zeros, it is not finite, or the scores cannot tell.
NO_DIRECTION, NOT_FINITE, UNCLEAR = range(MOST_CELLS, MOST_CELLS + 3)


class RouteScratch(NamedTuple):
    rows: I32_1D  # (ROUTED_ROWS + LIST_PADDING,) 0, 1, 2 and so on, and then zeros
    lower: F32_1D  # (panels * ROUTED_ROWS * PANEL,)
    least: F32_1D  # (ROUTED_ROWS,)
    keys: I32_1D  # (panels * PANEL,)
    values: F64_1D  # (width,)


@emitted()
def _write_keys(lower: Memory, row: Value, keys: Memory) -> None:
    lanes = constant(I32, list(range(PANEL)))
    for first in loop(0, keys.shape[0], PANEL):
        score = maximum(lower.load(first * ROUTED_ROWS + row * PANEL, PANEL), 0)
        keys[first] = (score.view(I32) << 1) & -MOST_CELLS | (lanes + first.to(I32))


@emitted("int64")
def _least_from(keys: Memory, floor: Value) -> Value:
    """The least key that is at least `floor`. Lesser ones wrap around to be the greatest."""
    least = Variable(constant(I32, -1, PANEL))
    for first in loop(0, keys.shape[0], PANEL):
        least.value = math("umin", least.value, keys.load(first, PANEL) - floor.to(I32))
    above = least.value.reduce(lambda left, right: math("umin", left, right))
    return above.to(floor.kind, signed=False) + floor


@kernel
def route_rows(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    panels: Panels,
    cells: U16_2D,
    scratch: RouteScratch,
    start: int,
    stop: int,
) -> None:
    """Write each row's nearest centres to `cells` (rows, probes), and its codes to a stored sketch.

    `source` must not scale its rows.
    """
    for first in range(start, stop, ROUTED_ROWS):
        count, base = min(ROUTED_ROWS, stop - first), first if sketch.stored else 0
        for row in range(count):
            read_row(source, first + row, scratch.values)
            size = normalise(scratch.values, source.width)
            coming = fetch_row(source, first + row + 4)
            is_finite = encode_row(frame, scratch.values, sketch, base + row, coming) < np.inf
            cells[first + row, 0] = (0 if size > 0 else NO_DIRECTION) if is_finite else NOT_FINITE
        if len(panels.center_at) == 1:
            continue
        for panel in range(len(panels.words)):
            lower = scratch.lower[panel * ROUTED_ROWS * PANEL :]
            score_rows(
                frame.form, sketch, base, scratch.rows, count, panels, panel, lower, scratch.least
            )
        for row in range(count):
            if cells[first + row, 0]:
                continue
            _write_keys(scratch.lower, row, scratch.keys)
            key = -1
            for probe in range(max(cells.shape[1], 2)):
                key = _least_from(scratch.keys, key + 1)
                if probe == 1 and key < MOST_CELLS:  # Two centres have a lower bound of 0.
                    cells[first + row, 0] = UNCLEAR
                    break
                if probe < cells.shape[1]:
                    cells[first + row, probe] = key % MOST_CELLS


@kernel
def list_members(cells: U16_2D, starts: I64_1D, rows: I32_1D) -> None:
    """Sort the rows by each of their `cells`, keeping their order. `starts` begins as zeros."""
    n_cells = len(starts) - 1
    for row in range(len(cells)):
        for cell in cells[row]:
            if cell < n_cells:
                starts[cell] += 1
    for cell in range(n_cells):
        starts[cell + 1] += starts[cell]
    for row in range(len(cells) - 1, -1, -1):
        for cell in cells[row]:
            if cell < n_cells:
                starts[cell] -= 1
                rows[starts[cell]] = row
