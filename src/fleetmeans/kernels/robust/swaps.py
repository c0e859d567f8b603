"""What swapping a medoid for a candidate row does to the loss, for all medoids at once.

With a row at d from the candidate, and at d1 and d2 from its two nearest medoids, its cost changes
by min(d - d1, 0) whichever medoid leaves, and by clip(d, d1, d2) - d1 more if its own does. Sums of
the second term go to row `label` of a table of changes, and sums of the first to its last row. Both
rise with d, so lower bounds on distances give lower bounds on changes.
"""

from typing import Any, NamedTuple

from ..arrays import F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, U32_1D
from ..dense.encoding import DOWN, Frame, Sketch
from ..dense.panels import PANEL, Panels
from ..dense.tile import score_rows
from ..jit import kernel
from ..vectors import F64, Memory, Value, emitted, math, maximum, minimum, multiply_add, sweep

RUN = 64


class Service(NamedTuple):
    """How the medoids serve each row."""

    labels: I32_1D
    nearest: F64_1D  # distances
    second: F64_1D  # infinite if there is one medoid
    weights: F64_1D


class BoundScratch(NamedTuple):
    rows: U32_1D  # (RUN + LIST_PADDING,) counting up from 0
    lower: F32_2D  # (RUN, PANEL)
    least: F32_1D  # (RUN,)


def _add(distances: Value, service: Any, row: Value, changes: Memory, column: Value | int) -> None:
    nearest, weight = service.nearest[row], service.weights[row]
    terms = (
        (changes.shape[0] - 1, minimum(distances, nearest)),
        (service.labels[row], minimum(maximum(distances, nearest), service.second[row])),
    )
    for place, cost in terms:
        sums = changes[place]
        sums[column] = multiply_add(cost - nearest, weight, sums.load(column, distances.lanes))


@emitted()
def _add_measured(distances: Memory, service: Any, row: Value, changes: Memory) -> None:
    for column, lanes in sweep(changes.shape[1]):
        _add(distances[row].load(column, lanes), service, row, changes, column)


@emitted()
def _add_bounded(lower: Memory, scale: Value, service: Any, row: Value, changes: Memory) -> None:
    distances = math("sqrt", maximum(lower.load(0, PANEL), 0)).to(F64) * scale
    _add(distances, service, row, changes, 0)


@kernel
def add_changes(distances: F64_2D, service: Service, changes: F64_2D) -> None:
    """Add to `changes` (medoids + 1, candidates), from `distances` (rows, candidates)."""
    for row in range(len(distances)):
        _add_measured(distances, service, row, changes)


@kernel
def add_least_changes(
    frame: Frame,
    sketch: Sketch,
    panels: Panels,
    panel: int,
    service: Service,
    changes: F64_2D,
    scratch: BoundScratch,
) -> None:
    """Add lower bounds to `changes` (medoids + 1, PANEL), for a panel of candidates."""
    n_rows, scale = len(service.labels), DOWN / frame.unit
    for first in range(0, n_rows, RUN):
        count = min(RUN, n_rows - first)
        score_rows(
            frame.form, sketch, first, scratch.rows, count, panels, panel, scratch.lower,
            scratch.least,
        )  # fmt: skip
        for place in range(count):
            _add_bounded(scratch.lower[place], scale, service, first + place, changes)
