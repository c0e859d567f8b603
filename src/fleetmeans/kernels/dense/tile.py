"""The register tile: lower bounds on the squared distances from a few rows to one panel.

It is written once. Only the integer dot step and the share of it that fits in registers depend
on the processor. Distances are in the frame's units.
"""

from collections.abc import Callable, Iterator
from typing import Any

from .. import processor
from ..vectors import (
    F32,
    I8,
    I16,
    I32,
    I64,
    Memory,
    Value,
    Variable,
    call,
    cases,
    constant,
    emitted,
    join,
    loop,
    minimum,
    multiply_add,
    select,
)
from .encoding import ERROR, FLOATS, NORM, OFFSET, ROUNDING, SCALE
from .panels import C_ERROR, C_NORM, C_OFFSET, C_SCALE, C_SPREAD, C_START, PANEL

TILE_ROWS = 8
LANES = 16
LIST_PADDING = 3 * TILE_ROWS


def _integer_dot(total: Value, row_word: Value, center_words: Value) -> Value:
    """Add four products of an unsigned row code and a signed centre code to each lane."""
    name, lanes = processor.CURRENT.name, processor.CURRENT.lanes
    row = row_word.spread(lanes)
    parts = []
    for part, center in zip(total.split(lanes), center_words.split(lanes), strict=True):
        if name in ("avx512-vnni", "avx-vnni"):
            part = call(f"x86.avx512.vpdpbusd.{32 * lanes}", part, part, row, center)
        elif name == "avx2":
            pairs = call("x86.avx2.pmadd.ub.sw", part.view(I16), row.view(I8), center.view(I8))
            part += call("x86.avx2.pmadd.wd", part, pairs, constant(I16, 1, 16))
        elif name == "arm-dotprod":
            signed_row = row.view(I8) ^ -128  # sdot takes two signed operands.
            part = call("aarch64.neon.sdot.v4i32.v16i8", part, part, signed_row, center.view(I8))
        parts.append(part)
    return join(parts)


def _float_step(total: Value, row_word: Value, center_words: Value) -> Value:
    # Differences, unlike products, stay accurate when one column dwarfs the rest.
    difference = center_words.view(F32) - row_word.view(F32)
    return multiply_add(difference, difference, total)


def _float_doubt(n_words: Value) -> Value:
    """The share by which a float32 sum of squared differences may be off."""
    return minimum(multiply_add(n_words.to(F32), 2.0**-23, 2.0**-13), 1)


def _lower_bound(total: Value, row_terms: Memory, terms: Memory, lane: int) -> Value:
    """|x|^2 + |c|^2 - 2 x^.c^, less 2 (|e_x| |c| + |x^| |e_c|) and the rounding."""
    offset, scale, norm, error = (
        terms[term].load(lane, LANES) for term in (C_OFFSET, C_SCALE, C_NORM, C_ERROR)
    )
    score = multiply_add(total.to(F32) * scale, row_terms[SCALE], offset + row_terms[OFFSET])
    return multiply_add(error, row_terms[NORM], multiply_add(norm, row_terms[ERROR], score))


def upper_bounds(is_floats: int, lower: Value, sketch: Any, at: Value, terms: Memory) -> Value:
    """The upper bounds that go with one row's PANEL lower bounds; NaN where there is none."""
    upper = lower + terms[C_SPREAD].load(0, PANEL)
    if is_floats:
        doubt = _float_doubt(sketch.words.shape[1])
        return upper * ((doubt + 1) / (doubt * -1 + 1))
    row, norms, errors = (
        sketch.terms[at],
        terms[C_NORM].load(0, PANEL),
        terms[C_ERROR].load(0, PANEL),
    )
    upper = multiply_add(norms, row[ERROR] * -2, upper + row[OFFSET] * (3 * ROUNDING))
    return multiply_add(errors, row[NORM] * -2, upper)


def each_tile(form: Value) -> Iterator[int]:
    """Yield 0 to emit the code for 8-bit forms, then 1 for floats."""
    return cases(form.equals(FLOATS).to(I32, signed=False), 2)


