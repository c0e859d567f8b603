"""Reading an SVM-light file on all cores.

The text is cut into pieces at line ends. One pass counts the room that each piece needs, and a
second parses each into its own part of the result, so that the rows are held only once.
"""

import codecs
import itertools
import mmap
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...io.errors import FileError
from ...io.places import Place
from ...io.spans import Span, has_middle
from ...io.svmlight import TokenError, parse_line, row_comments
from ...io.text import LONGEST_RECORD, count_lines, naming_damage
from ...kernels.text.characters import PADDING
from ...kernels.text.svmlight import Parsed, count_room, parse_lines
from ..checks import LARGEST_VALUE, as_matrix
from ..memory import Budget
from ..parts.blocks import Batch
from ..workers import Workers
from .shard import Job, Shard, checked

_PIECE_BYTES = 1 << 21
_LINE_END = re.compile(rb"\r\n?|\n")


class LabelledRows(NamedTuple):
    rows: Any  # a csr_array whose column j is feature id j
    labels: np.ndarray
    comments: list[bytes] | None


class _Piece(NamedTuple):
    """Whole lines, and after `size` the padding that kernels may read."""

    text: np.ndarray
    size: int

    def lines(self) -> bytes:
        return self.text[: self.size].tobytes()


class _Filled(NamedTuple):
    parsed: Parsed
    largest_id: int


class SvmLightShard(Shard):
    is_sparse, states_width = True, False

    def __init__(self, place: Place, n_threads: int | None, budget: Budget) -> None:
        self.name, self._place, self._n_threads = place.name, place, n_threads
        self._fits = place.path is not None and budget.allows(6 * place.size)

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        if not has_middle(span):
            return
        if self._fits and self._place.path:  # Parsed as one, its rows need not be joined.
            yield partial(self._batch, _contents(Path(self._place.path)), 1, self._n_threads)
            return
        with naming_damage(self._place), self._place.open() as file:
            line, text = 1, bytearray()
            while more := file.read(size):
                text += more
                end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
                if len(text) - end > LONGEST_RECORD:
                    raise FileError(
                        f"{self.name} has a line of more than {LONGEST_RECORD:,} bytes."
                    )
                if end:
                    yield partial(self._batch, lines := text[:end], line, 1)
                    line, text = line + count_lines(lines), text[end:]
            yield partial(self._batch, text, line, 1)

    def _batch(self, text: mmap.mmap | bytearray, line: int, n_threads: int | None) -> Batch:
        rows = _parse(text, self.name, line, n_threads, False).rows
        if rows.shape[0] == 0:
            return Batch(rows)
        if max(rows.data.max(initial=0), -rows.data.min(initial=0)) > LARGEST_VALUE:
            checked(rows, f"{self.name}, from line {line}", 0)
        return Batch(as_matrix(rows, self.name))


def read_svmlight(
    path: Path, n_threads: int | None = None, with_comments: bool = False
) -> LabelledRows:
    found = _parse(_contents(path), str(path), 1, n_threads, with_comments)
    if len(found.labels) == 0:
        raise FileError(f"{path} has no rows.")
    return found


def _parse(
    contents: mmap.mmap | bytearray,
    name: str,
    line: int,
    n_threads: int | None,
    with_comments: bool,
) -> LabelledRows:
    pieces, workers = _cut(contents), Workers(n_threads)

    def for_each_piece(task: Any, nanoseconds_a_byte: float) -> list[Any]:
        def run(_: int, start: int, stop: int) -> list[Any]:
            return [task(number) for number in range(start, stop)]

        cost = nanoseconds_a_byte * max(piece.size for piece in pieces)
        return list(itertools.chain(*workers.run(run, len(pieces), cost)))

    room = for_each_piece(lambda number: count_room(*pieces[number]), 0.1)
    rows_at, pairs_at = np.cumsum([(0, 0), *room], axis=0).T.tolist()
    whole = Parsed(
        np.empty(rows_at[-1]),
        np.empty(rows_at[-1], np.int64),
        np.empty(pairs_at[-1], np.int32),
        np.empty(pairs_at[-1]),
    )

    def fill(number: int) -> _Filled | None:
        rows, pairs = slice(*rows_at[number : number + 2]), slice(*pairs_at[number : number + 2])
        return _fill(pieces[number], _part(whole, rows, pairs))

    filled = for_each_piece(fill, 1)
    for number, result in enumerate(filled):
        if result is None:
            raise _first_fault(name, line, pieces[:number], pieces[number])
    parts = zip(*(result.parsed for result in filled), strict=True)
    parsed = Parsed(*map(_close_gaps, whole, parts))
    rows = _as_csr(parsed, max(result.largest_id for result in filled) + 1)
    rows.has_canonical_format = True
    comments = None
    if with_comments:
        comments = [comment for piece in pieces for comment in row_comments(piece.lines())]
    return LabelledRows(rows, parsed.labels, comments)


