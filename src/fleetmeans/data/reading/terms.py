"""Text as numbers: the distinct terms of a run of cells, and how often each cell holds them."""

import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...kernels.terms.documents import PADDING, Counted, Run, count_terms
from ...kernels.terms.table import TermTable, number_terms, scatter_terms
from .characters import ENTRIES, irregular_documents

_BYTES_A_TERM = 16


class Strings(NamedTuple):
    """String `i` is the UTF-8 in `text[edges[i] : edges[i + 1]]`."""

    text: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, strings: list[str]) -> "Strings":
        return cls._joined([string.encode() for string in strings])

    @classmethod
    def _joined(cls, pieces: list[bytes]) -> "Strings":
        edges = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
        return cls(np.frombuffer(bytearray(b"".join(pieces) + bytes(PADDING)), np.uint8), edges)

    @classmethod
    def of_arrow(cls, array: Any) -> "Strings":
        """From a `string` or `large_string` array with no nulls."""
        _, offsets, data = array.buffers()
        dtype = np.int64 if str(array.type) == "large_string" else np.int32
        edges = np.frombuffer(offsets, dtype)[array.offset :][: len(array) + 1].astype(np.int64)
        text = np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]
        return cls(np.concatenate([text, np.zeros(PADDING, np.uint8)]), edges - edges[0])

    @property
    def size(self) -> int:
        return len(self.edges) - 1

    @property
    def nbytes(self) -> int:
        return self.text.nbytes + self.edges.nbytes

    def arrow(self) -> Any:
        import pyarrow as pa

        buffers = [None, pa.py_buffer(self.edges), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.large_string(), self.size, buffers)

    def tolist(self) -> list[str]:
        return [piece.decode(errors="replace") for piece in self._pieces()]

    def _pieces(self) -> list[bytes]:
        text, edges = self.text.tobytes(), self.edges.tolist()
        return [text[start:stop] for start, stop in zip(edges, edges[1:], strict=False)]

    def take(self, numbers: np.ndarray) -> "Strings":
        from ...io.tables.converting import from_numpy

        if len(numbers) == 0:
            return Strings.of([])
        return Strings.of_arrow(self.arrow().take(from_numpy(numbers)))

    def order(self) -> np.ndarray:
        """By code points. Most terms differ in their first 8 bytes, which sort as one number."""
        text = np.concatenate([self.text, np.zeros(8, np.uint8)])
        heads = np.ndarray(len(text) - 7, ">u8", text.data, strides=(1,))[self.edges[:-1]]
        unused = (64 - 8 * np.minimum(np.diff(self.edges), 8)).astype(np.uint64)
        order = (heads := heads >> unused << unused).argsort()
        is_tied = np.diff(heads[order]) == 0
        tied = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
        if len(tied):
            from pyarrow import compute

            others = compute.array_sort_indices(self.take(order[tied]).arrow())
            order[tied] = order[tied][np.from_dlpack(others)]
        return order

    def lots(self) -> np.ndarray:
        scatter_terms(self.text, self.edges, lots := np.empty(self.size, np.int64))
        return lots

    def normalised(self, numbers: np.ndarray) -> "Strings":
        pieces = self._pieces()
        for number in numbers.tolist():
            text = pieces[number].decode(errors="replace")
            pieces[number] = unicodedata.normalize("NFKC", text).encode()
        return Strings._joined(pieces)


class Terms:
    """Distinct strings, numbered in the order in which they were added."""

    def __init__(self, strings: Strings | None = None, room: int = 0) -> None:
        self._rebuild(strings or Strings.of([]), room, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Terms, (self.strings(),)

    def __len__(self) -> int:
        return int(self.table.size[0])

    def _rebuild(self, strings: Strings, room: int, n_bytes: int) -> None:
        room = 1 << max(room - 1, strings.size, 63).bit_length()
        spelling = np.empty(max(n_bytes, len(strings.text), room * _BYTES_A_TERM), np.uint8)
        edges, size = np.zeros(room + 1, np.int64), np.zeros(1, np.int64)
        self.table = TermTable(np.zeros(2 * room, np.int32), edges, spelling, size)
        if strings.size:
            self.add(Strings(*(np.require(part, requirements="W") for part in strings)))

    def until_done(self, work: Callable[[int], int], count: int) -> None:
        """Call `work(first)`, which returns where the table ran full, with ever more room."""
        first = 0
        while (first := work(first)) < count:
            room = len(self.table.edges) - 1
            if len(self) == room:
                self._rebuild(self.strings(), 2 * room, len(self.table.spelling))
            else:
                self._rebuild(self.strings(), room, 2 * len(self.table.spelling))

    def add(self, strings: Strings) -> np.ndarray:
        """Their numbers."""
        numbers = np.empty(strings.size, np.int32)
        self.until_done(
            lambda first: number_terms(self.table, *strings, numbers, True, first), strings.size
        )
        return numbers

    def find(self, strings: Strings) -> np.ndarray:
        """Their numbers, with -1 for those that are absent."""
        number_terms(self.table, *strings, numbers := np.empty(strings.size, np.int32), False, 0)
        return numbers

    def strings(self) -> Strings:
        edges = self.table.edges[: len(self) + 1]
        return Strings(self.table.spelling[: edges[-1]].copy(), edges.copy())


class Counts(NamedTuple):
    """A row for each cell, with a column for each of `terms`."""

    terms: Strings
    counted: Counted

    @property
    def nbytes(self) -> int:
        return self.terms.nbytes + sum(part.nbytes for part in self.counted)


def count_categories(cells: Strings) -> Counts:
    """Each cell is one term."""
    terms = Terms()
    numbers = terms.add(cells)
    counted = Counted(np.arange(cells.size + 1), numbers, np.ones(cells.size, np.int32))
    return Counts(terms.strings(), counted)


def count_documents(documents: Strings, gram_size: int | None) -> Counts:
    if len(irregular := irregular_documents(*documents)):
        documents = documents.normalised(irregular)
        irregular_documents(*documents)
    # No document has more terms than bytes, and only the pages that are written take memory.
    most, longest = len(documents.text), int(np.diff(documents.edges).max()) + PADDING
    out = Counted(np.zeros_like(documents.edges), *np.empty((2, most), np.int32))
    letters, cuts = np.empty(2 * longest, np.uint8), np.empty(longest, np.int64)
    terms = Terms(room=int(16 * most**0.5))  # by Heaps' law

    def work(first: int) -> int:
        run = Run(letters, cuts, np.full(len(terms.table.edges), -1))
        return count_terms(terms.table, *documents, ENTRIES, gram_size or 0, run, out, first)

    terms.until_done(work, documents.size)
    used = slice(out.starts[-1])
    counted = Counted(out.starts, out.terms[used].copy(), out.counts[used].copy())
    return Counts(terms.strings(), counted)
