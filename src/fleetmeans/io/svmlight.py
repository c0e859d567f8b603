"""One line of SVM-light text, read slowly and in full. This defines the format and its errors."""

import math
import re
from typing import NamedTuple

_NUMBER = re.compile(rb"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_QUERY = re.compile(rb"qid:[^\0- :]+")
_TOKEN = re.compile(rb"[^ \t]+")
_ID_LIMIT = 2**31
_LONGEST_SHOWN = 40


class Row(NamedTuple):
    label: float
    pairs: dict[int, float]


class TokenError(ValueError):
    def __init__(self, token: bytes, fault: str) -> None:
        shown = token[:_LONGEST_SHOWN].decode(errors="replace")
        super().__init__(f"{shown + '...' * (len(token) > _LONGEST_SHOWN)!r} {fault}.")


def finite_number(text: bytes) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


def parse_line(line: bytes) -> Row | None:
    """None for a line that is blank or only a comment."""
    tokens = _TOKEN.findall(line.partition(b"#")[0])
    if not tokens:
        return None
    label = finite_number(tokens[0])
    if label is None:
        raise TokenError(tokens[0], "is not a label: an SVM-light line starts with a finite number")
    has_query = len(tokens) > 1 and _QUERY.fullmatch(tokens[1])
    pairs: dict[int, float] = {}
    for token in tokens[2 if has_query else 1 :]:
        feature, value = _parse_pair(token)
        if feature in pairs:
            raise TokenError(token, f"repeats the id {feature}")
        pairs[feature] = value
    return Row(label, pairs)


def _parse_pair(token: bytes) -> tuple[int, float]:
    feature, colon, number = token.partition(b":")
    if not colon:
        raise TokenError(token, "is not of the form id:value")
    if feature == b"qid":
        raise TokenError(token, "is not one qid:name directly after the label")
    if not feature.isdigit() or float(feature) >= _ID_LIMIT:
        raise TokenError(token, f"has an id that is not a whole number from 0 to {_ID_LIMIT - 1}")
    value = finite_number(number)
    if value is None:
        raise TokenError(token, "has a value that is not a finite number")
    return int(float(feature)), value


def row_comments(lines: bytes) -> list[bytes]:
    """The comment of each row with its `#`, or nothing where a row has none."""
    parts = (line.partition(b"#") for line in lines.splitlines())
    return [mark + comment for row, mark, comment in parts if row.strip()]
