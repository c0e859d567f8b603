"""An approximate search for training at large k: a row meets only the panels that lie near it.

Routers are the means of the panels' centres, packed as panels themselves. Scores are the tile's
lower bounds, and none is checked in float64.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import F32_1D, F32_2D, F64_1D, I32_1D, I64_1D, U32_1D
from ..bits import append_lanes, lanes_below, lowest_bit
from ..jit import helper, hot_kernel
from ..vectors import (
    F32,
    I8,
    I32,
    I64,
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    loop,
    maximum,
    minimum,
    select,
)
from .counts import WILD
from .encoding import Frame, Sketch, stage_row
from .panels import PANEL, Panels
from .ranking import RANK_ROWS, pop_least
from .search import RUN
from .source import Source, rows_ahead
from .tile import LANES, LIST_PADDING, score_rows

MOST_ROUTES = 160
assert RANK_ROWS == PANEL, "a router's slot also indexes its panel's scores"


class RouteScratch(NamedTuple):
    """For a block of as many rows as `best` has."""

    values: F64_1D  # (width,)
    counting: U32_1D  # (RANK_ROWS + LIST_PADDING,) counting up from 0
    lower: F32_2D  # (router panels * RANK_ROWS, PANEL), and at least RUN rows
    least: F32_1D  # (RUN,)
    routes: (
        U32_1D  # (rows * MOST_ROUTES + panels + LANES,) each row's panels, one row after another
    )
    route_ends: I32_1D  # (rows,)
    visitors: U32_1D  # (rows * MOST_ROUTES + LIST_PADDING,) each panel's rows
    visitor_ends: I32_1D  # (panels + 1,)
    best: F32_1D  # (rows,)
    best_scores: F32_2D  # (rows, PANEL)
    wins: U32_1D  # (RUN,)
    counts: I64_1D  # (N_COUNTS,)


@emitted("int64")
def _list_routes(scratch: Any, row: Value, n_panels: Value, breadth: Value, start: Value) -> Value:
    """List from `start` the panels no farther than the `breadth`-th best of the lanes' nearest."""
    nearest = Variable(constant(F32, np.inf, PANEL))
    for first in loop(0, n_panels, PANEL):
        nearest.value = minimum(scratch.lower[first + row].load(0, PANEL), nearest.value)
    scratch.least[0] = nearest.value
    nearer = [(nearest.value > scratch.least[lane]).to(I8, signed=False) for lane in range(PANEL)]
    ranks = sum(nearer[1:], nearer[0])
    limit = select(ranks < breadth.to(I8), nearest.value, -np.inf).reduce(maximum)
    end = Variable(start)
    for first in loop(0, n_panels, LANES):
        scores = scratch.lower[(first & -PANEL) + row].load(first & PANEL - 1, LANES)
        append_lanes(
            ~(scores > limit) & lanes_below(n_panels - first, LANES),
            first,
            scratch.routes,
            end,
        )
    return minimum(end.value, start + MOST_ROUTES)


@helper
def _route_rows(
    frame: Frame, sketch: Sketch, routers: Panels, breadth: int, scratch: RouteScratch, size: int
) -> None:
    """Fill `visitors`. Panel p's rows end at `visitor_ends[p]`."""
    n_panels, end, ends = len(routers.center_at), 0, scratch.visitor_ends
    for first in range(0, size, RANK_ROWS):
        count = min(RANK_ROWS, size - first)
        for panel in range(len(routers.words)):
            lower = scratch.lower[panel * RANK_ROWS :]
            score_rows(
                frame.form,
                sketch,
                first,
                scratch.counting,
                count,
                routers,
                panel,
                lower,
                scratch.least,
            )
        for row in range(count):
            scratch.route_ends[first + row] = end = _list_routes(
                scratch, row, n_panels, breadth, end
            )
    for panel in range(len(ends)):
        ends[panel] = 0
    for route in range(np.uint64(end)):
        ends[scratch.routes[route] + np.uint32(1)] += 1
    for panel in range(n_panels):
        ends[panel + 1] += ends[panel]
    for row in range(size):
        for route in range(
            np.uint64(scratch.route_ends[row - 1] if row else 0), np.uint64(scratch.route_ends[row])
        ):
            panel = scratch.routes[route]
            scratch.visitors[np.uint32(ends[panel])] = row
            ends[panel] += 1
    for route in range(end, end + LIST_PADDING):
        scratch.visitors[route] = 0


@emitted()
def _keep_best(
    scratch: Any, rows: Memory, count: Value, panel: Value, found: Memory, second: Memory
) -> None:
    """Note each row's best panel so far and its scores. A branch would often be mispredicted."""
    n_wins = Variable(constant(I64, 0))
    for position in loop(0, count):
        row, least = rows[position], scratch.least[position]
        best, scratch.wins[n_wins.value] = scratch.best[row], position.to(I32)
        scratch.best[row], second[row] = (
            minimum(least, best),
            minimum(maximum(best, least), second[row]),
        )
        n_wins.value += (least < best).to(I64, signed=False)
    for position in (scratch.wins[win] for win in loop(0, n_wins.value)):
        scratch.best_scores[rows[position]][0] = scratch.lower[position].load(0, PANEL)
        found[rows[position]] = panel.to(I32)


@hot_kernel
def search_routed(
    source: Source,
    frame: Frame,
    sketch: Sketch,
    panels: Panels,
    routers: Panels,
    breadth: int,
    labels: I32_1D,
    runners_up: F32_1D,
    scratch: RouteScratch,
    start: int,
    stop: int,
) -> None:
    """Label one block of rows, and write the second least score that each met, in the frame."""
    found, second, best = labels[start:], runners_up[start:], scratch.best
    for row in range(stop - start):
        coming = start + row + rows_ahead(source)
        scratch.counts[WILD] += stage_row(
            source, frame, sketch, start + row, coming, row, scratch.values
        )
        found[row], best[row], second[row] = 0, np.inf, np.inf
    _route_rows(frame, sketch, routers, breadth, scratch, stop - start)
    first = 0
    for panel in range(len(panels.words)):
        last = scratch.visitor_ends[panel]
        for run in range(first, last, RUN):
            rows, count = scratch.visitors[run:], min(RUN, last - run)
            score_rows(
                frame.form, sketch, 0, rows, count, panels, panel, scratch.lower, scratch.least
            )
            _keep_best(scratch, rows, count, panel, found, second)
        first = last
    for row in range(stop - start):
        if best[row] < np.inf:
            lanes, following = pop_least(scratch.best_scores[row])
            found[row] = panels.center_at[found[row] * PANEL + lowest_bit(lanes)]
            second[row] = min(second[row], following)
