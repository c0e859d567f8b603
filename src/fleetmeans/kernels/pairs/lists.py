"""For each row, a short list of the earliest rows that it matches, and what follows from those.

Rows are known by their rank: the row of rank 0 is the first to be kept.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ..arrays import F64_1D, I32_1D, I32_2D
from ..jit import inlined, kernel

NOBODY = 2**31 - 1
UNDECIDED, KEPT, DROPPED = range(3)


class Lists(NamedTuple):
    ranks: I32_1D  # (rows,) ascending
    matches: I32_2D  # (rows, room) ascending ranks, and then NOBODY. A full list may lack some.
    similarities: F64_1D  # (rows,) to the first match


def empty_lists(ranks: np.ndarray, room: int) -> Lists:
    return Lists(ranks, np.full((len(ranks), room), NOBODY, np.int32), np.empty(len(ranks)))


@inlined
def similarity_at(square: float) -> float:
    """The cosine of unit rows this far apart. Unlike their product, it is exactly 1 for copies."""
    return 1 - square / 2


@inlined
def place_for(matches: np.ndarray, rank: int) -> int:
    """Where a match belongs in a list, or -1 if it is there already or too late for it."""
    low, high = 0, len(matches)
    while low < high:
        middle = (low + high) >> 1
        if matches[middle] < rank:
            low = middle + 1
        else:
            high = middle
    return low if low < len(matches) and matches[low] != rank else -1


@inlined
def insert(lists: Lists, row: int, place: int, rank: int, similarity: float) -> None:
    if place == 0:
        lists.similarities[row] = similarity
    while place < lists.matches.shape[1] and rank != NOBODY:
        displaced = lists.matches[row, place]
        lists.matches[row, place] = rank
        rank, place = displaced, place + 1


@kernel
def merge_lists(lists: Lists, slots: I32_1D, rows: I32_1D, found: Lists) -> None:
    """Add each list of `found` to the list in the slot of that one of `rows`."""
    for at in range(len(rows)):
        for rank in found.matches[at]:
            if rank == NOBODY:
                break
            place = place_for(lists.matches[slots[rows[at]]], rank)
            if place >= 0:
                insert(lists, slots[rows[at]], place, rank, found.similarities[at])


@kernel
def settle(lists: Lists, verdicts: Annotated[np.ndarray, "int8", 1]) -> None:
    """Drop each row that matches a kept one, and keep each whose matches are all dropped."""
    for row in range(len(lists.ranks)):
        verdict = KEPT if lists.matches[row, -1] == NOBODY else UNDECIDED
        for rank in lists.matches[row]:
            if rank == NOBODY:
                break
            if verdicts[rank] == KEPT:
                verdict = DROPPED
                break
            if verdicts[rank] == UNDECIDED:
                verdict = UNDECIDED
        verdicts[lists.ranks[row]] = verdict
