"""NumPy's `.npy` files."""

from pathlib import Path

import numpy as np

from .atomic import Writer


def read_npy(path: Path) -> np.ndarray:
    """The array, mapped read-only. Nothing is unpickled."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        cut_short = "mmap length" in str(error)
        reason = "it is shorter than its header says" if cut_short else error
        raise ValueError(f"{path} is not a readable .npy file: {reason}") from error


def npy_writer(array: np.ndarray) -> Writer:
    return lambda file: np.save(file, array, allow_pickle=False)
