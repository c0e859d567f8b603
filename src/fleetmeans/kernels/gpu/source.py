"""Reading rows of any dtype and strides as float64, and measuring them.

A kernel is given rows as `values, row_stride, column_stride, norms`. `norms` is None, or for cosine
the float64 length by which each row is divided.
"""

import triton
import triton.language as tl


@triton.jit
def tile_rows(number, ROWS: tl.constexpr):
    return number.to(tl.int64) * ROWS + tl.arange(0, ROWS)


@triton.jit
def read(values, row_stride, column_stride, rows, columns, mask):
    """Zero where masked."""
    cells = rows[:, None] * row_stride + columns.to(tl.int64)[None, :] * column_stride
    stored = tl.load(values + cells, mask, other=0.0)
    if stored.dtype.primitive_bitwidth < 32:
        stored = stored.to(tl.float32)
    return stored.to(tl.float64)


@triton.jit
def sum_lanes(terms, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """By a fixed tree of pairs. The order of a wider `tl.sum` depends on the compiler's layout."""
    if COLUMNS == 32:
        terms = tl.sum(tl.reshape(terms, (ROWS, 16, 2)), 2)
        terms = tl.sum(tl.reshape(terms, (ROWS, 8, 2)), 2)
        terms = tl.sum(tl.reshape(terms, (ROWS, 4, 2)), 2)
    return tl.sum(tl.sum(tl.reshape(terms, (ROWS, 2, 2)), 2), 1)


@triton.jit
def squared_distances(
    values, row_stride, column_stride, norms, rows, centers, chosen, live,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """From each live row to its chosen centre, by float64 differences."""
    total = tl.zeros((ROWS, COLUMNS), tl.float64)
    starts = centers + chosen.to(tl.int64)[:, None] * WIDTH
    if norms is not None:
        norm = tl.load(norms + rows, live, other=1.0)
    for first in range(0, WIDTH, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        mask = live[:, None] & (columns < WIDTH)[None, :]
        point = read(values, row_stride, column_stride, rows, columns, mask)
        if norms is not None:
            point = point / tl.where(norm == 0, 1.0, norm)[:, None]
        difference = point - tl.load(starts + columns[None, :], mask, other=0.0)
        total += difference * difference
    return sum_lanes(total, ROWS, COLUMNS)


@triton.jit(do_not_specialize=["n_rows"])
def measure_own(
    values, row_stride, column_stride, norms, n_rows, centers, labels, squares,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write each row's squared distance to its centre. With a negative label, that is 1."""
    rows = tile_rows(tl.program_id(0), ROWS)
    own = tl.load(labels + rows, rows < n_rows, other=-1)
    found = squared_distances(
        values, row_stride, column_stride, norms, rows, centers, own, own >= 0, WIDTH, COLUMNS, ROWS
    )
    tl.store(squares + rows, tl.where(own >= 0, found, 1.0), rows < n_rows)


@triton.jit(do_not_specialize=["n_rows", "n_centers"])
def measure_all(
    values, row_stride, column_stride, norms, n_rows, centers, n_centers, squares,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Write `squares` (centres, rows), for a few centres."""
    rows = tile_rows(tl.program_id(0), ROWS)
    for center in range(n_centers):
        chosen = tl.zeros((ROWS,), tl.int64) + center
        found = squared_distances(
            values, row_stride, column_stride, norms, rows, centers, chosen, rows < n_rows,
            WIDTH, COLUMNS, ROWS,
        )  # fmt: skip
        tl.store(squares + chosen * n_rows + rows, found, rows < n_rows)
