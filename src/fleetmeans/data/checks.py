"""Checks on the values that users pass, with errors that say where the fault is."""

from typing import Any

import numpy as np

from ..kernels.dense.source import KINDS

# Sums of squares of such values stay finite in float64, for any number of rows that can be stored.
LARGEST_VALUE, LARGEST_WEIGHT = 1e100, 1e80
_VALUES_AT_ONCE = 1 << 22


def as_matrix(values: Any, name: str = "X") -> np.ndarray:
    """A two-dimensional array that kernels can read, which is the input itself where possible."""
    matrix = np.asarray(values)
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
    if matrix.dtype not in KINDS:
        native = matrix.dtype.newbyteorder("=")
        matrix = matrix.astype(native if native in KINDS else np.float64)
    return matrix


def check_width(rows: Any, width: int) -> None:
    if rows.shape[1] != width:
        raise ValueError(f"X has {rows.shape[1]} columns, but the model has {width}.")


def check_values(matrix: np.ndarray, name: str = "X", start: int = 0) -> None:
    """Raise for the first value from row `start` on that is NaN, infinite or too large."""
    if matrix.dtype.kind != "f":
        return
    largest = min(LARGEST_VALUE, float(np.finfo(matrix.dtype).max))
    step = max(_VALUES_AT_ONCE // matrix.shape[1], 1)
    for first in range(start, len(matrix), step):
        part = matrix[first : first + step]
        if part.min() >= -largest and part.max() <= largest:
            continue
        row, column = np.argwhere(~(np.abs(part) <= largest))[0]
        raise ValueError(
            f"{name} contains {_fault(part[row, column])} at row {first + row}, column {column}."
        )


def _fault(value: float) -> str:
    if np.isfinite(value):
        return f"a value beyond the limit of {LARGEST_VALUE:g} ({value:g})"
    return "NaN" if np.isnan(value) else "infinity"


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """A float64 copy of the weights, one for each row."""
    if sample_weight is None:
        return None
    try:
        given = np.asarray(sample_weight)
        casting: Any = "unsafe" if given.dtype == object else "same_kind"
        weights = given.astype(np.float64, order="C", casting=casting)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold real numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    wrong = np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_WEIGHT)))
    if len(wrong):
        raise ValueError(
            f"sample_weight must be from 0 to {LARGEST_WEIGHT:g}, "
            f"but it is {weights[wrong[0]]} at row {wrong[0]}."
        )
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero number.")
    return weights


def as_centers(values: Any, name: str, spherical: bool) -> np.ndarray:
    """A checked copy of centres as float32 or float64, at unit length if `spherical`."""
    matrix = as_matrix(values, name)
    check_values(matrix, name)
    centers = matrix.astype(result_dtype(matrix.dtype), order="C")
    return unit_centers(centers, name) if spherical else centers


def unit_centers(centers: np.ndarray, name: str) -> np.ndarray:
    """Centres at unit length. Those that are so already, but for rounding, keep their values."""
    with np.errstate(over="ignore"):
        off = np.flatnonzero(~(np.abs(np.einsum("ij,ij->i", centers, centers) - 1) < 1e-4))
    if len(off) == 0:
        return centers
    check_values(centers, name)
    scaled = centers[off].astype(np.float64)
    largest = np.abs(scaled).max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError(f"Row {off[largest.argmin()]} of {name} is zero, so it has no cosine.")
    scaled /= largest
    centers = centers.astype(result_dtype(centers.dtype))
    centers[off] = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    return centers


def result_dtype(dtype: np.dtype) -> np.dtype:
    """As in scikit-learn: float32 stays, and all else gives float64."""
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)
