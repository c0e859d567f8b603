"""Centres kept by term, so that a row's stored values meet all centres at once.

A centre is a sum times a scale. A term that many centres hold has a dense row with one value for
each centre, and a bfloat16 shadow of that row for the filter. Any other term has a short list of
(centre, value). An entry that is absent is +0.0, and one that has summed to zero is -0.0.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import F32_1D, F64_1D, F64_2D, I32_1D, I64_1D, I64_2D, U16_2D, U32_1D
from ..bits import append_lanes, append_values, lanes_below
from ..jit import inlined
from ..vectors import (
    F32,
    F64,
    I1,
    I16,
    I32,
    I64,
    Memory,
    Value,
    Variable,
    call,
    constant,
    emitted,
    loop,
    maximum,
    select,
)
from .source import Row

SHADOW_BLOCK = 32  # Centres c and c + 16 of a block share a 32-bit word.
START, LENGTH, ROOM = range(3)
# How much of each pool is in use, and whether any sum has a negative value.
N_DENSE, N_LISTS, N_POSTINGS, N_MEMBERS, SIGNED = range(5)


class Table(NamedTuple):
    longest_list: int  # 0 makes every term dense
    by_center: (
        bool  # whether `dense` is stored transposed, so that one centre's values lie together
    )
    places: I32_1D  # (width,) a term's dense row if above 0, and minus its list if below
    dense: F64_2D  # (dense rows, centres); row 0 and those not yet in use are zeros
    shadow: U16_2D  # (dense rows, centres in whole blocks, or half a block in plain order)
    lists: I64_2D  # (lists, 3) where each lies in the postings
    posted_centers: I32_1D  # with a vector to spare
    posted_values: F64_1D
    member_lists: I64_2D  # (centres, 3) each centre's terms, or no rows if they are not kept
    members: U32_1D
    used: I64_1D  # (5,)
    wanted: I64_1D  # (4,)
    sum_squares: F64_1D  # (centres,)
    scales: F64_1D  # (centres in whole blocks,)
    squares: F64_1D  # like `scales`: of the centres' lengths, and huge past the last
    lengths: F64_1D  # like `scales`


class Scratch(NamedTuple):
    row: Row
    dense_places: U32_1D  # (longest row + 16,)
    factors: F32_1D  # like `dense_places`
    listed: U32_1D  # like `dense_places`: the row's terms that have lists
    olds: F64_1D  # like `dense_places`: a centre's values for the row's terms
    rough: F32_1D  # (centres in whole blocks,) dot products with the sums
    scores: F64_1D  # like `rough`
    candidates: U32_1D  # (centres in whole blocks + a vector,)


@emitted("int64")
def find_posting(centers: Memory, entry: Memory, center: Value) -> Value:
    """Where a list holds a centre, or -1."""
    found = Variable(constant(I64, -1))
    for first in loop(0, entry[LENGTH], 16):
        at = entry[START] + first
        same = centers.load(at, 16).equals(center.to(I32)) & lanes_below(entry[LENGTH] - first, 16)
        lane = call("cttz.i64", at, same.bits(), constant(I1, 0))
        found.value = select(lane < 16, at + lane, found.value)
    return found.value


def _shadow_lane(table: Any, center: Value) -> Value:
    paired = (center & -SHADOW_BLOCK) + (center & 15) * 2 + ((center >> 4) & 1)
    return select(table.shadow.shape[1] < SHADOW_BLOCK, center, paired)


def _bfloat16(value: Value) -> Value:
    return ((value.to(F32).view(I32) + 0x8000) >> 16).to(I16)


def _values_of(table: Any, center: Value) -> tuple[Memory, Value]:
    """Where a centre's dense values begin, and the step from one dense row to the next."""
    length = table.dense.shape[1]
    return table.dense + center * select(table.by_center, length, 1), select(
        table.by_center, 1, length
    )


@emitted("float64")
def dense_value(table: Any, place: Value, center: Value) -> Value:
    values, step = _values_of(table, center)
    return values[place * step]


@emitted()
def set_dense(table: Any, place: Value, center: Value, value: Value) -> None:
    values, step = _values_of(table, center)
    values[place * step], table.shadow[place][_shadow_lane(table, center)] = value, _bfloat16(value)


def _plus(old: Value, amount: Value) -> Value:
    return (amount * -1 - old + 0.0) * -1  # A zero comes out as -0.0.


plus = emitted("float64")(_plus)


@emitted("int64", "int64", "float64")
def _add_to_dense(
    table: Any, center: Value, scratch: Any, count: Value, weight: Value, members_end: Value
) -> tuple[Value, Value, Value]:
    """Add the terms that have dense rows, and put the positions of the others in `listed`.

    Returns how many others there are, where the centre's members end, and the growth of its square.
    All loads come before any store, so that their cache misses overlap.
    """
    row, places, olds = scratch.row, scratch.dense_places, scratch.olds
    dense, width = _values_of(table, center)
    shadow, shadow_width = table.shadow + _shadow_lane(table, center), table.shadow.shape[1]
    for at in loop(0, count):
        places[at] = place = maximum(table.places[row.terms[at]], 0)
        olds[at] = dense[place.to(I64) * width]
    n_others, end = Variable(count & 0), Variable(members_end)
    growth = Variable(constant(F64, 0, 16))
    for first in loop(0, count, 16):
        real, old = lanes_below(count - first, 16), olds.load(first, 16)
        is_dense = (places.load(first, 16) > 0) & real
        new = select(is_dense, _plus(old, row.values.load(first, 16) * weight), 0)
        growth.value += select(is_dense, (new - old) * (new + old), 0)
        olds[first], scratch.factors.view(I16)[first] = new, _bfloat16(new)
        append_lanes(~is_dense & real, first, scratch.listed, n_others)
        append_values(
            is_dense & old.view(I64).equals(0), row.terms.load(first, 16), table.members, end
        )
    for at in loop(0, count):  # The other terms write zeros to the row of zeros.
        place = places[at].to(I64)
        dense[place * width], shadow[place * shadow_width] = olds[at], scratch.factors.view(I16)[at]
    return n_others.value, end.value, growth.value.reduce(Value.__add__)


