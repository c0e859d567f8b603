"""Matching sparse rows of length 1, whose terms are numbered and sorted from the rarest.

A value's tail is the length of the row from that value on. If t is the first term that x and y
share, x.y <= tail_x(t) tail_y(t). So rows that match share a term at which both tails reach the
threshold, and only those few rare terms are indexed. This is prefix filtering with an L2 bound.
"""

from typing import NamedTuple

import numpy as np

from ..arithmetic import normalise
from ..arrays import F32_1D, F64_1D, I32_1D, I64_1D
from ..jit import inlined, kernel
from .lists import Lists, insert, place_for, similarity_at

# Covers the rounding of two float32 tails and their product.
TAIL_SLACK = 1e-6


class UnitRows(NamedTuple):
    starts: I64_1D
    terms: I32_1D
    values: F64_1D
    tails: F32_1D  # one for each value


class Postings(NamedTuple):
    """For each term, the targets that have it in their prefix, by ascending rank."""

    starts: I64_1D  # (terms + 1,)
    targets: I32_1D
    ranks: I32_1D
    tails: F32_1D


@kernel
def normalise_rows(starts: I64_1D, values: F64_1D) -> None:
    for row in range(len(starts) - 1):
        normalise(values[starts[row] :], starts[row + 1] - starts[row])


@kernel
def write_tails(rows: UnitRows) -> None:
    for row in range(len(rows.starts) - 1):
        square = 0.0
        for at in range(rows.starts[row + 1] - 1, rows.starts[row] - 1, -1):
            square += rows.values[at] ** 2
            rows.tails[at] = np.sqrt(square)


@inlined
def _square_up_to(left: UnitRows, row: int, right: UnitRows, other: int, limit: float) -> float:
    """The squared distance, or any part of it that is above `limit`."""
    at, stop = left.starts[row], left.starts[row + 1]
    other_at, other_stop = right.starts[other], right.starts[other + 1]
    square = 0.0
    while square <= limit and (at < stop or other_at < other_stop):
        term = left.terms[at] if at < stop else 1 << 31
        other_term = right.terms[other_at] if other_at < other_stop else 1 << 31
        difference = 0.0
        if term <= other_term:
            difference += left.values[at]
            at += 1
        if other_term <= term:
            difference -= right.values[other_at]
            other_at += 1
        square += difference * difference
    return square


@kernel
def match_sparse_rows(
    rows: UnitRows,
    slots: I32_1D,
    targets: UnitRows,
    postings: Postings,
    threshold: float,
    lists: Lists,
    start: int,
    stop: int,
) -> None:
    """Add the earlier targets that each row matches to the list in its slot."""
    least, limit = threshold - TAIL_SLACK, 2 - 2 * threshold + 1e-15
    for row in range(start, stop):
        slot = slots[row]
        own_rank, matches = lists.ranks[slot], lists.matches[slot]
        for at in range(rows.starts[row], rows.starts[row + 1]):
            term, tail = rows.terms[at], rows.tails[at]
            if tail < least:
                break
            for entry in range(postings.starts[term], postings.starts[term + 1]):
                rank = postings.ranks[entry]
                if rank >= min(own_rank, matches[-1]):
                    break
                if tail * postings.tails[entry] < least:
                    continue
                place = place_for(matches, rank)
                if place >= 0:
                    square = _square_up_to(rows, row, targets, postings.targets[entry], limit)
                    if similarity_at(square) >= threshold:
                        insert(lists, slot, place, rank, similarity_at(square))
