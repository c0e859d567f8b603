"""The options that choose k-medians or k-medoids in place of k-means."""

import dataclasses
from typing import Annotated, Any

import typer

from ..algorithms.robust.settings import MedianSettings, MedoidSettings
from ..algorithms.settings import ExactSettings, MiniBatchSettings
from .common import flag_for, naming_flags

_METHODS: dict[str, Any] = {"kmedians": MedianSettings, "kmedoids": MedoidSettings}

Method = Annotated[
    str, typer.Option(help="kmeans; or kmedians or kmedoids, which resist outliers.")
]
MaxOutliers = Annotated[
    float | None,
    typer.Option(help="With those: the share of rows that may be remote.  [default: 0.05]"),
]
SampleSize = Annotated[
    str | None,
    typer.Option(metavar="N|all", help="With kmedoids: rows to search.  [default: 20,000]"),
]


def robust_settings(options: dict[str, Any]) -> Any:
    """None for k-means. Options that were not given are None."""
    method = options["method"]
    if method != "kmeans" and method not in _METHODS:
        rule = f"it must be kmeans, kmedians or kmedoids, not {method!r}."
        raise typer.BadParameter(rule, param_hint="--method")
    kind, given = _METHODS.get(method), {n: v for n, v in options.items() if v is not None}
    if given["device"] == "cpu":
        del given["device"]
    others = {"max_outliers", "sample_size"}
    if kind:
        kinds = ExactSettings, MiniBatchSettings
        others |= {field.name for each in kinds for field in dataclasses.fields(each)}
        others = others.difference(kind.parameters) | (
            {"minibatch"} if given["minibatch"] else set()
        )
    for name in sorted(others & given.keys()):
        raise typer.BadParameter(f"it cannot go with --method {method}.", param_hint=flag_for(name))
    if kind is None:
        return None
    chosen = {name: given[name] for name in kind.parameters if name in given}
    if (size := chosen.get("sample_size")) is not None:
        chosen["sample_size"] = int(size) if size.isdecimal() else None if size == "all" else size
    with naming_flags():
        return kind(**chosen)


def settings_class_of(estimator: str) -> Any:
    """What checks the parameters of a saved model."""
    return next((kind for kind in _METHODS.values() if kind.estimator == estimator), ExactSettings)