@inlined
def value_at(table: Table, term: int, center: int) -> float:
    place = table.places[term]
    if place >= 0:
        return dense_value(table, place, center)
    at = find_posting(table.posted_centers, table.lists[-place], center)
    return table.posted_values[at] if at >= 0 else 0.0


@inlined
def _make_dense(table: Table, term: int) -> int:
    place, old = table.used[N_DENSE], table.lists[-table.places[term]]
    table.used[N_DENSE], table.places[term] = place + 1, place
    for at in range(old[START], old[START] + old[LENGTH]):
        set_dense(table, place, table.posted_centers[at], table.posted_values[at])
    return place


@inlined
def _make_room(
    entry: np.ndarray, extra: int, pool: np.ndarray, used: np.ndarray, which: int
) -> int:
    """Move a list that is too full to the end of its pool. Return where it began."""
    start, length = entry[START], entry[LENGTH]
    if length + extra > entry[ROOM]:
        entry[START], entry[ROOM] = used[which], 2 * (length + extra)
        used[which] += entry[ROOM]
        for at in range(length):
            pool[entry[START] + at] = pool[start + at]
    return start


@inlined
def _new_posting(table: Table, term: int, center: int) -> int:
    if table.places[term] == 0:
        table.places[term] = -table.used[N_LISTS]
        table.used[N_LISTS] += 1
    entry = table.lists[-table.places[term]]
    start = _make_room(entry, 1, table.posted_centers, table.used, N_POSTINGS)
    for at in range(entry[LENGTH] if start != entry[START] else 0):
        table.posted_values[entry[START] + at] = table.posted_values[start + at]
    at = entry[START] + entry[LENGTH]
    entry[LENGTH] += 1
    table.posted_centers[at], table.posted_values[at] = center, 0
    return at


@inlined
def has_room(table: Table, center: int, row: Row, count: int) -> bool:
    """Whether the pools can take a row. If not, `wanted` says how large they must be."""
    wanted, used = table.wanted, table.used
    members = table.member_lists[center, LENGTH] + count + 16
    wanted[N_LISTS] = used[N_LISTS] + (count if table.longest_list else 0)
    wanted[N_MEMBERS] = used[N_MEMBERS] + 2 * members + 16
    wanted[N_DENSE] = min(used[N_DENSE] + count, len(table.places) + 1)
    wanted[N_POSTINGS] = used[N_POSTINGS] + 2 * count * table.longest_list + 16
    if wanted[N_DENSE] > len(table.shadow) or wanted[N_POSTINGS] > len(table.posted_centers):
        wanted[N_DENSE], wanted[N_POSTINGS] = used[N_DENSE], used[N_POSTINGS] + 16
        for at in range(count):  # The worst case is far too large to set aside, so count.
            place = table.places[row.terms[at]]
            if place <= 0:
                wanted[N_DENSE] += table.lists[-place, LENGTH] >= table.longest_list
                wanted[N_POSTINGS] += 2 * table.lists[-place, LENGTH] + 2
    return bool(
        wanted[N_DENSE] <= len(table.shadow)
        and wanted[N_LISTS] <= len(table.lists)
        and wanted[N_POSTINGS] <= len(table.posted_centers)
        and wanted[N_MEMBERS] <= len(table.members)
    )


@inlined
def add_row(table: Table, center: int, scratch: Scratch, count: int, weight: float) -> None:
    """Add the scratch's row, weighted, to a centre's sum. `has_room` must hold."""
    members = table.member_lists[center]
    _make_room(members, count + 16, table.members, table.used, N_MEMBERS)
    end = members[START] + members[LENGTH]
    n_others, end, growth = _add_to_dense(table, center, scratch, count, weight, end)
    row = scratch.row
    for position in scratch.listed[:n_others]:
        term, old = row.terms[position], 0.0
        entry = table.lists[-table.places[term]]
        at = find_posting(table.posted_centers, entry, center)
        if at >= 0:
            old = table.posted_values[at]
        else:
            table.members[end], end = term, end + 1
        new = plus(old, weight * row.values[position])
        if at < 0 and entry[LENGTH] >= table.longest_list:
            set_dense(table, _make_dense(table, term), center, new)
        else:
            table.posted_values[at if at >= 0 else _new_posting(table, term, center)] = new
        growth += (new - old) * (new + old)
    members[LENGTH] = end - members[START]
    table.sum_squares[center] += growth


@inlined
def replace_value(table: Table, term: int, center: int, value: float) -> None:
    """Change an entry that is present. A value of +0.0 removes it."""
    place = table.places[term]
    if place > 0:
        set_dense(table, place, center, value)
        return
    entry = table.lists[-place]
    at = find_posting(table.posted_centers, entry, center)
    table.posted_values[at] = value
    if value == 0:
        entry[LENGTH] -= 1
        last = entry[START] + entry[LENGTH]
        table.posted_centers[at] = table.posted_centers[last]
        table.posted_values[at] = table.posted_values[last]


@inlined
def set_scale(table: Table, center: int, scale: float) -> None:
    length = np.sqrt(max(table.sum_squares[center], 0.0)) * scale
    table.scales[center], table.squares[center], table.lengths[center] = scale, length**2, length
