"""Keeping each row, in the order of rank, unless it matches a row that is already kept.

Listing every match would be quadratic in a group of copies. So a row lists only its earliest few,
which settles nearly all rows, and those that it leaves in doubt are searched again.
"""

import numpy as np

from ...kernels.pairs.lists import DROPPED, KEPT, NOBODY, UNDECIDED, Lists, settle
from .shelves import Search

_FIRST_ROOM, _LEAST_LISTED = 4, 1 << 21


def keepers_of(search: Search, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """By rank: the earliest kept row that each matches, or else itself; and their similarity."""
    ranks, verdicts = np.arange(n_rows, dtype=np.int32), np.full(n_rows, UNDECIDED, np.int8)
    lists = search(ranks, ranks, _FIRST_ROOM)
    settle(lists, verdicts)
    keepers, similarities = lists.matches[:, 0].copy(), lists.similarities
    del lists

    def drop(found: Lists) -> None:
        earlier = found.matches[:, 0] < keepers[found.ranks]
        rows = found.ranks[earlier]
        keepers[rows], similarities[rows] = found.matches[earlier, 0], found.similarities[earlier]
        verdicts[rows] = DROPPED

    doubtful = ranks[(verdicts != KEPT) & (verdicts.take(keepers, mode="clip") != KEPT)]
    keepers[doubtful] = NOBODY
    drop(search(doubtful, ranks[verdicts == KEPT], 1))
    waiting = undecided = doubtful[verdicts[doubtful] == UNDECIDED]
    room, most_listed = 8 * _FIRST_ROOM, max(_FIRST_ROOM * n_rows, _LEAST_LISTED)
    while len(waiting):
        window = waiting[: most_listed // room]
        settle(search(window, window, min(room, len(window))), verdicts)
        kept, n_waiting = window[verdicts[window] == KEPT], len(waiting)
        drop(search(waiting[verdicts[waiting] == UNDECIDED], kept, 1))
        waiting = waiting[verdicts[waiting] == UNDECIDED]
        if 2 * (n_waiting - len(waiting)) < len(window) and room < len(window):
            room *= 4  # Rows that drift, as the frames of a film do, need their whole lists.
    late = undecided[verdicts[undecided] == KEPT]
    drop(search(doubtful[verdicts[doubtful] == DROPPED], late, 1))
    kept = verdicts == KEPT
    keepers[kept], similarities[kept] = ranks[kept], 1
    return keepers, similarities
