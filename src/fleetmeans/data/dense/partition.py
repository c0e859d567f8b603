"""One run of Lloyd's algorithm on dense rows: its centres, labels and sums."""

import math
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from ...kernels.arrays import BLOCK
from ...kernels.dense.counts import (
    Moves,
)
from ...kernels.dense.sums import update_centers
from ..weights import farthest_of
from .measures import own_inertia
from .searches import NO_MOVES, Search
from .totals import Totals

if TYPE_CHECKING:
    from .rows import DenseRows

# Sums for inertia that cancel to less than this share of their terms are measured instead.
_LEAST_INERTIA = 1e-7


class DensePartition:
    def __init__(self, rows: "DenseRows", centers: np.ndarray, search: Search) -> None:
        self.algorithm, self.n_scored = search.algorithm, 0
        self._rows, self._matrix, self._centers, self._search = rows, rows.matrix, centers, search
        self._labels = search.labels
        self._totals = Totals(
            rows.matrix, rows.kernel_weights, rows.offsets, rows.typical_length, len(centers)
        )
        self._moves = Moves(np.empty(rows.n_rows, np.int64), np.empty(rows.n_rows, np.int32))
        self._shifts: np.ndarray | None = None

    def assign(self) -> int:
        if self._shifts is None:
            self._search_all(NO_MOVES)
            self._totals.add_all(self._labels)
            return self._matrix.n_rows
        listed = self._search_all(self._moves)
        rows, old_labels = (np.concatenate([part[s] for s in listed]) for part in self._moves)
        self._totals.move(self._labels, rows, old_labels)
        return len(rows)

    def _search_all(self, moves: Moves) -> list[slice]:
        if self._shifts is not None:
            self._search.follow(self._shifts)
        task, cost = partial(self._search.run, moves), self._search.row_cost
        reports = list(chain(*self._matrix.workers.run(task, self._matrix.n_rows, cost, BLOCK)))
        self.n_scored += sum(scored for scored, _ in reports)
        return [listed for _, listed in reports]

    def empty_clusters(self) -> np.ndarray:
        return (self._totals.counts == 0).nonzero()[0]

    def farthest_rows(self, count: int) -> np.ndarray:
        squares = np.empty(self._matrix.n_rows)
        self._inertia(squares)
        # A row is off its centre only if it is farther than a sum of that many rows can round.
        summed = self._centers - self._rows.offsets
        noise = np.square(2.0**-52 * (self._totals.counts + 16)) * np.einsum(
            "ij,ij->i", summed, summed
        )
        squares[squares <= noise[self._labels[: len(squares)]]] = 0
        return farthest_of(squares, self._rows.weights, count)

    def update(self, rows: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
        if len(rows) == 0:
            inertia = self._move_centers()
        else:
            inertia, homes = self._inertia(), self._labels[rows]
            self._relabel(rows, clusters)
            self._move_centers()
            self._relabel(rows, homes)  # Labels change only in a pass, so that bounds stay true.
        assert self._shifts is not None
        return inertia + self._rows.zero_weight, float(np.square(self._shifts).sum())

    def stay(self) -> float:
        self._shifts = np.zeros(len(self._centers))
        return self._inertia() + self._rows.zero_weight

    def _relabel(self, rows: np.ndarray, clusters: np.ndarray) -> None:
        old_labels = self._labels[rows]
        self._labels[rows] = clusters
        self._totals.move(self._labels, rows, old_labels)

    def _move_centers(self) -> float:
        """Return the inertia about the centres as they were."""
        matrix, n_clusters = self._matrix, len(self._centers)
        shifts, explained = np.empty((2, n_clusters))

        def task(worker: int, start: int, stop: int) -> None:
            update_centers(
                self._totals.table, self._rows.offsets, matrix.origin, self._rows.spherical,
                self._centers, shifts, explained, matrix.vectors[worker], start, stop,
            )  # fmt: skip

        matrix.workers.run(task, n_clusters, 3 * matrix.row_cost)
        self._shifts = shifts
        about_origin = self._rows.survey.weighted_squares
        inertia = about_origin - float(explained.sum())
        terms = about_origin + math.sqrt(about_origin) * self._rows.origin_moment
        if inertia > _LEAST_INERTIA * terms or self._rows.spherical:
            return max(inertia, 0.0)
        # About a mean, inertia is less than about any other point by weight times shift squared.
        return self._inertia() + float((self._totals.weights * np.square(shifts)).sum())

    def _inertia(self, squares: np.ndarray | None = None) -> float:
        weights = self._rows.kernel_weights
        return own_inertia(self._matrix, self._centers, self._labels, weights, squares)

    def finish(self) -> tuple[np.ndarray, np.ndarray, float]:
        rounded = self._centers.astype(self._rows.dtype)
        if self._rows.dtype != np.float64:
            lost = self._centers - rounded
            self._shifts = self._shifts + np.sqrt(np.einsum("ij,ij->i", lost, lost))
            self._centers[:] = rounded
        self._search_all(NO_MOVES)
        self._labels[self._matrix.zero_rows] = 0
        return (
            rounded,
            self._labels[: self._matrix.n_rows],
            self._inertia() + self._rows.zero_weight,
        )
