"""The report's charts, as inline SVG."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .markup import Markup, counted, joined, number, tag

N_COLOURS, _MOST_NUMBERED, _MOST_POINTS = 12, 30, 300


def colour(cluster: int) -> str:
    """A class of the style sheet."""
    return f"c{cluster % N_COLOURS}"


class _Axis(NamedTuple):
    low: float
    high: float
    start: float
    stop: float

    def __call__(self, value: Any) -> Any:
        return np.round(self.start + (value - self.low) / (self.high - self.low) * self.length, 1)

    @property
    def length(self) -> float:
        return self.stop - self.start

    def ticks(self, least_step: float = 0) -> list[tuple[float, str]]:
        rough = max((self.high - self.low) / 5, least_step)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        values = np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1) * step
        largest = max(abs(self.low), abs(self.high))
        digits = max(math.floor(math.log10(largest)) - math.floor(math.log10(step)) + 1, 1)
        is_long = largest >= 1e8
        return [(self(v), f"{v:.{digits}g}" if is_long else number(v, digits + 1)) for v in values]


def _around(values: np.ndarray, start: float, stop: float) -> _Axis:
    low, high = float(values.min()), float(values.max())
    margin = max((high - low) * 0.06, abs(high) * 1e-5) or 1
    return _Axis(low - margin, high + margin, start, stop)


def _chart(title: str, height: int, *content: Any, width: int = 480) -> Markup:
    return tag("svg", *content, viewBox=f"0 0 {width} {height}", role="img", aria_label=title)


def _grid(x: _Axis, y: _Axis, least_step: float = 0) -> Markup:
    return joined(
        (
            tag("path.grid", d=f"M{x.start} {at}H{x.stop}"),
            tag("text.end", text, x=x.start - 6, y=round(at + 4, 1)),
        )
        for at, text in y.ticks(least_step)
    )


def _below(x: _Axis, y: _Axis, title: str, ticks: Sequence[tuple[float, Any]]) -> Markup:
    labels = (tag("text.middle", text, x=at, y=y.start + 16) for at, text in ticks)
    return joined(labels, tag("text.middle", title, x=(x.start + x.stop) / 2, y=y.start + 34))


def _path(xs: np.ndarray, ys: np.ndarray) -> str:
    return "M" + "L".join(f"{x:g} {y:g}" for x, y in zip(xs, ys, strict=True))


def _spaced(count: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int))


def sizes_chart(sizes: np.ndarray, by_size: np.ndarray) -> Markup:
    count = len(sizes)
    x, y = _Axis(0, count, 66, 466), _Axis(0, sizes.max() * 1.05, 160, 8)
    if count > 2 * _MOST_NUMBERED:
        places = _spaced(count)
        outline = _path(x(places), y(sizes[by_size[places]]))
        marks: Any = tag("path.area", d=f"{outline}H{x.stop}V{y.start}H{x.start}Z")
        below = _below(x, y, "clusters, from the largest", x.ticks(1))
    else:
        marks = [
            tag(
                f"rect.{colour(cluster)}",
                tag("title", f"Cluster {cluster}: {counted(sizes[cluster], 'row')}"),
                x=x(place + 0.12),
                y=y(sizes[cluster]),
                width=round(0.76 * x.length / count, 1),
                height=round(y.start - y(sizes[cluster]), 1),
            )
            for place, cluster in enumerate(by_size)
        ]
        ticks = [(x(place + 0.5), cluster) for place, cluster in enumerate(by_size)]
        below = _below(x, y, "cluster, from the largest", ticks if count <= 24 else [])
    return _chart("Rows in each cluster", 200, _grid(x, y, 1), marks, below)


def convergence_chart(history: np.ndarray) -> Markup:
    x, y = _Axis(0.5, len(history) + 0.5, 66, 466), _around(history, 160, 8)
    places = _spaced(len(history))
    xs, ys = x(places + 1), y(history[places])
    dots = [tag("circle.dot", cx=xs[at], cy=ys[at], r=3) for at in range(len(xs)) if len(xs) <= 40]
    line, below = tag("path.line", d=_path(xs, ys)), _below(x, y, "iteration", x.ticks(1))
    return _chart("Inertia at each iteration", 200, _grid(x, y), line, dots, below)


def restarts_chart(inertias: np.ndarray) -> Markup:
    """NaN marks a run whose inertia is not known."""
    runs, best = np.flatnonzero(np.isfinite(inertias)), np.nanargmin(inertias)
    x, y = _Axis(0.5, len(inertias) + 0.5, 66, 466), _around(inertias[runs], 160, 8)
    dots = [
        tag(
            "circle.dot" if run == best else "circle.ring",
            tag("title", f"Run {run + 1}: {number(inertias[run], 8)}"),
            cx=x(run + 1),
            cy=y(inertias[run]),
            r=4.5,
        )
        for run in np.union1d(runs[_spaced(len(runs))], [best])
    ]
    below = _below(x, y, "run", x.ticks(1))
    return _chart("Final inertia of each run", 200, _grid(x, y), dots, below)


def map_chart(
    points: np.ndarray,
    labels: np.ndarray,
    describe: Callable[[int], str],
    linked: Sequence[int],
    names: list[str] | None,
) -> Markup:
    """With `names`, the axes are columns. Without, they are unlabelled and have one scale."""
    x = _around(points[:, 0], 66 if names else 0, 754 if names else 760)
    y = _around(points[:, 1], 440 if names else 480, 8 if names else 0)
    frame = None
    if names:
        up = tag("text", names[1][:60], x=x.start + 6, y=16)
        frame = joined(_grid(x, y), _below(x, y, names[0][:60], x.ticks()), up)
    else:
        unit = max((axis.high - axis.low) / abs(axis.length) for axis in (x, y))
        x, y = (_at_scale(axis, unit) for axis in (x, y))
    places = np.column_stack([x(points[:, 0]), y(points[:, 1])]).round().astype(int)
    numbers: list[Markup] = []
    groups, taken = [], np.empty((0, 2))
    clusters, counts = np.unique(labels, return_counts=True)
    for cluster in clusters[np.argsort(-counts, kind="stable")].tolist():
        own, title = places[labels == cluster], tag("title", describe(cluster))
        link = f"#cluster-{cluster}" if cluster in linked else None
        dots = "".join(f"M{across} {down}h0" for across, down in own.tolist())
        groups.append(tag(f"a.{colour(cluster)}", title, tag("path", d=dots), href=link))
        middle = np.median(own, axis=0).clip([14, 12], [746, 468])
        if len(numbers) < _MOST_NUMBERED and (np.abs(taken - middle) > (36, 16)).any(axis=1).all():
            numbers.append(tag("text.middle.mark", cluster, x=middle[0], y=middle[1] + 5))
            taken = np.vstack([taken, middle])
    marks = tag("g.points", groups, stroke_width=5 if len(labels) > 500 else 8)
    return _chart("A map of a sample of the rows", 480, frame, marks, numbers, width=760)


def _at_scale(axis: _Axis, unit: float) -> _Axis:
    middle, half = (axis.low + axis.high) / 2, unit * abs(axis.length) / 2
    return axis._replace(low=middle - half, high=middle + half)
