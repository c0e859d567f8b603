"""Rows in the cheap forms that tiles read, with the terms that bound what each form loses.

Vectors are first moved to a frame: x' = (x - origin) * unit. Both forms are rows of 32-bit words,
which hold four 8-bit codes or one float32. `docs/exactness.md` derives the bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import add_scaled_fetching
from ..arrays import BLOCK, F32_2D, F64_1D, F64_2D, U32_2D
from ..jit import hot_kernel, inlined
from ..vectors import (
    F32,
    F64,
    I8,
    I32,
    Fetch,
    Fold,
    Memory,
    Value,
    constant,
    emitted,
    math,
    maximum,
    minimum,
    multiply_add,
    sweep,
)
from .source import Source, fetch_row, read_row, rows_ahead

# Forms. SCALED codes have a scale for each row; BYTES are the row's own small integers.
SCALED, BYTES, FLOATS = range(3)
# A row's terms in the two 8-bit forms.
OFFSET, SCALE, ERROR, NORM = range(4)
N_ROW_TERMS = 4

# Covers float32 rounding in an 8-bit score, as a share of |x'|^2 + |c'|^2.
ROUNDING = 2.0**-18
# Factors that round a float32 bound outward.
UP, DOWN = np.float32(1 + 2.0**-21), np.float32(1 - 2.0**-21)
# Float32 arithmetic could overflow on a longer vector, so the filter always lets it through.
WILD_SQUARE = 1e30
# Exceeds whatever underflows in a float32 score.
TINY_SQUARE = 1e-30
# No lower bound on a distance is above this, so that its square is finite.
FAR = 1e18


class Frame(NamedTuple):
    form: int
    unit: float  # a power of two that brings a typical row to about length 1
    origin: F64_1D  # (width,)
    zero_points: F64_1D  # (width,) the code that stands for the origin


class Sketch(NamedTuple):
    """Encoded rows: all of them if `stored`, or else scratch for one block."""

    stored: bool
    words: U32_2D  # (rows, words)
    terms: F32_2D  # (rows, N_ROW_TERMS), and no rows for FLOATS


@emitted("float64", "float64")
def move_to_frame(frame: Any, values: Memory, fetch: Any) -> tuple[Value, Value]:
    """Overwrite x with x'. Return its squared length and its largest magnitude."""
    square, largest = Fold(), Fold(maximum)
    for column, lanes in sweep(frame.origin.shape[0], fetch):
        value = (values.load(column, lanes) - frame.origin.load(column, lanes)) * frame.unit
        values[column] = value
        square.add(value * value)
        largest.add(math("fabs", value))
    return square.result(), largest.result()


@emitted("float64")
def write_codes(
    values: Memory, scale: Value, zero_points: Memory, words: Memory, fetch: Any
) -> Value:
    """Write the nearest unsigned 8-bit codes, and return the length of what they lose."""
    lost, inverse = Fold(), constant(F64, 1) / scale
    for column, lanes in sweep(zero_points.shape[0], fetch):
        value, zero = values.load(column, lanes), zero_points.load(column, lanes)
        code = minimum(maximum(math("rint", multiply_add(value, inverse, zero)), 0), 255)
        words.view(I8)[column] = code.to(I32).to(I8)
        error = multiply_add(zero - code, scale, value)
        lost.add(error * error)
    return math("sqrt", lost.result())


@emitted()
def write_floats(values: Memory, width: Value, words: Memory, fetch: Any) -> None:
    for column, lanes in sweep(width, fetch):
        words.view(F32)[column] = values.load(column, lanes).to(F32)


@inlined
def scale_for(largest: float, levels: int) -> float:
    """A float32 step that reaches `largest` in `levels` steps."""
    return float(np.float64(np.float32(min(max(largest / levels, 1e-18), 1e18))))


@inlined
def encode_row(
    frame: Frame, values: np.ndarray, sketch: Sketch, at: int, coming: tuple[Fetch, Fetch]
) -> float:
    """Encode `values` as row `at`, leaving x' in them. Return |x'|^2.

    A wild row is marked by NaN, which makes all its scores NaN and so rules nothing out.
    """
    square, largest = move_to_frame(frame, values, coming[0])
    tame = square < WILD_SQUARE
    if frame.form == FLOATS:
        write_floats(values, len(frame.origin), sketch.words[at], coming[1])
        if not tame:
            sketch.words[at, 0] = 0x7FC00000
        return square
    scale = frame.unit if frame.form == BYTES else scale_for(largest, 127)
    error = write_codes(values, scale, frame.zero_points, sketch.words[at], coming[1])
    sketch.terms[at, OFFSET] = square * (1 - ROUNDING) if tame else np.nan
    sketch.terms[at, SCALE] = scale
    sketch.terms[at, ERROR] = error
    sketch.terms[at, NORM] = np.sqrt(square) + error
    return square


@inlined
def stage_row(
    source: Source, frame: Frame, sketch: Sketch, row: int, coming: int, at: int, values: np.ndarray
) -> bool:
    """Encode a row into scratch, and fetch one that is `coming`. Return whether it is wild."""
    read_row(source, row, values)
    return not encode_row(frame, values, sketch, at, fetch_row(source, coming)) < WILD_SQUARE


@hot_kernel
def survey_rows(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    weights: F64_1D,
    column_sums: F64_2D,
    squares: F64_2D,
    values: F64_1D,
    start: int,
    stop: int,
) -> None:
    """Add to each block's sums of x', |x'|^2 and w |x'|^2, and encode rows if they are stored."""
    ahead = rows_ahead(source)
    for block in range(start // BLOCK, (stop + BLOCK - 1) // BLOCK):
        plain = weighted = 0.0
        for row in range(block * BLOCK, min((block + 1) * BLOCK, stop)):
            read_row(source, row, values)
            coming = fetch_row(source, row + ahead)
            if sketch.stored:
                square = encode_row(frame, values, sketch, row, coming)
            else:
                square = move_to_frame(frame, values, coming[0])[0]
            add_scaled_fetching(column_sums[block], values, 1.0, source.width, coming[1])
            plain += square
            weighted += square * weights[row] if len(weights) else square
        squares[block, 0], squares[block, 1] = plain, weighted
