"""Checks on the values that users pass, with errors that say where the fault is."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..io.errors import FileError
from ..kernels.dtypes import KINDS

# Sums of squares of such values stay finite in float64, for any number of rows that can be stored.
LARGEST_VALUE = 1e100
MOST_SPARSE_COLUMNS = 2**31 - 1
_VALUES_AT_ONCE = 1 << 22


class RowError(ValueError):
    """A fault in one row, which whoever knows where the rows came from can place better."""

    def __init__(self, fault: str, row: int, column: int | None = None) -> None:
        super().__init__(fault, row, column)
        self.fault, self.row, self.column = fault, row, column

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column}"
        return f"{self.fault} at row {self.row}{column}."


@contextlib.contextmanager
def naming_rows(name: str | None = None, first: int = 0) -> Iterator[None]:
    """Say that the rows worked on here begin at row `first`, of the file with this name if any."""
    try:
        yield
    except RowError as error:
        placed = RowError(error.fault, error.row + first, error.column)
        raise (FileError(f"{name}: {placed}") if name else placed) from None


def is_sparse(values: Any) -> bool:
    # Asking SciPy would import it, which a small dense job on the command line need not wait for.
    return hasattr(values, "tocsr")


def as_matrix(values: Any, name: str = "X") -> Any:
    """A two-dimensional array or CSR matrix that kernels can read: the input itself if possible."""
    matrix = values if is_sparse(values) else np.asarray(values)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, but its dtype is {matrix.dtype}.")
    if matrix.ndim != 2:
        hint = " For one column, reshape it to (-1, 1)." if matrix.ndim == 1 else ""
        raise ValueError(
            f"{name} must have rows and columns, but its shape is {matrix.shape}.{hint}"
        )
    if 0 in matrix.shape:
        raise ValueError(f"{name} is empty: its shape is {matrix.shape}.")
    if hasattr(values, "mask") and np.ma.is_masked(values):
        row, column = np.argwhere(values.mask)[0]
        raise ValueError(f"{name} contains a masked value at row {row}, column {column}.")
    if is_sparse(matrix):
        matrix = _as_csr(matrix, name)
    if matrix.dtype not in KINDS:
        native = matrix.dtype.newbyteorder("=")
        matrix = matrix.astype(native if native in KINDS else np.float64)
    return matrix


def _as_csr(matrix: Any, name: str) -> Any:
    if matrix.shape[1] > MOST_SPARSE_COLUMNS:
        limit = f"the limit is {MOST_SPARSE_COLUMNS:,}"
        raise ValueError(f"{name} has {matrix.shape[1]:,} columns, and {limit}.")
    matrix = matrix.tocsr()
    indices = matrix.indptr, matrix.indices
    readable = all(part.flags.c_contiguous for part in (*indices, matrix.data))
    if len(matrix.indptr) != matrix.shape[0] + 1:
        raise ValueError(f"{name} is a malformed sparse matrix: `indptr` does not match its shape.")
    if readable and all(part.dtype in (np.int32, np.int64) for part in indices):
        return matrix
    starts, terms = (part.astype(np.int64) for part in indices)
    return type(matrix)((matrix.data.copy(), terms, starts), matrix.shape)


def check_width(rows: Any, width: int) -> None:
    if rows.shape[1] != width:
        raise ValueError(f"X has {rows.shape[1]} columns, but the model has {width}.")


def check_values(matrix: Any, name: str = "X", rows: np.ndarray | range | None = None) -> None:
    """Raise for the first value that is NaN, infinite or too large, in all rows or those given."""
    numbers = range(matrix.shape[0]) if rows is None else rows
    if is_sparse(matrix):
        if rows is not None or not _is_sound(matrix):
            _check_stored(
                matrix,
                name,
                np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers,
            )
        return
    step = max(_VALUES_AT_ONCE // matrix.shape[1], 1)
    for first in range(0, len(numbers), step):
        some = numbers[first : first + step]
        part = matrix[some.start : some.stop] if isinstance(some, range) else matrix[some]
        if (bad := _first_bad(part)) is not None:
            raise RowError(f"{name} contains {_fault(part[bad])}", int(some[bad[0]]), int(bad[1]))


def _is_sound(matrix: Any) -> bool:
    """A quick look at a whole CSR matrix, which does not find where a fault is."""
    starts, terms = matrix.indptr, matrix.indices
    return bool(
        0 <= starts[0] <= starts[-1] <= len(terms) == len(matrix.data)
        and (starts[1:] >= starts[:-1]).all()
        and 0 <= terms.min(initial=0) <= terms.max(initial=0) < matrix.shape[1]
        and _first_bad(matrix.data) is None
    )


def _check_stored(matrix: Any, name: str, rows: np.ndarray) -> None:
    starts, stops = matrix.indptr[rows], matrix.indptr[rows + 1]
    malformed = f"{name} is a malformed sparse matrix:"
    broken = (starts < 0) | (stops < starts) | (stops > min(len(matrix.indices), len(matrix.data)))
    if broken.any():
        raise ValueError(f"{malformed} `indptr` is out of order at row {rows[broken.argmax()]}.")
    lengths = stops - starts
    ends = lengths.cumsum()
    places = np.repeat(stops - ends, lengths) + np.arange(lengths.sum())
    terms, values = matrix.indices[places], matrix.data[places]
    outside = np.flatnonzero((terms < 0) | (terms >= matrix.shape[1]))
    if bad := tuple(outside[:1]) or _first_bad(values):
        fault = (
            f"{malformed} it has a value"
            if len(outside)
            else f"{name} contains {_fault(values[bad])}"
        )
        raise RowError(fault, int(rows[ends.searchsorted(bad[0], "right")]), int(terms[bad]))


def _first_bad(values: np.ndarray) -> tuple[int, ...] | None:
    if values.dtype.kind != "f" or values.size == 0:
        return None
    if values.dtype == np.float16 and (values.view(np.uint16) & 0x7FFF).max() < 0x7C00:
        return None  # NumPy compares float16 one value at a time.
    largest = min(LARGEST_VALUE, float(np.finfo(values.dtype).max))
    if values.min() >= -largest and values.max() <= largest:
        return None
    return tuple(np.argwhere(~(np.abs(values) <= largest))[0])


def _fault(value: float) -> str:
    if np.isfinite(value):
        return f"a value beyond the limit of {LARGEST_VALUE:g} ({value:g})"
    return "NaN" if np.isnan(value) else "infinity"


def check_present(matrix: Any, allows_missing: bool) -> None:
    """As `check_values`, but NaN may pass as a missing value."""
    if allows_missing and matrix.dtype.kind == "f":
        matrix = matrix.copy()
        stored = matrix.data if is_sparse(matrix) else matrix
        stored[np.isnan(stored)] = 0
    check_values(matrix)


def as_centers(values: Any, name: str, spherical: bool) -> Any:
    """A checked copy of centres as float32 or float64, at unit length if `spherical`."""
    matrix = as_matrix(values, name)
    check_values(matrix, name)
    if not is_sparse(matrix):
        centers = matrix.astype(result_dtype(matrix.dtype), order="C")
        rows = list(centers) if spherical else []
    else:
        centers = matrix.astype(result_dtype(matrix.dtype))
        centers.sum_duplicates()
        rows = np.split(centers.data, centers.indptr[1:-1]) if spherical else []
    for number, row in enumerate(rows):
        largest = float(np.abs(row).max(initial=0))
        if largest == 0:
            raise ValueError(f"Row {number} of {name} is zero, so it has no cosine.")
        scaled = row / np.float64(largest)
        length = np.sqrt(np.square(scaled).sum())
        if (
            abs(length * largest - 1) > 1e-6
        ):  # Those that are off only by rounding keep their values.
            row[:] = scaled / length
    return centers


def with_dtype(matrix: Any, dtype: np.dtype) -> Any:
    """As `astype`, which would also sort a sparse matrix."""
    if not is_sparse(matrix):
        return matrix.astype(dtype, copy=False)
    return type(matrix)((matrix.data.astype(dtype), matrix.indices, matrix.indptr), matrix.shape)


def scaled_rows(matrix: Any, factors: np.ndarray) -> Any:
    return (
        matrix.multiply(factors[:, None]).tocsr()
        if is_sparse(matrix)
        else matrix * factors[:, None]
    )


def as_csr(matrix: Any) -> Any:
    """SciPy's own conversion of a dense array takes ten times as long."""
    from scipy.sparse import csr_array

    if is_sparse(matrix):
        return matrix if isinstance(matrix, csr_array) else csr_array(matrix)
    n_rows, width = matrix.shape
    rows, terms = np.divmod(np.flatnonzero(matrix != 0), width)
    starts = rows.searchsorted(np.arange(n_rows + 1))
    return csr_array((matrix[rows, terms], terms, starts), matrix.shape)


def as_dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if is_sparse(matrix) else matrix


def result_dtype(dtype: np.dtype) -> np.dtype:
    """As in scikit-learn: float32 stays, and all else gives float64."""
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)
