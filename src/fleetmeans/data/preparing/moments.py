"""The mean, spread and range of each column. NaN is missing, and weights count as repeats."""

import functools
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..checks import LARGEST_VALUE, as_csr, check_present, is_sparse, naming_rows
from ..parts.part import Needs, Part
from ..parts.parts import Parts

# A tile of this many values stays in cache. Rows are cut alike whatever the number of threads.
_TILE, _LEAST_ROWS, _STORED_AT_ONCE = 1 << 16, 1024, 1 << 19


class Moments(NamedTuple):
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # of the distances from the mean
    least: np.ndarray
    most: np.ndarray

    def joined(self, other: "Moments") -> "Moments":
        """By Chan, Golub and LeVeque's update, which a large offset does not disturb."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = _ratio(other.weight, weight)
        return Moments(
            weight,
            self.mean + gap * share,
            self.squares + other.squares + gap**2 * (self.weight * share),
            np.minimum(self.least, other.least),
            np.maximum(self.most, other.most),
        )

    @property
    def variance(self) -> np.ndarray:
        return np.where(self.most > self.least, _ratio(self.squares, self.weight), 0)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, 1)


def canonical(rows: Any) -> Any:
    """Sparse rows that hold no column twice."""
    rows = as_csr(rows)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def dense_moments(values: np.ndarray, weights: np.ndarray | None, allows_missing: bool) -> Moments:
    step = max(_TILE // len(values), 1)
    found = []
    for first in range(0, values.shape[1], step):
        tile = values[:, first : first + step].T.astype(np.float64, order="C")
        least, most, counts = tile.min(axis=1), tile.max(axis=1), weights
        if not (least.min() >= -LARGEST_VALUE and most.max() <= LARGEST_VALUE):
            if not allows_missing or (np.abs(tile) > LARGEST_VALUE).any():
                check_present(values, allows_missing)
            counts = ~np.isnan(tile) * (1.0 if weights is None else weights)
        if counts is None:
            weight, mean = np.full(len(tile), float(len(values))), tile.mean(axis=1)
            tile -= mean[:, None]
            squares = np.einsum("ij,ij->i", tile, tile)
        else:
            counts = np.broadcast_to(counts, tile.shape)
            if not (counted := counts > 0).all():
                least = np.where(counted, tile, np.inf).min(axis=1)
                most = np.where(counted, tile, -np.inf).max(axis=1)
                tile[~counted] = 0
            weight = counts.sum(axis=1)
            mean = _ratio(np.einsum("ij,ij->i", tile, counts), weight)
            tile -= mean[:, None]
            squares = np.einsum("ij,ij,ij->i", tile, tile, counts)
        found.append((weight, mean, squares, least, most))
    return Moments(*map(np.concatenate, zip(*found, strict=True)))


def _sparse_moments(rows: Any, weights: np.ndarray | None, columns: np.ndarray) -> Moments:
    weights, width = np.ones(rows.shape[0]) if weights is None else weights, len(columns)
    rows = canonical(rows)
    counts = np.repeat(weights, np.diff(rows.indptr))
    counted = counts > 0
    places, counts = columns.searchsorted(rows.indices[counted]), counts[counted]
    values = rows.data[counted].astype(np.float64)
    has_zeros = np.bincount(places, minlength=width) < np.count_nonzero(weights)
    zeros = np.maximum(weights.sum() - np.bincount(places, counts, width), 0) * has_zeros
    present = ~np.isnan(values)
    places, counts, values = places[present], counts[present], values[present]
    weight = np.bincount(places, counts, width) + zeros
    mean = _ratio(np.bincount(places, counts * values, width), weight)
    squares = np.bincount(places, counts * (values - mean[places]) ** 2, width) + zeros * mean**2
    least, most = np.where(has_zeros, 0, np.inf), np.where(has_zeros, 0, -np.inf)
    np.minimum.at(least, places, values)
    np.maximum.at(most, places, values)
    return Moments(weight, mean, squares, least, most)


def _of_part(columns: np.ndarray, allows_missing: bool, part: Part) -> Moments:
    values, weights = part.values, part.weights

    def of_rows(start: int) -> Moments:
        rows, own = values[start : start + step], weights
        own = None if own is None else own[start : start + step]
        with naming_rows(None, start):
            if not is_sparse(rows):
                return dense_moments(rows, own, allows_missing)
            check_present(rows, allows_missing)
        return _sparse_moments(rows, own, columns)

    if is_sparse(values):
        step = max(_STORED_AT_ONCE, len(columns)) * part.n_rows // max(values.nnz, 1) + 1
        return functools.reduce(Moments.joined, map(of_rows, range(0, part.n_rows, step)))
    step = max(_TILE // part.width, _LEAST_ROWS)
    found = part.workers.run(
        lambda _, start, stop: list(map(of_rows, range(start, stop, step))),
        part.n_rows,
        3.0 * part.width,
        step,
    )
    return functools.reduce(Moments.joined, (each for some in found for each in some))


def _used_columns(part: Part) -> np.ndarray:
    rows, used = part.values, np.zeros(part.width, bool)
    # A column that is out of range is reported, with its row, when the values are read.
    np.put(used, rows.indices[: rows.indptr[-1]], True, "clip")
    return np.flatnonzero(used)


def moments_of(parts: Parts, allows_missing: bool = False) -> tuple[np.ndarray, Moments]:
    """The columns that are described, which for sparse rows are those in use, and their moments."""
    if parts.is_sparse:
        columns = parts.fold(_used_columns, np.union1d, Needs())
    else:
        columns = np.arange(parts.shape[1])
    return columns, parts.fold(partial(_of_part, columns, allows_missing), Moments.joined, Needs())
