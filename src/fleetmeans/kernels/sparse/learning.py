"""Mini-batch steps on a table. A step costs what its rows' stored values cost."""

import numpy as np

from ..arithmetic import divide, dot
from ..arrays import F64_1D, F64_2D, I32_1D, I64_1D
from ..jit import helper, inlined, kernel
from ..projection import Ball, project
from .search import find_nearest
from .source import SparseSource, prefetch_ahead, read_sparse_row
from .table import (
    LENGTH,
    SIGNED,
    START,
    Scratch,
    Table,
    add_row,
    has_room,
    replace_value,
    set_scale,
    value_at,
)


@inlined
def _span(table: Table, center: int) -> slice:
    """Where a centre's terms lie in `members`."""
    entry = table.member_lists[center]
    return slice(entry[START], entry[START] + entry[LENGTH])


@helper
def _measure_center(table: Table, center: int) -> None:
    table.sum_squares[center] = 0
    for term in table.members[_span(table, center)]:
        table.sum_squares[center] += value_at(table, term, center) ** 2


@helper
def _project_center(table: Table, center: int, mass: float, ball: Ball, spare: np.ndarray) -> None:
    terms, values = table.members[_span(table, center)], spare[0]
    for at in range(len(terms)):
        values[at] = value_at(table, terms[at], center)
    if not project(values, len(terms), Ball(ball.radius * mass, ball.epsilon), spare[1]):
        return
    table.sum_squares[center], n_kept = dot(values, values, len(terms)), 0
    for at in range(len(terms)):
        term = terms[np.uint64(n_kept)] = terms[at]
        replace_value(table, term, center, values[at])
        n_kept += values[at] != 0
    table.member_lists[center, LENGTH] = n_kept


@helper
def _refresh(
    table: Table,
    masses: np.ndarray,
    stale: np.ndarray,
    ball: Ball,
    spherical: bool,
    spare: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for center in range(start, stop):
        if stale[center]:
            mass, stale[center] = masses[center] or 1 / table.scales[center], 0
            if ball.radius < np.inf:
                _project_center(table, center, mass, ball, spare)
            length = np.sqrt(table.sum_squares[center]) if spherical else 0.0
            set_scale(table, center, 1 / length if length > 0 else 1 / mass)


@kernel
def learn_sparse_batches(
    source: SparseSource,
    rows: I64_1D,
    weights: F64_1D,
    batch_size: int,
    table: Table,
    masses: F64_1D,
    stale: I32_1D,
    ball: Ball,
    spherical: bool,
    grouped: bool,
    labels: I32_1D,
    squares: F64_1D,
    runners_up: F64_1D,
    scratch: Scratch,
    spare: F64_2D,
    start: int,
    n_labelled: int,
) -> tuple[int, int]:
    """Give `rows` from `start` to their centres, searching each batch that is not yet labelled.

    If the rows are one batch, `grouped` by label, each centre is finished while it is in cache.
    A centre with no mass is replaced by its first row. Stops early if a pool, or the (2, terms)
    scratch `spare`, may be too small. Returns where it stopped, and how many rows are labelled.
    """
    for position in range(start, len(rows)):
        if position == n_labelled:
            n_labelled = min(position + batch_size, len(rows))
            for at in range(position, n_labelled):
                found = find_nearest(source, table, rows[at], False, scratch)
                labels[at], squares[at], runners_up[at] = found
        prefetch_ahead(source, rows, position, len(rows))
        center = labels[position]
        if center >= 0 and weights[position] > 0:
            count, _, signed = read_sparse_row(source, rows[position], scratch.row)
            longest = table.member_lists[center, LENGTH] + count
            if not has_room(table, center, scratch.row, count) or longest > spare.shape[1]:
                return position, n_labelled
            if masses[center] == 0:
                for term in table.members[_span(table, center)]:
                    replace_value(table, term, center, 0.0)
                table.member_lists[center, LENGTH] = table.sum_squares[center] = 0
            before = table.sum_squares[center]
            add_row(table, center, scratch, count, weights[position])
            if table.sum_squares[center] < before / 4:  # What is left may be mostly rounding.
                _measure_center(table, center)
            table.used[SIGNED] |= signed
            masses[center] += weights[position]
            stale[center] = 1
        if (position + 1) % batch_size == 0 or position + 1 == len(rows):
            _refresh(table, masses, stale, ball, spherical, spare, 0, len(masses))
        elif grouped and center >= 0 and labels[position + 1] != center:
            _refresh(table, masses, stale, ball, spherical, spare, center, center + 1)
    return len(rows), n_labelled


@kernel
def export_centers(table: Table, centers: I64_1D, terms: I32_1D, values: F64_1D) -> None:
    """Write the entries of these centres, one after another."""
    written = 0
    for center in centers:
        first = written
        for term in table.members[_span(table, center)]:
            terms[written], values[written] = term, value_at(table, term, center)
            written += 1
        divide(values[first:], values[first:], 1 / table.scales[center], written - first)