def _contents(path: Path) -> mmap.mmap | bytearray:
    """Writable only because kernels are compiled for such arrays."""
    with path.open("rb") as file:
        if path.is_file() and path.stat().st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return bytearray(file.read())  # A pipe or an empty file cannot be mapped.


def _cut(contents: mmap.mmap | bytearray) -> list[_Piece]:
    text, pieces = np.frombuffer(contents, np.uint8), []
    start = len(codecs.BOM_UTF8) if contents[:3] == codecs.BOM_UTF8 else 0
    while end := _LINE_END.search(contents, start + _PIECE_BYTES):
        if end.end() + PADDING > len(text):
            break
        pieces.append(_Piece(text[start : end.end() + PADDING], end.end() - start))
        start = end.end()
    last = np.concatenate([text[start:], np.full(1 + PADDING, ord("\n"), np.uint8)])
    return [*pieces, _Piece(last, len(last) - PADDING)]


def _part(parsed: Parsed, rows: slice, pairs: slice) -> Parsed:
    labels, lengths, ids, values = parsed
    return Parsed(labels[rows], lengths[rows], ids[pairs], values[pairs])


def _fill(piece: _Piece, room: Parsed) -> _Filled | None:
    """Parse a piece into the start of `room`, with each row's ids sorted. None for a fault."""
    at = n_rows = n_pairs = largest_id = 0
    all_rising = True
    while True:
        at, n_rows, n_pairs, largest, rising = parse_lines(
            piece.text, at, piece.size, room, n_rows, n_pairs
        )
        largest_id, all_rising = max(largest_id, largest), all_rising and rising
        end = _LINE_END.search(piece.text.data, at, piece.size)
        if end is None:
            break
        try:
            row = parse_line(piece.text[at : end.start()].tobytes())
        except TokenError:
            return None
        assert row is not None, "the kernel passes blank lines"
        ids = sorted(row.pairs)
        room.labels[n_rows], room.lengths[n_rows] = row.label, len(ids)
        room.ids[n_pairs : n_pairs + len(ids)] = ids
        room.values[n_pairs : n_pairs + len(ids)] = [row.pairs[feature] for feature in ids]
        at, n_rows, n_pairs = end.end(), n_rows + 1, n_pairs + len(ids)
        largest_id = max([largest_id, *ids[-1:]])
    parsed = _part(room, slice(n_rows), slice(n_pairs))
    if not all_rising:
        rows = _as_csr(parsed, largest_id + 1)
        rows.sort_indices()
        if not rows.has_canonical_format:  # An id is repeated.
            return None
        parsed.ids[:], parsed.values[:] = rows.indices, rows.data
    return _Filled(parsed, largest_id)


def _first_fault(name: str, first_line: int, earlier: list[_Piece], piece: _Piece) -> ValueError:
    n_earlier = sum(len(each.lines().splitlines()) for each in earlier)
    for number, line in enumerate(piece.lines().splitlines(), n_earlier + first_line):
        try:
            parse_line(line)
        except TokenError as error:
            is_table = number == 1 and b":" not in line
            return FileError(
                f"{name}, line {number}: {error}" + " For a table, add --format csv." * is_table
            )
    return FileError(f"{name} changed while it was read.")


def _close_gaps(whole: np.ndarray, parts: tuple[np.ndarray, ...]) -> np.ndarray:
    """Move the parts of `whole` together. Comments, `qid` and blank lines leave room unused."""
    size = 0
    for part in parts:
        whole[size : size + len(part)] = part  # NumPy skips a part that is in place.
        size += len(part)
    return whole[:size]


def _as_csr(parsed: Parsed, width: int) -> Any:
    # With wider offsets than they need, SciPy would widen a copy of the ids to match.
    starts = np.zeros(len(parsed.lengths) + 1, np.int32 if len(parsed.ids) < 2**31 else np.int64)
    np.cumsum(parsed.lengths, out=starts[1:])
    return sparse.csr_array((parsed.values, parsed.ids, starts), (len(parsed.lengths), width))
