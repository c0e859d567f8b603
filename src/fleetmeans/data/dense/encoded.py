"""A matrix as the kernels see it: where it lies, its frame, and its encoded rows."""

from typing import NamedTuple

import numpy as np

from ...kernels.arrays import BLOCK, aligned, ceil_div
from ...kernels.dense.counts import (
    is_wasteful,
)
from ...kernels.dense.encoding import BYTES, ERROR, FLOATS, N_ROW_TERMS, Frame, Sketch, survey_rows
from ...kernels.dense.source import Source, source_of, take_rows
from ...kernels.dense.tile import TILE_ROWS
from ..checks import LARGEST_VALUE, check_values
from ..workers import PerWorker, Workers
from .frame import NARROW

NO_WEIGHTS = np.empty(0)


class Survey(NamedTuple):
    """Sums over the rows of their offsets from the origin, in the user's units."""

    offsets: np.ndarray
    squares: float
    weighted_squares: float


def take(source: Source, rows: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), source.width))
    take_rows(source, np.array(rows, np.int64), taken)
    return taken


def zero_rows_of(values: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """The rows that hold only zeros. Most rows show that they do not in their first columns."""
    rows = np.flatnonzero((values[:, 0] if order is None else values[order, 0]) == 0)
    column, step = 1, 1
    while column < values.shape[1] and len(rows):
        numbers = rows if order is None else order[rows]
        rows = rows[~values[numbers, column : column + step].any(axis=1)]
        column, step = column + step, max(min(2 * step, (1 << 22) // max(len(rows), 1)), 1)
    return rows


def words_in_row(frame: Frame) -> int:
    return len(frame.origin) if frame.form == FLOATS else ceil_div(len(frame.origin), 4)


def new_sketch(frame: Frame, n_rows: int, stored: bool) -> Sketch:
    padded = n_rows + TILE_ROWS  # A tile may read, and then ignore, rows past the last.
    words = aligned((padded, words_in_row(frame)), np.uint32)
    terms = aligned((0 if frame.form == FLOATS else padded, N_ROW_TERMS), np.float32)
    words[n_rows:] = terms[n_rows:] = 0
    return Sketch(stored, words, terms)


class Encoding:
    """A frame and rows in its form: stored ones, or else a block of scratch for each worker."""

    def __init__(self, frame: Frame, n_rows: int, stored: bool) -> None:
        self.frame = frame
        self.stored = new_sketch(frame, n_rows, True) if stored else None
        self._scratch = PerWorker(lambda: new_sketch(frame, min(n_rows, BLOCK), False))

    def sketch(self, worker: int) -> Sketch:
        return self._scratch[worker] if self.stored is None else self.stored


class Matrix:
    """The rows that searches read. `encoding` changes at most once, from codes to floats."""

    def __init__(
        self,
        values: np.ndarray,
        spherical: bool,
        frame: Frame,
        workers: Workers,
        order: np.ndarray | None = None,
    ) -> None:
        self.workers, self._spherical = workers, spherical
        self.select(values, order)
        self.n_rows, self.width = self.source.n_rows, self.source.width
        self.encoding = Encoding(frame, self.n_rows, stored=False)
        self.origin, self.unit = frame.origin, frame.unit
        self.row_cost = 3 + self.width / 8  # nanoseconds to read a row and do a little with it
        width = self.width
        self.vectors = PerWorker(lambda: aligned((width,), np.float64))
        self.checked, self.may_switch = False, True
        self._bytes: np.ndarray | None = None

    def select(self, values: np.ndarray, order: np.ndarray | None) -> None:
        """Read `values`, or those of its rows that `order` lists. Their number must not change."""
        self.values, self.order = values, order
        self.source = source_of(values, self._spherical, order)
        self.zero_rows = zero_rows_of(values, order) if self._spherical else np.empty(0, np.int64)

    def review(self, counts: np.ndarray) -> None:
        """Give up on 8-bit codes if they let too many centres through. Bounds stay valid."""
        frame = self.encoding.frame
        if self.may_switch and frame.form != FLOATS and is_wasteful.py_func(counts):  # type: ignore[attr-defined]
            self.encoding = Encoding(frame._replace(form=FLOATS), self.n_rows, stored=False)

    def store_if_narrow(self, widest: int = NARROW) -> None:
        """Keep float32 rows for tiles that will read them often, if the copy is small."""
        if self.checked and self.width <= widest and self.encoding.stored is None:
            self.survey(NO_WEIGHTS, store_floats=True)

    def survey(self, weights: np.ndarray, store_floats: bool = False) -> Survey:
        """Check all rows in one pass, and store their 8-bit codes if that is their form."""
        frame = self.encoding.frame
        encoding = Encoding(frame, self.n_rows, frame.form != FLOATS or store_floats)
        n_blocks = ceil_div(self.n_rows, BLOCK)
        offsets, squares = np.zeros((n_blocks, self.width)), np.empty((n_blocks, 2))

        def task(worker: int, start: int, stop: int) -> None:
            sketch, values = encoding.sketch(worker), self.vectors[worker]
            survey_rows(self.source, frame, sketch, weights, offsets, squares, values, start, stop)

        self.workers.run(task, self.n_rows, 3 * self.row_cost, BLOCK)
        plain, weighted = squares.sum(axis=0) / self.unit / self.unit
        if not plain < LARGEST_VALUE**2 / 4:
            check_values(self.values)
        self.encoding, self.checked = encoding, True
        if encoding.stored is not None and frame.form == BYTES:
            self._read_from_codes(frame, encoding.stored)
        return Survey(offsets.sum(axis=0) / self.unit, float(plain), float(weighted))

    def _read_from_codes(self, frame: Frame, sketch: Sketch) -> None:
        """Where the codes are the values themselves, reading them is a quarter of the traffic."""
        unsigned = np.array_equal(frame.origin, frame.zero_points)
        if unsigned and not self.source.unit_length and not sketch.terms[:, ERROR].any():
            self._bytes = sketch.words.view(np.uint8)[: self.n_rows, : self.width]
            self.source = source_of(self._bytes)
