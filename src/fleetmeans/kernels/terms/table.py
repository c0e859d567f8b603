"""A hash table that numbers distinct byte strings in the order in which they are met."""

from typing import NamedTuple

import numpy as np

from ..arrays import I32_1D, I64_1D, U8_1D
from ..jit import inlined, kernel

_ODD = 0x2545F4914F6CDD1D


class TermTable(NamedTuple):
    slots: I32_1D  # 1 + a term's number, or 0. A power of two, and at most half are used.
    edges: I64_1D  # Term t is spelling[edges[t] : edges[t + 1]], as in an Arrow array.
    spelling: U8_1D
    size: I64_1D  # one number: how many terms there are


@inlined
def _spells(table: TermTable, number: int, text: U8_1D, start: int, stop: int) -> bool:
    first = table.edges[np.uint64(number)]
    if table.edges[np.uint64(number + 1)] - first != stop - start:
        return False
    difference = 0
    for at in range(stop - start):
        difference |= table.spelling[np.uint64(first + at)] ^ text[np.uint64(start + at)]
    return difference == 0


@inlined
def number_of(table: TermTable, text: U8_1D, start: int, stop: int, adds: bool) -> int:
    """-1 for a term that is absent and either not to be added, or too much for the table."""
    code, mask = 1, len(table.slots) - 1
    for at in range(start, stop):
        code = (code ^ text[np.uint64(at)]) * _ODD
    slot = (code >> 32) & mask
    while table.slots[np.uint64(slot)] != 0:
        number = table.slots[np.uint64(slot)] - 1
        if _spells(table, number, text, start, stop):
            return number
        slot = (slot + 1) & mask
    size = table.size[0]
    first = table.edges[size]
    if not adds or size + 1 == len(table.edges) or first + stop - start > len(table.spelling):
        return -1
    for at in range(stop - start):
        table.spelling[first + at] = text[start + at]
    table.edges[size + 1] = first + stop - start
    table.slots[slot] = table.size[0] = size + 1
    return size


@kernel
def number_terms(
    table: TermTable, text: U8_1D, edges: I64_1D, numbers: I32_1D, adds: bool, first: int
) -> int:
    """Write the numbers of whole strings from `first` on. Return where the table ran full."""
    for item in range(first, len(numbers)):
        numbers[item] = number_of(table, text, edges[item], edges[item + 1], adds)
        if adds and numbers[item] < 0:
            return item
    return len(numbers)


@kernel
def scatter_terms(text: U8_1D, edges: I64_1D, lots: I64_1D) -> None:
    """Give each string a lot below 2**32 that has nothing to do with its slot in a table."""
    for item in range(len(lots)):
        code = 7
        for at in range(edges[item], edges[item + 1]):
            code = (code + text[at] + (code >> 29)) * _ODD
        lots[item] = (code >> 32) & 0xFFFFFFFF
