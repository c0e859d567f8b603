"""The nearest centre of sparse rows: a bfloat16 filter, then the float64 expansion for close calls.

A row's `gap` is Hamerly's two bounds as one: at most the distance to any other centre less the
distance to its own.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..arithmetic import add_scaled
from ..arrays import F64_1D, I32_1D, I64_1D
from ..bits import append_lanes, lanes_below
from ..jit import helper, inlined, kernel
from ..vectors import (
    F32,
    F64,
    I32,
    I64,
    Memory,
    Value,
    Variable,
    cases,
    constant,
    emitted,
    loop,
    math,
    maximum,
    minimum,
    multiply_add,
    select,
)
from .source import Row, SparseSource, prefetch_ahead, read_sparse_row
from .table import LENGTH, SHADOW_BLOCK, SIGNED, START, Scratch, Table, value_at

# Squared distances within this share of |x|^2 + |c|^2 of each other are equal.
TIE = 1e-12
_LANES = 16


def _unpacked(stored: Memory, n_vectors: int) -> list[Value]:
    if n_vectors == 1:
        return [stored.load(0, _LANES).to(I32, signed=False) << 16]
    blocks = [stored.view(I32).load(block * _LANES, _LANES) for block in range(n_vectors // 2)]
    return [half for words in blocks for half in (words << 16, words & -65536)]


def _shadow_dots(
    shadow: Memory, place_at: Callable[[Value], Value], count: Value, scratch: Any
) -> None:
    """Write `rough` from `count` factors, padded with zeros, and the rows that `place_at` names."""
    width = shadow.shape[1]
    for shape in cases(select(width < SHADOW_BLOCK, 2, (width >> 5) & 1), 3):
        # Rows of pairs of blocks, of single blocks, or of half a block. Many sums hide latency.
        n_vectors, n_terms = ((4, 2), (2, 4), (1, 4))[shape]
        for first in loop(0, width, n_vectors * _LANES):
            totals = [
                [Variable(constant(F32, 0, _LANES)) for _ in range(n_terms)]
                for _ in range(n_vectors)
            ]
            for at in loop(0, count, n_terms):
                for step in range(n_terms):
                    stored, factor = shadow[place_at(at + step)] + first, scratch.factors[at + step]
                    for parts, values in zip(totals, _unpacked(stored, n_vectors), strict=True):
                        parts[step].value = multiply_add(
                            values.view(F32), factor, parts[step].value
                        )
            for vector, parts in enumerate(totals):
                scratch.rough[first + vector * _LANES] = reduce(
                    Value.__add__, (part.value for part in parts)
                )


@emitted("int64", "float64", "float64")
def _find_candidates(
    table: Any, count: Value, square: Value, signed: Value, scratch: Any
) -> tuple[Value, Value, Value]:
    """List the centres that may be nearest. Return how many, and two bounds on |c|^2 - 2 x.c:
    an upper one for the nearest, and a lower one for all that are not listed."""
    n_terms, length, n_centers = count.to(F64), math("sqrt", square), table.sum_squares.shape[0]
    # Each product is off by this share. With no negatives, products cannot cancel.
    share = n_terms * 2.0**-22 + 2.0**-7 * 1.01
    underflow = n_terms * 1e-36
    of_dot, of_length = select(signed, 0, share), select(signed, share * length, 0)
    least = Variable(constant(F64, np.inf, _LANES))
    for first in loop(0, n_centers, _LANES):
        scale, own = table.scales.load(first, _LANES), table.squares.load(first, _LANES)
        dot = scratch.rough.load(first, _LANES).to(F64) * scale
        slack = multiply_add(
            table.lengths.load(first, _LANES), of_length + underflow, (own + square) * (2 * TIE)
        )
        slack = multiply_add(
            math("fabs", dot), of_dot, multiply_add(scale, underflow * (length + 1), slack)
        )
        score = multiply_add(dot, -2, own)
        scratch.scores[first] = score - slack
        least.value = minimum(score + slack, least.value)
    limit, n_listed = least.value.reduce(minimum), Variable(constant(I64, 0))
    rest = Variable(constant(F64, np.inf, _LANES))
    for first in loop(0, n_centers, _LANES):
        lower = scratch.scores.load(first, _LANES)
        beyond = lower > limit
        rest.value = minimum(select(beyond, lower, np.inf), rest.value)
        append_lanes(
            ~beyond & lanes_below(n_centers - first, _LANES), first, scratch.candidates, n_listed
        )
    return n_listed.value, limit, rest.value.reduce(minimum)


@emitted("int64")
def _dense_dots(table: Any, count: Value, scratch: Any) -> Value:
    """Write `rough` from the terms that have dense rows. List those with lists, and count them."""
    n_listed, row, zeros = Variable(count & 0), scratch.row, constant(I32, 0, 4)
    for has_lists in cases((table.longest_list > 0).to(I32, signed=False), 2):
        if not has_lists:  # An absent term reads the row of zeros.
            for at in loop(0, count, 8):
                scratch.factors[at] = row.values.load(at, 8).to(F32)
            row.terms[count], scratch.factors[count] = zeros, zeros.view(F32)
            _shadow_dots(table.shadow, lambda at: table.places[row.terms[at]], count, scratch)
            continue
        n_dense = Variable(count & 0)
        for at in loop(0, count):
            place = table.places[row.terms[at]]
            table.shadow[maximum(place, 0)].prefetch()
            scratch.dense_places[n_dense.value], scratch.listed[n_listed.value] = place, at.to(I32)
            scratch.factors[n_dense.value] = row.values[at].to(F32)
            n_dense.value += (place > 0).to(I64, signed=False)
            n_listed.value += (place < 0).to(I64, signed=False)
        scratch.dense_places[n_dense.value], scratch.factors[n_dense.value] = zeros, zeros.view(F32)
        _shadow_dots(table.shadow, scratch.dense_places.load, n_dense.value, scratch)
    return n_listed.value


@inlined
def _rough_dots(table: Table, count: int, scratch: Scratch) -> None:
    row, n_listed = scratch.row, _dense_dots(table, count, scratch)
    for position in range(n_listed):
        at = scratch.listed[position]
        entry, value = table.lists[-table.places[row.terms[at]]], row.values[at]
        for posting in range(np.uint64(entry[START]), np.uint64(entry[START] + entry[LENGTH])):
            center = np.uint32(table.posted_centers[posting])
            scratch.rough[center] += np.float32(value * table.posted_values[posting])


@helper
def exact_squares(table: Table, row: Row, count: int, square: float, squares: np.ndarray) -> None:
    """Write the row's squared distance to every centre."""
    n_centers = len(table.sum_squares)
    for center in range(n_centers):
        squares[center] = 0
    for at in range(np.uint64(count)):
        place, value = table.places[row.terms[at]], row.values[at]
        if place > 0 and table.by_center:
            for center in range(n_centers):
                squares[center] += table.dense[center, place] * value
        elif place > 0:
            add_scaled(squares, table.dense[np.uint32(place)], value, n_centers)
        elif place < 0:
            entry = table.lists[-place]
            for posting in range(np.uint64(entry[START]), np.uint64(entry[START] + entry[LENGTH])):
                squares[np.uint32(table.posted_centers[posting])] += (
                    table.posted_values[posting] * value
                )
    for center in range(n_centers):
        squares[center] = _expanded(table, center, square, squares[center])


