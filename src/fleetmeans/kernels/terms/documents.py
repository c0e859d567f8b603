"""Counting the words and character n-grams of UTF-8 documents, and weighing the counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import F32_1D, F64_1D, I32_1D, I64_1D, U8_1D
from ..jit import helper, inlined, kernel
from .table import TermTable, number_of

# A character's entry is its folded code point, a flag and a kind. 0 is one not yet looked up.
SEPARATOR, LETTER, UNSPACED, IDEOGRAPH, MARK = range(1, 6)
IRREGULAR, KIND_MASK, CODE_SHIFT = 8, 7, 4
N_CODE_POINTS = 0x110000
PADDING = 4  # bytes after the last document, which a character that is cut short would read


class Counted(NamedTuple):
    """The arrays of a CSR matrix of counts."""

    starts: I64_1D
    terms: I32_1D
    counts: I32_1D


class Run(NamedTuple):
    """Scratch for the folded characters between two separators."""

    letters: U8_1D
    cuts: I64_1D  # where each character begins, with the marks that follow it
    places: I64_1D  # by term: where it was last written in `Counted`, or -1


@inlined
def _decoded(text: U8_1D, at: int) -> tuple[int, int]:
    """The code point that begins here, and where the next does."""
    lead: Any = np.int64(text[np.uint64(at)])
    if lead < 0xC0:
        return (lead if lead < 0x80 else 0), at + 1
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> length)
    for more in range(1, length):
        code = code << 6 | (text[at + more] & 0x3F)
    return min(code, N_CODE_POINTS - 1), at + length


@inlined
def _encode(code: int, letters: U8_1D, at: int) -> int:
    if code < 0x80:
        letters[np.uint64(at)] = code
        return at + 1
    length = 2 + (code >= 0x800) + (code >= 0x10000)
    letters[at] = (0xF00 >> length) | code >> 6 * (length - 1)
    for more in range(1, length):
        letters[at + more] = 0x80 | (code >> 6 * (length - 1 - more)) & 0x3F
    return at + length


@kernel
def survey_characters(
    text: U8_1D, edges: I64_1D, entries: I32_1D, unknown: U8_1D, irregular: U8_1D
) -> bool:
    """Mark code points with no entry, and documents with an irregular one. Are any unknown?"""
    found = False
    for document in range(len(irregular)):
        at, stop = edges[document], edges[document + 1]
        while at < stop:
            if text[np.uint64(at)] < 0x80:
                at += 1
                continue
            code, at = _decoded(text, at)
            if entries[code] == 0:
                unknown[code], found = 1, True
            elif entries[code] & IRREGULAR:
                irregular[document] = 1
    return found


@inlined
def _count(table: TermTable, run: Run, out: Counted, document: int, start: int, stop: int) -> bool:
    term = number_of(table, run.letters, start, stop, True)
    if term < 0:
        return False
    place = run.places[np.uint64(term)]
    if place < out.starts[np.uint64(document)]:
        run.places[term] = place = out.starts[document + 1]
        out.terms[place], out.counts[place] = term, 0
        out.starts[document + 1] = place + 1
    out.counts[np.uint64(place)] += 1
    return True


@helper
def _count_grams(
    table: TermTable, run: Run, out: Counted, document: int, length: int, size: int
) -> bool:
    """A run that is shorter than `size` is one term."""
    size, fits = min(size, length), True
    for first in range(length - size + 1):
        fits &= _count(table, run, out, document, run.cuts[first], run.cuts[first + size])
    return fits


@kernel
def count_terms(
    table: TermTable,
    text: U8_1D,
    edges: I64_1D,
    entries: I32_1D,
    gram_size: int,
    run: Run,
    out: Counted,
    first: int,
) -> int:
    """Count documents from `first` on, and return the one at which the table ran full.

    With a `gram_size` of 0, terms are words, and pairs of characters where there are no spaces.
    """
    for document in range(first, len(edges) - 1):
        out.starts[document + 1] = out.starts[document]
        at, stop = edges[document], edges[document + 1]
        length = end = 0
        script, fits, is_lone = LETTER, True, False
        while at < stop or length:
            entry: Any = np.int64(SEPARATOR)
            if at < stop:
                code, at = _decoded(text, at)
                entry = entries[np.uint64(code)]
            kind = entry & KIND_MASK
            if kind == MARK:
                end = _encode(entry >> CODE_SHIFT, run.letters, end) if length else 0
                is_lone = False
                continue
            group = UNSPACED if kind == IDEOGRAPH else kind
            if length and group != script:
                run.cuts[length] = end
                if gram_size or script == UNSPACED:
                    if not is_lone:
                        fits &= _count_grams(table, run, out, document, length, gram_size or 2)
                elif length > 1 or end > 4:  # One letter is no word, unless marks follow it.
                    fits &= _count(table, run, out, document, 0, end)
                length = end = 0
            if kind > SEPARATOR:
                run.cuts[np.uint64(length)] = start = end
                end = _encode(entry >> CODE_SHIFT, run.letters, end)
                script, length, is_lone = group, length + 1, False
                if kind == IDEOGRAPH and not gram_size:  # It has a meaning of its own.
                    fits &= _count(table, run, out, document, start, end)
                    is_lone = length == 1
        if not fits:
            return document
    return len(edges) - 1


@kernel
def weigh_terms(
    counted: Counted, columns: I32_1D, rarities: F64_1D, starts: I64_1D, terms: I32_1D, out: F32_1D
) -> None:
    """Write TF-IDF rows of length 1. `columns` renumbers the terms, and -1 leaves one out."""
    starts[0] = size = 0
    for document in range(len(starts) - 1):
        square = 0.0
        for at in range(counted.starts[document], counted.starts[document + 1]):
            column, count = columns[np.uint64(counted.terms[at])], counted.counts[at]
            if column >= 0:
                weight = rarities[np.uint64(column)] * (1.0 if count == 1 else 1 + math.log(count))
                terms[size], out[size] = column, weight
                square, size = square + weight * weight, size + 1
        factor = 1 / math.sqrt(square)
        for at in range(starts[document], size):
            out[at] *= factor
        starts[document + 1] = size
