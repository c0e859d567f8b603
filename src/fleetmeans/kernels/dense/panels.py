"""Centres laid out for tiles: panels of 32, with one centre in each vector lane."""

from typing import Any, NamedTuple

import numpy as np

from .. import processor
from ..arrays import F32_3D, F64_1D, F64_2D, I32_1D, U32_1D, U32_3D
from ..jit import hot_kernel
from ..vectors import F64, I8, Fold, Memory, Value, emitted, sweep
from .encoding import (
    FLOATS,
    ROUNDING,
    TINY_SQUARE,
    WILD_SQUARE,
    Frame,
    move_to_frame,
    scale_for,
    write_codes,
    write_floats,
)

PANEL = 32
# A centre's terms. SPREAD widens a lower bound to an upper one. START is an int32's bits.
C_OFFSET, C_SPREAD, C_SCALE, C_ERROR, C_NORM, C_START = range(6)
N_CENTER_TERMS = 6
# Covers rounding x' and c' to float32, as a share of |c'|^2.
FLOAT_ROUNDING = 2.0**-31
_LEVELS = max(processor.CURRENT.center_levels, 1)


class Panels(NamedTuple):
    words: U32_3D  # (panels, words, PANEL), zero in unused lanes
    terms: F32_3D  # (panels, N_CENTER_TERMS, PANEL); an unused lane's offset is infinite
    center_at: I32_1D  # (centres,) the centre in each slot, which is panel * PANEL + lane
    slot_of: I32_1D  # (centres,)


@emitted()
def _write_start(frame: Any, words: Memory, terms: Memory, lane: Value) -> None:
    """Store what a dot product starts from, so that the rows' zero points drop out of it."""
    total = Fold()
    flipped = 128 if processor.CURRENT.name == "arm-dotprod" else 0  # See `tile._integer_dot`.
    for column, lanes in sweep(frame.origin.shape[0]):
        level = words.view(I8).load(column, lanes).to(F64, signed=False) - 128
        total.add(level * (frame.zero_points.load(column, lanes) - flipped))
    terms[C_START].view(words.kind)[lane] = (total.result() * -1).to(words.kind)


@hot_kernel
def pack_centers(
    frame: Frame,
    centers: F64_2D,
    shifts: F64_1D,
    panels: Panels,
    midpoints: F64_1D,
    values: F64_1D,
    words: U32_1D,
    start: int,
    stop: int,
) -> None:
    """Write the slots from `start` to `stop` whose centres have a shift other than 0.

    `midpoints` is 128 for each column. `values` and `words` are scratch for one centre.
    """
    width = centers.shape[1]
    for slot in range(start, stop):
        center = panels.center_at[slot]
        if shifts[center] == 0:
            continue
        panel, lane = slot // PANEL, slot % PANEL
        terms = panels.terms[panel]
        for column in range(width):
            values[column] = centers[center, column]
        square, largest = move_to_frame(frame, values, None)
        wild = not square < WILD_SQUARE
        if wild:
            square = largest = 0.0
            for column in range(width):
                values[column] = 0
        if frame.form == FLOATS:
            write_floats(values, width, words, None)
            middle, doubt, signs = 0.0, FLOAT_ROUNDING * square + TINY_SQUARE, 0
        else:
            scale = scale_for(largest, _LEVELS)
            words[len(words) - 1] = 0x80808080  # Columns past the width are level 0.
            terms[C_ERROR, lane] = -2 * write_codes(values, scale, midpoints, words, None)
            terms[C_SCALE, lane] = -2 * scale
            terms[C_NORM, lane] = -2 * np.sqrt(square)
            _write_start(frame, words, terms, lane)
            middle, doubt, signs = square, ROUNDING * square + TINY_SQUARE, 0x80808080
        terms[C_OFFSET, lane] = -np.inf if wild else middle - doubt
        terms[C_SPREAD, lane] = np.inf if wild else 3 * doubt
        for word in range(len(words)):
            panels.words[panel, word, lane] = words[word] ^ signs