@inlined
def _expanded(table: Table, center: int, square: float, dot: float) -> float:
    return max(square + table.squares[center] - 2 * table.scales[center] * dot, 0.0)


@inlined
def _exact_square(table: Table, row: Row, count: int, square: float, center: int) -> float:
    dot = 0.0
    for at in range(np.uint64(count)):
        dot += value_at(table, row.terms[at], center) * row.values[at]
    return _expanded(table, center, square, dot)


@inlined
def first_nearest(
    table: Table, square: float, squares: np.ndarray, centers: np.ndarray, count: int
) -> int:
    """The first of the ascending `centers` that ties with the nearest of them."""
    least = np.inf
    for position in range(count):
        least = min(least, squares[centers[position]])
    for position in range(count - 1):
        center = centers[position]
        if squares[center] <= least + TIE * (square + table.squares[center]):
            return int(center)
    return int(centers[count - 1])


@inlined
def find_nearest(
    source: SparseSource, table: Table, number: int, measures: bool, scratch: Scratch
) -> tuple[int, float, float]:
    """A row's label, an upper bound on its squared distance, and a lower bound on any other.

    If `measures`, the first is the distance itself. It is NaN for a bad row. A row with no
    direction, where rows need one, has label -1.
    """
    count, square, signed = read_sparse_row(source, number, scratch.row)
    if square != square:
        return -1, square, square
    if source.unit_length and square == 0:
        return -1, 1.0, np.inf
    _rough_dots(table, count, scratch)
    signed |= table.used[SIGNED] != 0
    n_candidates, upper, lower = _find_candidates(table, count, square, signed, scratch)
    if n_candidates == 1 and not measures and upper < 1e300:
        return int(scratch.candidates[0]), square + upper, max(square + lower, 0.0)
    if n_candidates > 2 + len(table.sum_squares) // 32:
        exact_squares(table, scratch.row, count, square, scratch.scores)
    else:
        for position in range(n_candidates):
            center = scratch.candidates[position]
            scratch.scores[center] = _exact_square(table, scratch.row, count, square, center)
    label = first_nearest(table, square, scratch.scores, scratch.candidates, n_candidates)
    lower += square
    for position in range(n_candidates):
        center = scratch.candidates[position]
        if center != label:
            doubt = 2 * TIE * (square + table.squares[center] + table.squares[label])
            lower = min(lower, scratch.scores[center] - doubt)
    return label, scratch.scores[label], max(lower, 0.0)


@kernel
def search_rows(
    source: SparseSource,
    table: Table,
    rows: I64_1D,
    measures: bool,
    labels: I32_1D,
    squares: F64_1D,
    runners_up: F64_1D,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    """Write what `find_nearest` returns for `rows[start:stop]`."""
    for position in range(start, stop):
        prefetch_ahead(source, rows, position, stop)
        found = find_nearest(source, table, rows[position], measures, scratch)
        labels[position], squares[position], runners_up[position] = found
