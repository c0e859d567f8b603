"""Rows in column order. Reading one costs a cache miss for each value, so a copy soon pays."""

import numpy as np

from ...kernels.dense.source import source_of
from ...kernels.dense.transposing import SQUARE, copy_by_rows
from ..workers import Workers


def is_by_columns(values: object) -> bool:
    return (
        isinstance(values, np.ndarray)
        and min(values.shape) >= SQUARE
        and values.strides[0] == values.itemsize < values.strides[1]
    )


def by_rows(values: np.ndarray, workers: Workers, room: np.ndarray | None = None) -> np.ndarray:
    """A copy in row order, in the start of `room` if that is given."""
    copy = np.empty(values.shape, values.dtype) if room is None else room[: len(values)]
    source, address = source_of(values), copy.ctypes.data

    def task(_: int, start: int, stop: int) -> None:
        if values.itemsize >= 4 and stop >= SQUARE:
            copy_by_rows(source, address, start, stop)
        else:
            copy[start:stop] = values[start:stop]

    workers.run(task, len(values), values.shape[1] * values.itemsize / 12, 128)
    return copy
