"""Rows in memory, as scikit-learn takes them, as an array or a sparse matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from ..data.checks import as_matrix
from ..data.gpu.array import as_device_rows
from ..data.reading.dataset import library_of
from ..kernels.dtypes import KINDS


def as_array(X: Any, estimator: Any = None, device: Any = "cpu") -> Any:
    """A data frame or nested lists as an array of their own dtype. Values are checked later."""
    # scikit-learn looks at each column of a frame in turn, which takes longer than a small fit.
    is_frame = library_of(X) == "pandas" and X.ndim == 2
    is_plain = is_frame and all(isinstance(kind, np.dtype) for kind in set(X.dtypes.tolist()))
    plain = X.to_numpy() if is_plain else X
    if type(plain) is np.ndarray and plain.ndim == 2 and plain.size and plain.dtype in KINDS:
        return plain
    if (on_gpu := as_device_rows(X, getattr(estimator, "device", device))) is not None:
        return on_gpu
    try:
        is_ours = isinstance(X, np.ma.MaskedArray) or sparse.issparse(X)
        checked = (
            X if is_ours else check_array(X, "csr", ensure_all_finite=False, estimator=estimator)
        )
    except ValueError:
        _locate_text(X)
        raise
    return as_matrix(checked)


def _locate_text(X: Any) -> None:
    """Raise for the first cell of a data frame that is no number, if there is one."""
    for name in getattr(X, "columns", ()):
        column = np.asarray(X[name])
        for row, cell in enumerate(column if column.dtype.kind in "OU" else ()):
            try:
                float(np.nan if cell is None else cell)
            except (TypeError, ValueError):
                where = f"at row {row}, column {name!r}"
                raise ValueError(f"X contains {cell!r}, which is not a number, {where}.") from None


def column_names(X: Any) -> list[str] | None:
    """Of a data frame, if all are distinct strings."""
    columns = getattr(X, "columns", ())
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    return names if set(map(type, names)) == {str} and len(set(names)) == len(names) else None
