"""Lines of SVM-light text. A line that is malformed or unusual is left to the caller."""

from typing import NamedTuple

import numpy as np

from ..arrays import F64_1D, I32_1D, I64_1D, U8_1D
from ..jit import inlined, kernel
from .characters import PADDING, byte_at, count_byte, leading_digits
from .decimals import read_decimal

_ID_LIMIT = 2**31

_SPACE, _TAB, _LINE_FEED, _RETURN, _HASH, _COLON, _Q, _I, _D = b" \t\n\r#:qid"


class Parsed(NamedTuple):
    """Room for rows: a label and a length for each, and an id and a value for each pair."""

    labels: F64_1D
    lengths: I64_1D
    ids: I32_1D
    values: F64_1D


@kernel
def count_room(text: U8_1D, stop: int) -> tuple[int, int]:
    """Line ends and colons before `stop`: there are no more rows and pairs than those."""
    n_line_ends = n_colons = at = 0
    while at + PADDING <= stop:
        n_line_ends += count_byte(text, at, _LINE_FEED) + count_byte(text, at, _RETURN)
        n_colons += count_byte(text, at, _COLON)
        at += PADDING
    while at < stop:
        n_line_ends += _ends_line(byte_at(text, at))
        n_colons += byte_at(text, at) == _COLON
        at += 1
    return n_line_ends, n_colons


@inlined
def _ends_line(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


@inlined
def _ends_row(byte: int) -> bool:
    return _ends_line(byte) | (byte == _HASH)


@inlined
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


@inlined
def _is_in_name(byte: int) -> bool:
    return (byte > _SPACE) & (byte != _HASH) & (byte != _COLON)


@inlined
def _skip_blanks(text: U8_1D, at: int) -> int:
    while _is_blank(byte_at(text, at)):
        at += 1
    return at


@inlined
def _skip_query(text: U8_1D, at: int) -> int:
    """Pass `qid:NAME` and the blanks after it, if it is there."""
    if not (
        byte_at(text, at) == _Q
        and byte_at(text, at + 1) == _I
        and byte_at(text, at + 2) == _D
        and byte_at(text, at + 3) == _COLON
    ):
        return at
    end = at + 4
    while _is_in_name(byte_at(text, end)):
        end += 1
    return _skip_blanks(text, end) if end > at + 4 else at


@inlined
def _read_id(text: U8_1D, at: int) -> tuple[int, int]:
    """Return where the value starts, and the id, which is -1 if there is no valid one."""
    count, number = leading_digits(text, at)
    if count == 8:
        more, rest = leading_digits(text, at + 8)
        count += more
        number = number * 10**more + rest
    if count == 0 or number >= _ID_LIMIT or byte_at(text, at + count) != _COLON:
        return at, -1
    return at + count + 1, number


@kernel
def parse_lines(
    text: U8_1D, at: int, stop: int, parsed: Parsed, n_rows: int, n_pairs: int
) -> tuple[int, int, int, int, bool]:
    """Append the lines from `at` to `parsed`, which holds `n_rows` and `n_pairs` so far.

    A line ends just before `stop`. Returns the start of the first line that was left, the new
    counts, the largest id met, and whether the ids of every row rose.
    """
    largest, rising = 0, True
    while at < stop:
        line_start, pair = at, n_pairs
        at = _skip_blanks(text, at)
        if not _ends_row(byte_at(text, at)):
            end, label = read_decimal(text, at)
            at = _skip_blanks(text, end)
            if label != label or (at == end and not _ends_row(byte_at(text, at))):
                return line_start, n_rows, n_pairs, largest, rising
            at, previous = _skip_query(text, at), -1
            while not _ends_row(byte_at(text, at)):
                at, feature = _read_id(text, at)
                at, value = read_decimal(text, at)
                # A number takes every digit, so no id can follow it without a blank between.
                if feature < 0 or value != value or pair == len(parsed.ids):
                    return line_start, n_rows, n_pairs, largest, rising
                parsed.ids[np.uint64(pair)], parsed.values[np.uint64(pair)] = feature, value
                rising &= feature > previous
                largest, previous, pair = max(largest, feature), feature, pair + 1
                at = _skip_blanks(text, at)
            if n_rows == len(parsed.labels):
                return line_start, n_rows, n_pairs, largest, rising
            parsed.labels[np.uint64(n_rows)] = label
            parsed.lengths[np.uint64(n_rows)] = pair - n_pairs
            n_rows, n_pairs = n_rows + 1, pair
        while not _ends_line(byte_at(text, at)):
            at += 1
        at += 1
    return at, n_rows, n_pairs, largest, rising