def least_of_each(vectors: list[Value]) -> Value:
    """Each vector's least lane, folding them together so that no shuffle is half empty."""
    while vectors[0].lanes > LANES:
        vectors = [minimum(*vector.split(vector.lanes // 2)) for vector in vectors]
    run = LANES
    while len(vectors) > 1 or run > 1:
        run //= 2
        both = len(vectors) > 1
        lanes = range(vectors[0].lanes * (2 if both else 1))
        low, high = ([lane for lane in lanes if lane // run % 2 == half] for half in (0, 1))
        pairs = zip(vectors[::2], vectors[1::2] if both else vectors, strict=True)
        vectors = [minimum(a.pick(low, b), a.pick(high, b)) for a, b in pairs]
    return vectors[0]


def _tile(
    is_floats: int,
    sketch: Any,
    rows: list[Value],
    panel: Memory,
    terms: Memory,
    lanes: range,
    meanwhile: Callable[[Value], None] = lambda _: None,
) -> list[list[Value]]:
    n_words = sketch.words.shape[1]
    row_words = [sketch.words[row] for row in rows]
    starts = [
        constant(F32, 0, LANES) if is_floats else terms[C_START].load(lane, LANES).view(I32)
        for lane in lanes
    ]
    totals = [[Variable(start) for start in starts] for _ in rows]
    step = _float_step if is_floats else _integer_dot
    for word in loop(0, n_words):
        meanwhile(word)
        center_words = [panel.load(word * PANEL + lane, LANES) for lane in lanes]
        for words, row_totals in zip(row_words, totals, strict=True):
            row_word = words[word]
            for total, centers in zip(row_totals, center_words, strict=True):
                total.value = step(total.value, row_word, centers)
    shrink = _float_doubt(n_words) * -1 + 1
    return [
        [
            multiply_add(total.value, shrink, terms[C_OFFSET].load(lane, LANES))
            if is_floats
            else _lower_bound(total.value, sketch.terms[row], terms, lane)
            for total, lane in zip(row_totals, lanes, strict=True)
        ]
        for row, row_totals in zip(rows, totals, strict=True)
    ]


@emitted()
def score_rows(
    form: Value,
    sketch: Any,
    base: Value,
    rows: Memory,
    count: Value,
    panels: Any,
    panel: Value,
    lower: Memory,
    least: Memory,
) -> None:
    """Score the sketch's rows `base + rows[:count]`, a list padded to whole tiles with valid rows.

    Rows up to LIST_PADDING places after that are prefetched.

    Writes `lower` (count, PANEL) and each row's `least` (count,), both to whole tiles.
    """
    words, terms = panels.words[panel] + 0, panels.terms[panel]
    # Half of the registers hold totals; the rest hold centres and what the step needs.
    vectors = processor.CURRENT.registers // 2 * processor.CURRENT.lanes // LANES
    n_rows = TILE_ROWS if vectors >= 16 else TILE_ROWS // 2
    n_lanes = PANEL if vectors >= 16 else LANES
    # Short rows are scored before memory answers.
    ahead = select(sketch.words.shape[1] > 64, constant(I64, n_rows), 2 * TILE_ROWS)
    for is_floats in each_tile(form):
        for first in loop(0, count, n_rows):
            at = [base + rows[first + r].to(base.kind, signed=False) for r in range(n_rows)]

            def fetch_next(word: Value, coming: Memory = rows + first + ahead) -> None:
                """Each step asks for a piece of a later tile's rows."""
                row = base + coming[word & n_rows - 1].to(base.kind, signed=False)
                (sketch.words[row] + (word | n_rows - 1)).prefetch()

            folded: list[Value] = []
            for first_lane in range(0, PANEL, n_lanes):
                lanes = range(first_lane, first_lane + n_lanes, LANES)
                bounds = _tile(is_floats, sketch, at, words, terms, lanes, fetch_next)
                for r, row_bounds in enumerate(bounds):
                    for lane, bound in zip(lanes, row_bounds, strict=True):
                        (lower + (first + r) * PANEL)[lane] = bound
                        folded[r : r + 1] = [minimum(bound, folded[r]) if lane else bound]
            least[first] = least_of_each(folded)


@emitted("float32")
def score_row(form: Value, sketch: Any, panels: Any, panel: Value, lower: Memory) -> Value:
    """Score the sketch's first row alone. Write `lower` (PANEL,) and return its least."""
    words, terms = panels.words[panel] + 0, panels.terms[panel]
    for is_floats in each_tile(form):
        (bounds,) = _tile(is_floats, sketch, [panel & 0], words, terms, range(0, PANEL, LANES))
        lower[0] = join(bounds)
    return lower.load(0, PANEL).reduce(minimum)
