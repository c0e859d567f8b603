"""Choosing the origin, unit and form in which rows are encoded. The choice affects only speed."""

import math
from typing import NamedTuple

import numpy as np

from ...kernels import processor
from ...kernels.dense.encoding import BYTES, FLOATS, SCALED, Frame
from ...kernels.dense.sorting import sort_columns
from ...kernels.dense.source import source_of, take_rows
from ..checks import LARGEST_VALUE, check_values

# Up to this width, float32 is as fast as 8-bit codes and a copy of the rows is small.
NARROW = 12
# Above this width, an 8-bit dot product could overflow int32.
_WIDEST_CODED = 65_536


def spread_sample(n_rows: int, most: int) -> np.ndarray:
    """Evenly spaced row numbers, so that sorted rows are sampled fairly."""
    return np.arange(0, n_rows, -(-n_rows // most))


def frame_sample(n_rows: int) -> np.ndarray:
    return spread_sample(n_rows, 128 if n_rows > 10_000 else 32)


class Geometry(NamedTuple):
    """What all parts of the rows must agree on for their sums to add up."""

    frame: Frame
    typical_length: float
    offsets: np.ndarray


def geometry_of(sample: np.ndarray, spherical: bool) -> Geometry:
    points = np.empty(sample.shape)
    take_rows(source_of(sample, spherical), np.arange(len(sample)), points)
    if not np.abs(points).max() <= LARGEST_VALUE:
        check_values(sample)
    return Geometry(*choose_frame(points, are_rows=True), large_offsets(points))


def _in_order(points: np.ndarray, most: int) -> np.ndarray:
    """An even sample of the points, with each column sorted."""
    few = np.array(points[:: -(-len(points) // most)], np.float64, order="C")
    sort_columns(few)
    return few


def large_offsets(points: np.ndarray) -> np.ndarray:
    """Each column's median where that dwarfs the column's spread, as in a timestamp, and else 0.

    Sums leave these out, or their rounding would drown the other columns.
    """
    few = _in_order(points, 16)
    low, middle, high = few[len(few) // 8], few[len(few) // 2], few[-1 - len(few) // 8]
    return np.where((high - low) * 1024 < np.abs(middle), middle, 0)


def choose_frame(points: np.ndarray, are_rows: bool = False) -> tuple[Frame, float]:
    """A frame around the float64 `points`, which are centres or a sample of the rows.

    Also returns a short but common distance from its origin. Outliers affect neither.
    """
    few = _in_order(points, 15)
    pivot = few[len(few) // 2]
    offsets = points - pivot
    squares = np.einsum("ij,ij->i", offsets, offsets)
    ordered = np.sort(squares)
    ordinary = squares <= 100 * ordered[len(points) * 3 // 4]
    origin = pivot + np.einsum("i,ij->j", ordinary / np.count_nonzero(ordinary), offsets)
    positive = ordered[ordered.searchsorted(0, "right") :]
    length = math.sqrt(positive[len(positive) // 4]) if len(positive) else 1.0
    # Float64 squares of shorter distances underflow, and the filter must not see more than they do.
    unit = 2.0 ** -math.frexp(max(length, 1e-130))[1]
    width = len(origin)
    if not (NARROW < width <= _WIDEST_CODED and processor.CURRENT.center_levels):
        return Frame(FLOATS, unit, origin, origin), length
    lowest = -128 if points.min() < 0 else 0
    may_be_bytes = are_rows and unit < 2**20 and points[-1, -1].is_integer()
    if may_be_bytes and np.array_equal(points, points.round().clip(lowest, lowest + 255)):
        origin = origin.round().clip(lowest, lowest + 255)
        return Frame(BYTES, unit, origin, origin - lowest), length
    return Frame(SCALED, unit, origin, np.full(width, 128.0)), length
