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
from ..store import UNKEPT, Store
from ..weights import zero_rows_of
from ..workers import PerWorker, Workers
from .frame import NARROW

NO_WEIGHTS, _NO_ROWS = np.empty(0), np.empty(0, np.int64)


class Survey(NamedTuple):
    """Sums over the rows of their offsets from the origin, in the user's units."""

    offsets: np.ndarray
    squares: float
    weighted_squares: float


def take(source: Source, rows: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), source.width))
    take_rows(source, np.array(rows, np.int64), taken)
    return taken


def words_in_row(frame: Frame) -> int:
    return len(frame.origin) if frame.form == FLOATS else ceil_div(len(frame.origin), 4)


def new_sketch(frame: Frame, n_rows: int, stored: bool, store: Store = UNKEPT) -> Sketch:
    padded = n_rows + TILE_ROWS  # A tile may read, and then ignore, rows past the last.
    is_new, name = f"words {frame.form}" not in store, frame.form
    words = store.array(f"words {name}", (padded, words_in_row(frame)), np.uint32)
    n_terms = 0 if frame.form == FLOATS else padded
    terms = store.array(f"terms {name}", (n_terms, N_ROW_TERMS), np.float32)
    if is_new:
        words[n_rows:] = terms[n_rows:] = 0
    return Sketch(stored, words, terms)


class Encoding:
    """A frame and rows in its form: stored ones, or else a block of scratch for each worker."""

    def __init__(self, frame: Frame, n_rows: int, stored: bool, store: Store = UNKEPT) -> None:
        self.frame = frame
        self.stored = new_sketch(frame, n_rows, True, store) if stored else None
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
        store: Store = UNKEPT,
    ) -> None:
        self.workers, self._spherical, self._store = workers, spherical, store
        if "wasteful" in store:
            frame = frame._replace(form=FLOATS)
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
        self.zero_rows = _NO_ROWS
        if self._spherical:
            self.zero_rows = self._store.recall("zero rows", lambda: zero_rows_of(values, order))

    @property
    def reads_codes(self) -> bool:
        return self._bytes is not None

    def review(self, counts: np.ndarray) -> None:
        """Give up on 8-bit codes if they let too many centres through. Bounds stay valid."""
        frame = self.encoding.frame
        if self.may_switch and frame.form != FLOATS and is_wasteful.py_func(counts.tolist()):  # type: ignore[attr-defined]
            self.encoding = Encoding(frame._replace(form=FLOATS), self.n_rows, stored=False)
            self._store.recall("wasteful", bool)

    def store_encoded(self, widest: int = NARROW) -> None:
        """Keep checked rows for tiles that will read them often: as codes, or as narrow floats."""
        is_small = self.encoding.frame.form != FLOATS or self.width <= widest
        if self.checked and is_small and self.encoding.stored is None:
            self._survey_once(NO_WEIGHTS, stored=True)

    def survey(self, weights: np.ndarray, wants_codes: bool) -> Survey:
        """Check all rows in one pass, and store their 8-bit codes if that is their form."""
        form = self.encoding.frame.form
        return self._survey_once(weights, form == BYTES or (wants_codes and form != FLOATS))

    def _survey_once(self, weights: np.ndarray, stored: bool) -> Survey:
        encoding = Encoding(frame := self.encoding.frame, self.n_rows, stored, self._store)
        name = f"survey {frame.form} {stored}"
        survey, are_bytes = self._store.recall(name, lambda: self._survey(encoding, weights))
        self.encoding, self.checked = encoding, True
        if are_bytes:  # Reading them from the codes is a quarter of the traffic.
            self._bytes = encoding.sketch(0).words.view(np.uint8)[: self.n_rows, : self.width]
            self.source = source_of(self._bytes)
        return survey

    def _survey(self, encoding: Encoding, weights: np.ndarray) -> tuple[Survey, bool]:
        """Also returns whether the codes are the values themselves."""
        frame = encoding.frame
        n_blocks = ceil_div(self.n_rows, BLOCK)
        offsets, squares = np.zeros((n_blocks, self.width)), np.empty((n_blocks, 2))

        def task(worker: int, start: int, stop: int) -> None:
            sketch, values = encoding.sketch(worker), self.vectors[worker]
            survey_rows(self.source, frame, sketch, weights, offsets, squares, values, start, stop)

        self.workers.run(task, self.n_rows, 3 * self.row_cost, BLOCK)
        plain, weighted = squares.sum(axis=0) / self.unit / self.unit
        if not plain < LARGEST_VALUE**2 / 4:
            check_values(self.values)
        are_bytes = (
            frame.form == BYTES
            and np.array_equal(frame.origin, frame.zero_points)
            and not self.source.unit_length
            and not encoding.sketch(0).terms[:, ERROR].any()
        )
        return Survey(offsets.sum(axis=0) / self.unit, float(plain), float(weighted)), are_bytes
