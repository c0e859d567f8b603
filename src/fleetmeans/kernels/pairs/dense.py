"""Matching dense rows: the tile rules pairs out, and float64 settles those that are left."""

from typing import NamedTuple

from ..arithmetic import squared_distance
from ..arrays import F32_1D, F64_1D, F64_2D, I32_1D
from ..bits import lowest_bit
from ..dense.encoding import FLOATS, Frame, Sketch, encode_row
from ..dense.panels import PANEL, Panels
from ..dense.source import Source, fetch_row, prefetch_row, read_row
from ..dense.tile import LIST_PADDING, score_rows
from ..jit import helper, kernel
from ..vectors import F32, Memory, Value, emitted
from .lists import Lists, insert, similarity_at

MATCHED_ROWS = 128
# A float64 check costs about as much as this many pairs save by being scored in 8 bits.
_PAIRS_A_CHECK = 32


class Queries(NamedTuple):
    source: Source  # scales them to length 1
    ranks: I32_1D  # (queries,) ascending
    slots: I32_1D  # (queries,) the places of their lists
    form: int
    sketch: Sketch
    codes: I32_1D  # (queries,) their rows in the sketch


class Targets(NamedTuple):
    ranks: I32_1D  # (targets,) ascending
    points: F64_2D  # (targets, width) of length 1
    panels: Panels


class MatchScratch(NamedTuple):
    open_rows: I32_1D  # (MATCHED_ROWS,) those of the block whose lists are not full
    codes: I32_1D  # (MATCHED_ROWS + LIST_PADDING,) their rows in the sketch
    is_read: I32_1D  # (MATCHED_ROWS,)
    counts: I32_1D  # (MATCHED_ROWS,)
    points: F64_2D  # (MATCHED_ROWS, width)
    lower: F32_1D  # ((MATCHED_ROWS + TILE_ROWS) * PANEL,)
    least: F32_1D  # (MATCHED_ROWS + TILE_ROWS,)


@kernel
def encode_rows(
    source: Source, frame: Frame, sketch: Sketch, values: F64_1D, start: int, stop: int
) -> None:
    for row in range(start, stop):
        read_row(source, row, values)
        encode_row(frame, values, sketch, row, fetch_row(source, row + 4))


@kernel
def read_points(source: Source, points: F64_2D) -> None:
    for row in range(len(points)):
        prefetch_row(source, row + 4)
        read_row(source, row, points[row])


@emitted("int64")
def _lanes_within(lower: Memory, row: Value, limit: Value) -> Value:
    return (lower.load(row * PANEL, PANEL) <= limit.to(F32)).bits()


@helper
def _close_full(scratch: MatchScratch, low: int, high: int, room: int) -> int:
    end = low
    for at in range(low, high):
        scratch.open_rows[end], scratch.codes[end] = scratch.open_rows[at], scratch.codes[at]
        end += scratch.counts[scratch.open_rows[at]] < room
    return end


@kernel
def match_rows(
    queries: Queries,
    rows: I32_1D,
    targets: Targets,
    threshold: float,
    lists: Lists,
    found: Lists,
    scratch: MatchScratch,
    start: int,
    stop: int,
) -> int:
    """Write to `found` the ranks of the ascending `rows`, and the earlier targets they match.

    Matches that are too late for `lists`, which other threads only ever improve, are left out.
    Returns the row that it got to, which is short of `stop` if 8-bit codes rule out too little.
    """
    # No pair matches whose lower bound is above |x - y|^2 = 2 - 2 cos, here rounded outward.
    limit, room = (2 - 2 * threshold) * (1 + 2.0**-20) + 1e-15, found.matches.shape[1]
    source, form, sketch = queries.source, queries.form, queries.sketch
    for first in range(start, stop, MATCHED_ROWS):
        low, high = 0, min(MATCHED_ROWS, stop - first)
        for row in range(high + LIST_PADDING):
            scratch.codes[row] = queries.codes[rows[min(first + row, stop - 1)]]
        for row in range(high):
            found.ranks[first + row] = queries.ranks[rows[first + row]]
            scratch.open_rows[row], scratch.is_read[row], scratch.counts[row] = row, 0, 0
        n_scored = n_wasted = 0
        for panel in range(len(targets.panels.words)):
            earliest = targets.ranks[panel * PANEL]
            while low < high and found.ranks[first + scratch.open_rows[low]] <= earliest:
                low += 1
            if low == high:
                break
            score_rows(
                form, sketch, 0, scratch.codes[low:], high - low, targets.panels, panel,
                scratch.lower, scratch.least,
            )  # fmt: skip
            n_scored += (high - low) * PANEL
            any_full = False
            for at in range(high - low):
                if scratch.least[at] > limit:
                    continue
                row, lanes = scratch.open_rows[low + at], _lanes_within(scratch.lower, at, limit)
                while lanes and scratch.counts[row] < room:
                    target = panel * PANEL + lowest_bit(lanes)
                    lanes &= lanes - 1
                    if targets.ranks[target] >= found.ranks[first + row]:
                        break
                    if targets.ranks[target] > lists.matches[queries.slots[rows[first + row]], -1]:
                        scratch.counts[row], any_full = room, True
                        break
                    point = scratch.points[row]
                    if not scratch.is_read[row]:
                        read_row(source, rows[first + row], point)
                        scratch.is_read[row] = 1
                    square = squared_distance(point, targets.points[target], source.width)
                    similarity = similarity_at(square)
                    if similarity < threshold:
                        n_wasted += 1
                        continue
                    insert(
                        found, first + row, scratch.counts[row], targets.ranks[target], similarity
                    )
                    scratch.counts[row] += 1
                    any_full |= scratch.counts[row] == room
            if any_full:
                high = _close_full(scratch, low, high, room)
        if form != FLOATS and n_wasted > n_scored // _PAIRS_A_CHECK + 8 * MATCHED_ROWS:
            return min(first + MATCHED_ROWS, stop)
    return stop
