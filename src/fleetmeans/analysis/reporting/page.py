"""The whole page. It has no script, and its policy forbids loading anything."""

from importlib import resources
from typing import Any

from ... import __version__
from . import overview
from .clusters import Clusters
from .findings import Findings
from .markup import Markup, counted, tag, user_text

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)


def page_of(findings: Findings, clusters: Clusters, attributes: dict[str, Any], name: str) -> str:
    """`attributes` are the model's fitted ones, and `name` is the input's."""
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    title = f"{counted(findings.n_clusters, 'cluster')} of "
    body = (
        tag("header", tag("h1", title, user_text(name, 80)), tag("p.soft", _measure(findings))),
        overview.facts(findings),
        overview.charts(findings, clusters.by_size, attributes),
        overview.map_figure(findings, clusters.describe, clusters.with_cards),
        clusters.table(),
        clusters.cards(),
        clusters.farthest(),
        tag("footer.soft", f"Made by fleetmeans {__version__}."),
    )
    head = tag("head", _HEAD, tag("title", title, name[:80]), tag("style", Markup(style)))
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"


def _measure(findings: Findings) -> str:
    fitted = findings.fitted
    is_scaled = fitted.preparation is not None and fitted.preparation.scaling is not None
    rows = "the rows as the model prepares them" if is_scaled else "the rows"
    rows = "the documents' TF-IDF weights" if fitted.columns.coded.is_text else rows
    if fitted.metric == "cosine":
        return f"Distances are between {rows}, scaled to length 1, so 1.41 is a right angle."
    units = " Values are shown in their own units." if is_scaled else ""
    return f"Distances are {fitted.metric.capitalize()}, between {rows}.{units}"
