"""Reading rows from a file of any supported format."""

from pathlib import Path
from typing import Any

from ..io.npy import read_npy

_SIGNATURES = {b"\x93NUM": ".npy", b"PK\x03\x04": ".npz"}


def read_rows(path: Path, n_threads: int | None = None) -> Any:
    """An array for `.npy`, and a `csr_array` for SciPy's `.npz` and for SVM-light text."""
    kind = _binary_format(path)
    if kind == ".npy":
        return read_npy(path)
    # Imported on use, so that dense rows do not wait for SciPy.
    if kind == ".npz":
        from ..io.npz import read_npz

        return read_npz(path)
    from .svmlight import read_svmlight

    return read_svmlight(path, n_threads).rows


def states_width(path: Path) -> bool:
    """SVM-light does not: every column after its largest id is zero."""
    return _binary_format(path) is not None


def equally_wide(*matrices: Any) -> list[Any]:
    """The matrices, of which the narrower become sparse and gain columns of zeros."""
    from scipy.sparse import csr_array

    def widened(matrix: Any) -> Any:
        rows = csr_array(matrix)
        return csr_array((rows.data, rows.indices, rows.indptr), (rows.shape[0], width))

    width = max(matrix.shape[1] for matrix in matrices)
    return [matrix if matrix.shape[1] == width else widened(matrix) for matrix in matrices]


def _binary_format(path: Path) -> str | None:
    if path.suffix in _SIGNATURES.values():
        return path.suffix
    if not path.is_file():  # Looking into a pipe would use up its first bytes.
        return None
    with path.open("rb") as file:
        return _SIGNATURES.get(file.read(4))
