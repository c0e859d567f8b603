"""The top of the page: the main figures, and charts of the clustering as a whole."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...data.checks import as_dense
from .charts import N_COLOURS, convergence_chart, map_chart, restarts_chart, sizes_chart
from .findings import Findings
from .markup import Markup, counted, joined, number, percent, tag
from .projection import plane_of

# Runs whose inertias are this close to the best are said to agree with it.
_AGREEMENT = 0.001


def facts(findings: Findings) -> Markup:
    is_text, profile = findings.fitted.columns.coded.is_text, findings.profile
    shown = {
        "Documents" if is_text else "Rows": f"{findings.n_rows:,}",
        "Terms" if is_text else "Columns": f"{findings.width:,}",
        "Clusters": f"{findings.n_clusters:,}",
        "Inertia": number(findings.inertia, 5)
        if findings.inertia < 1e10
        else f"{findings.inertia:.4g}",
        "Mean distance": number(profile.distances.sum() / (profile.weights.sum() or 1)),
    }
    notes = []
    if n_empty := np.count_nonzero(profile.sizes == 0):
        notes.append(f"Clusters that have none of these rows: {n_empty:,}.")
    if findings.n_zero_rows:
        kind = "Documents with no known term" if is_text else "Rows of zeros"
        notes.append(
            f"{kind}: {findings.n_zero_rows:,}. They have no cosine, count in cluster 0 at "
            "distance 1, and are neither on the map nor among the examples."
        )
    if not np.array_equal(profile.sizes, profile.weights):
        notes.append("Means, distances and inertia are weighted. Sizes and the map count rows.")
    tiles = (tag("div", tag("dt", name), tag("dd", value)) for name, value in shown.items())
    return joined(tag("dl.facts", tiles), (tag("p.note", note) for note in notes))


def _figure(name: str, title: str, chart: Markup | None, caption: str) -> Markup:
    return tag("figure", tag("h3", title), chart, tag("figcaption", caption), id=name)


def charts(findings: Findings, by_size: np.ndarray, attributes: dict[str, Any]) -> Markup:
    sizes = findings.profile.sizes
    spread = (
        f"The largest has {counted(sizes.max(), 'row')}, the median {number(np.median(sizes), 3)} "
        f"and the smallest {sizes.min():,}."
    )
    return tag(
        "div.charts",
        _figure("sizes", "Cluster sizes", sizes_chart(sizes, by_size), spread),
        _figure("convergence", "Convergence", *_convergence(attributes)),
        _figure("restarts", "Restarts", *_restarts(attributes)),
    )


def _convergence(attributes: dict[str, Any]) -> tuple[Markup | None, str]:
    history = np.asarray(attributes.get("inertia_history_", ()), np.float64)
    has_history = len(history) > 0 and np.isfinite(history).all()
    if not has_history and "n_steps_" in attributes:
        steps, size = counted(attributes["n_steps_"], "step"), attributes.get("batch_size_")
        batches = f" of {counted(size, 'row')}" if size else ""
        return None, f"It took {steps}{batches}. Mini-batch fits record no inertia on the way."
    if not has_history and "n_iter_" not in attributes:
        return None, "The model has no record of its iterations."
    course = counted(len(history) or attributes["n_iter_"], "iteration")
    ending = (
        f"It converged after {course}."
        if attributes.get("converged_")
        else f"It had not converged after {course}: raise max_iter."
    )
    if not has_history:
        return None, ending
    return convergence_chart(history), f"Inertia during the fit. {ending}"


def _restarts(attributes: dict[str, Any]) -> tuple[Markup | None, str]:
    inertias = np.asarray(attributes.get("restart_inertias_", ()), np.float64)
    known = inertias[np.isfinite(inertias)]
    if len(known) == 0:
        return None, "The model has no record of restarts."
    if len(inertias) == 1:
        return (
            None,
            "There was one run. To see if the start matters, give -k a number and --n-init 10.",
        )
    n_agreeing = np.count_nonzero(known <= known.min() * (1 + _AGREEMENT))
    caption = f"Final inertia. {n_agreeing:,} of {len(known):,} runs came within 0.1% of the best"
    if n_agreeing < len(known) and known.min() > 0:
        caption += f", and the worst is {percent(known.max() / known.min() - 1)} above it"
    return restarts_chart(inertias), caption + "."


def map_figure(findings: Findings, describe: Callable[[int], str], linked: Sequence[int]) -> Markup:
    sample, fitted = findings.sample.rows, findings.fitted
    if sample is None:
        return _figure("map", "Map", None, "No row has a direction.")
    count, names = len(sample.labels), None
    which = f"A random sample of {count:,} of the {findings.n_rows:,} rows"
    which = f"All {counted(count, 'row')}" if count == findings.n_rows else which
    if findings.width <= 2 and findings.moments is not None:
        values = as_dense(fitted.in_user_units(sample.values)).astype(np.float64)
        points = np.column_stack([values, sample.numbers])[:, :2]
        names = [*(fitted.names or [f"column {at}" for at in range(findings.width)]), "row"]
        caption = f"{which}."
    else:
        points, share = plane_of(sample.values, sample.labels, fitted.metric)
        caption = (
            f"{which}, on the plane in which the clusters lie farthest apart. It shows "
            f"{percent(share)} of their variance, so clusters that overlap here may still be apart."
        )
    chart = map_chart(points, sample.labels, describe, linked, names)
    repeats = " Colours repeat." if findings.n_clusters > N_COLOURS else ""
    return _figure("map", "Map", chart, f"{caption} Point at a cluster to pick it out.{repeats}")
