"""Filling in missing numbers, and bringing columns to one scale."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import (
    LARGEST_VALUE,
    as_csr,
    as_dense,
    check_present,
    check_width,
    is_sparse,
    result_dtype,
)
from ..parts.parts import Parts
from .moments import canonical, moments_of
from .quantiles import quartiles_of


class Scaling(NamedTuple):
    """A value becomes `(value - offset) / scale`, worked out in float64 and rounded to `dtype`."""

    offsets: np.ndarray | None  # None keeps zeros, and so sparse rows, as they are
    scales: np.ndarray
    fills: np.ndarray | None
    dtype: str

    def apply(self, values: Any, out: np.ndarray | None = None) -> Any:
        check_width(values, len(self.scales))
        if is_sparse(values):
            check_present(values, self.fills is not None)
            if self.offsets is None:
                rows = as_csr(values) if self.fills is None else canonical(values)
                stored = self._changed(rows.data, rows.indices, None)
                return type(rows)((stored, rows.indices, rows.indptr), rows.shape)
        return self._changed(as_dense(values), slice(None), out)

    def _changed(self, values: np.ndarray, columns: Any, out: np.ndarray | None) -> np.ndarray:
        wide = values.astype(np.float64)
        if self.fills is not None:
            np.copyto(wide, self.fills[columns], where=np.isnan(wide))
        if wide.ndim == 2 and not -LARGEST_VALUE <= wide.min() <= wide.max() <= LARGEST_VALUE:
            check_present(values, self.fills is not None)
        if self.offsets is not None:
            wide -= self.offsets
        out = np.empty(wide.shape, self.dtype) if out is None else out
        with np.errstate(over="ignore"):  # Whoever reads the rows reports the infinity.
            return np.divide(wide, self.scales[columns], out=out, casting="same_kind")

    def _centers_by(self, change: Any, centers: Any) -> Any:
        if not is_sparse(centers) or self.offsets is not None:
            offsets = 0 if self.offsets is None else self.offsets
            return change(as_dense(centers).astype(np.float64), offsets, self.scales)
        rows = as_csr(centers)
        stored = change(rows.data.astype(np.float64), 0, self.scales[rows.indices])
        return type(rows)((stored, rows.indices, rows.indptr), rows.shape)

    def scaled(self, centers: Any) -> Any:
        """Points in the user's units, as float64."""
        return self._centers_by(
            lambda values, offsets, scales: (values - offsets) / scales, centers
        )

    def unscaled(self, centers: Any) -> Any:
        """The way back, as float64."""

        def change(values: np.ndarray, offsets: Any, scales: np.ndarray) -> np.ndarray:
            found = values * scales + offsets
            # Where a short decimal scales to the very same value, it is what the user had.
            digits = np.finfo(self.dtype).precision - 2 - np.floor(np.log10(scales))
            factors = 10.0 ** np.clip(digits, 0, 22)
            short = np.round(found * factors) / factors + 0.0
            return np.where(((short - offsets) / scales).astype(self.dtype) == values, short, found)

        return self._centers_by(change, centers)

    def padded(self, count: int) -> "Scaling":
        """With that many more columns, which are left as they are."""

        def longer(array: np.ndarray | None, value: float) -> Any:
            return None if array is None else np.concatenate([array, np.full(count, value)])

        return Scaling(
            longer(self.offsets, 0), longer(self.scales, 1), longer(self.fills, 0), self.dtype
        )


def learn_scaling(
    parts: Parts, scale: str | None, fill: str | float | None, n_numbers: int, names: Any
) -> Scaling:
    """For the first `n_numbers` columns. Statistics are of the values that are present."""
    columns, moments = moments_of(parts, fill is not None)
    if n_numbers < parts.shape[1]:
        columns, moments = columns[:n_numbers], type(moments)(*(m[:n_numbers] for m in moments))
    if (is_absent := moments.weight == 0).any():
        column = int(columns[is_absent.argmax()])
        name = repr(names[column]) if names else column
        raise ValueError(f"Column {name} has no value at all, so nothing can be learned of it.")
    ranges = moments.most - moments.least
    means = np.where(ranges > 0, moments.mean, moments.least)
    low = median = high = means
    if scale == "robust" or fill == "median":
        low, median, high = quartiles_of(parts, columns, moments)
    deviations = np.sqrt(moments.variance)
    offsets, scales = {
        None: (None, np.ones(len(columns))),
        "standard": (means, deviations),
        "minmax": (moments.least, ranges),
        "robust": (median, np.where(high > low, high - low, deviations)),
    }[scale]
    scales = np.where(scales > 0, scales, np.where(ranges > 0, ranges, 1))
    fills = {"mean": means, "median": median}.get(fill, fill)  # type: ignore[arg-type]

    def of_all(values: Any, otherwise: float) -> Any:
        if values is None:
            return None
        found = np.full(n_numbers, otherwise, np.float64)
        found[columns] = values
        return found

    return Scaling(
        None if parts.is_sparse else of_all(offsets, 0),
        of_all(scales, 1),
        of_all(fills, 0 if fill is None or isinstance(fill, str) else fill),
        result_dtype(parts.dtype).name,
    )
