"""Rows and centres as 8-bit codes, and the error that `docs/exactness.md` proves for their product.

`frame` is the float64 origin, followed by the unit. A point's four float32 `terms`, in that frame,
are its codes' scale, its squared length, and upper bounds on its error's length and on its own.
"""

import triton
import triton.language as tl

from .source import read, sum_lanes, tile_rows

SCALE, SQUARE, ERROR, LENGTH = map(tl.constexpr, range(4))
N_TERMS = tl.constexpr(4)
INFINITY = tl.constexpr(float("inf"))
# Each covers a few float32 operations, of which the square root is off by up to 2 ulp on a GPU.
UP, DOWN = tl.constexpr(1 + 2.0**-20), tl.constexpr(1 - 2.0**-20)
# Added to lengths, so that underflow decides nothing and infinity never meets 0 in a product.
TINY = tl.constexpr(2.0**-40)
# A point farther out than this is wild: it has no codes and infinite error, so it is measured.
_WILD_SQUARE = tl.constexpr(2.0**80)
_ROUNDING = tl.constexpr(2.0**-18)
_FARTHEST = tl.constexpr(2.0**60)


@triton.jit
def slack(row_error, row_length, center_error, center_length):
    """The most by which a score differs from the squared distance."""
    products = row_error * center_length + (row_length + row_error) * center_error
    return 2 * products + _ROUNDING * (row_length * row_length + center_length * center_length)


@triton.jit
def root_below(square):
    """Finite, so that an infinite drift can be taken from it."""
    return tl.minimum(tl.sqrt(tl.maximum(square, 0.0)) * DOWN, _FARTHEST)


@triton.jit
def root_above(square):
    return tl.sqrt(tl.maximum(square, 0.0)) * UP + TINY


@triton.jit(do_not_specialize=["n_rows"])
def measure_norms(
    values, row_stride, column_stride, norms, n_rows,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write `norms`. A row is scaled by its largest value first, so that no square underflows."""
    rows = tile_rows(tl.program_id(0), ROWS)
    sizes = tl.zeros((ROWS, COLUMNS), tl.float64)
    for first in range(0, WIDTH, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        mask = (rows < n_rows)[:, None] & (columns < WIDTH)[None, :]
        point = read(values, row_stride, column_stride, rows, columns, mask)
        sizes = tl.maximum(sizes, tl.abs(point))
    largest = tl.max(sizes, 1)
    total = tl.zeros((ROWS, COLUMNS), tl.float64)
    for first in range(0, WIDTH, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        mask = (rows < n_rows)[:, None] & (columns < WIDTH)[None, :]
        point = read(values, row_stride, column_stride, rows, columns, mask)
        point = point / tl.where(largest == 0, 1.0, largest)[:, None]
        total += point * point
    tl.store(norms + rows, largest * tl.sqrt(sum_lanes(total, ROWS, COLUMNS)), rows < n_rows)


@triton.jit
def _from_origin(values, row_stride, column_stride, norms, rows, live, columns, frame, WIDTH):
    """Also returns the sizes of the values as they are stored."""
    mask = live[:, None] & (columns < WIDTH)[None, :]
    stored = read(values, row_stride, column_stride, rows, columns, mask)
    point = stored
    if norms is not None:
        norm = tl.load(norms + rows, live, other=1.0)
        point = point / tl.where(norm == 0, 1.0, norm)[:, None]
    return point - tl.load(frame + columns, columns < WIDTH, other=0.0)[None, :], tl.abs(stored)


@triton.jit(do_not_specialize=["n_rows"])
def encode(
    values, row_stride, column_stride, norms, n_rows, frame, codes, terms, squares, faults,
    LIMIT: tl.constexpr, LEVELS: tl.constexpr, PADDED: tl.constexpr,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write int8 `codes` (rows, PADDED) but for their padding, `terms`, and the float64 `squares`
    from the origin in the user's units. Set `faults[0]` if a value is NaN or beyond the limit.
    """
    rows = tile_rows(tl.program_id(0), ROWS)
    live, unit = rows < n_rows, tl.load(frame + WIDTH)
    total, sizes = tl.zeros((ROWS, COLUMNS), tl.float64), tl.zeros((ROWS, COLUMNS), tl.float64)
    bad = tl.zeros((ROWS, COLUMNS), tl.int32)
    for first in range(0, WIDTH, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        point, stored = _from_origin(
            values, row_stride, column_stride, norms, rows, live, columns, frame, WIDTH
        )
        bad = tl.where(stored <= tl.full((1, 1), LIMIT, tl.float64), bad, 1)
        total += point * point
        sizes = tl.maximum(sizes, tl.abs(point))
    tl.atomic_max(faults, 1, tl.max(bad) > 0, sem="relaxed")
    square = sum_lanes(total, ROWS, COLUMNS)
    tl.store(squares + rows, square, live)

    square = square * unit * unit
    tame = square <= _WILD_SQUARE
    square = tl.where(tame, square, 0.0)
    scale = tl.where(tame, tl.max(sizes, 1) * unit / LEVELS, 0.0).to(tl.float32) + TINY
    step = scale.to(tl.float64)[:, None]
    inverse = 1 / step
    total = tl.zeros((ROWS, COLUMNS), tl.float64)
    for first in range(0, WIDTH, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        point, _ = _from_origin(
            values, row_stride, column_stride, norms, rows, live, columns, frame, WIDTH
        )
        point = tl.where(tame[:, None], point * unit, 0.0)
        code = tl.floor(point * inverse + 0.5)
        error = point - code * step
        total += error * error
        cells = rows[:, None] * PADDED + columns[None, :]
        tl.store(codes + cells, code.to(tl.int32).to(tl.int8), live[:, None])
    error_length = root_above(sum_lanes(total, ROWS, COLUMNS).to(tl.float32))
    own = terms + rows * N_TERMS
    tl.store(own + SCALE, scale, live)
    tl.store(own + SQUARE, square.to(tl.float32), live)
    tl.store(own + ERROR, tl.where(tame, error_length, INFINITY), live)
    tl.store(own + LENGTH, root_above(square.to(tl.float32)), live)
