"""The `.npz` files of `scipy.sparse.save_npz`."""

from typing import Any, BinaryIO

from scipy import sparse


def read_npz(file: BinaryIO) -> Any:
    """The matrix as a `csr_array`. Nothing is unpickled."""
    return checked(sparse.csr_array(checked(sparse.load_npz(file))))


def checked(matrix: Any) -> Any:
    """Compiled code trusts offsets and indices. SciPy checks those of other formats on loading."""
    if matrix.ndim != 2:
        raise ValueError(f"its shape is {matrix.shape}, and it must have rows and columns")
    if matrix.format in ("csr", "csc", "bsr"):
        # SciPy's own test of this is skipped if the last offset is 0, and its differences overflow.
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
            raise ValueError("its offsets (indptr) decrease")
        matrix.check_format(full_check=True)
    if matrix.format == "bsr" and any(map(int.__mod__, matrix.shape, matrix.blocksize)):
        raise ValueError(f"blocks of {matrix.blocksize} do not fill its shape {matrix.shape}")
    return matrix
