"""The options that say how to fit, and the settings that they make."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ..algorithms.limits import ALGORITHMS, METRICS, SCALES, SCHEDULES, SEEDINGS
from ..algorithms.settings import ExactSettings, MiniBatchSettings
from .common import Seed, flag_for, naming_flags
from .groups import Group
from .inputs import Resources
from .methods import MaxOutliers, Method, SampleSize, robust_settings


def _setting(name: str, text: str, *flags: str, **options: Any) -> Any:
    """An option that is None unless given, because its default depends on `--minibatch`."""
    exact, batched = (getattr(kind, name, "") for kind in (ExactSettings, MiniBatchSettings))
    if exact == "":
        text, default = f"With --minibatch: {text}", batched
    else:
        default = exact if batched in ("", exact) else f"{exact}, or {batched} with --minibatch"
    return typer.Option(
        *flags, help=text if default is None else f"{text}  [default: {default}]", **options
    )


Scale = Annotated[
    str | None, _setting("scale", f"Bring columns to one scale: {', '.join(SCALES)}.")
]
Fill = Annotated[
    str | None, _setting("fill", "What stands in for missing numbers.", metavar="mean|median|N")
]


def parsed_fill(text: str | None) -> str | float | None:
    with contextlib.suppress(ValueError):
        return float(text or "")
    return text


class Choices(NamedTuple):
    """Options by the settings' names. Those that were not given are None."""

    options: dict[str, Any]
    minibatch: bool
    init_path: Path | None

    def settings(self, machine: Resources, **more: Any) -> Any:
        kind = MiniBatchSettings if self.minibatch else ExactSettings
        other = ExactSettings if self.minibatch else MiniBatchSettings
        options = self.options | machine._asdict() | more
        if robust := robust_settings(options):
            return robust
        names = [field.name for field in dataclasses.fields(kind)]
        for field in dataclasses.fields(other):
            if field.name not in names and options.get(field.name) is not None:
                rule = (
                    "it cannot go with --minibatch." if self.minibatch else "it needs --minibatch."
                )
                raise typer.BadParameter(rule, param_hint=flag_for(field.name))
        chosen = {name: options[name] for name in names if options.get(name) is not None}
        for name in chosen.keys() & {"batch_size", "max_no_improvement"}:
            text = chosen[name]
            chosen[name] = (
                int(text) if text.isdecimal() else None if text.lower() == "none" else text
            )
        if chosen.get("l1_epsilon") and "l1_radius" not in chosen:
            raise typer.BadParameter("it needs --l1-radius.", param_hint="--l1-epsilon")
        with naming_flags():
            return kind(**chosen)


def _choices(
    seed: Seed = None,
    init: Annotated[
        str | None, _setting("init", f"{', '.join(SEEDINGS)}, or a file of centres.")
    ] = None,
    n_init: Annotated[int | None, _setting("n_init", "Starts to take the best of.")] = None,
    max_iter: Annotated[int | None, _setting("max_iter", "The most passes in a run.")] = None,
    tol: Annotated[
        float | None, _setting("tol", "Stop at this squared shift, relative to the mean variance.")
    ] = None,
    algorithm: Annotated[str | None, _setting("algorithm", ", ".join(ALGORITHMS))] = None,
    metric: Annotated[
        str | None, _setting("metric", ", ".join(METRICS) + "; or manhattan, for kmedoids.")
    ] = None,
    scale: Scale = None,
    fill: Fill = None,
    max_cluster_size: Annotated[
        int | None, _setting("max_cluster_size", "The most rows in a cluster.")
    ] = None,
    balance: Annotated[
        float | None, _setting("balance", "Even out sizes: 0.1 is mild and 1 strong.")
    ] = None,
    max_rows_per_cluster: Annotated[
        int | None,
        _setting("max_rows_per_cluster", "Train on a sample of this many rows a cluster."),
    ] = None,
    method: Method = "kmeans",
    max_outliers: MaxOutliers = None,
    sample_size: SampleSize = None,
    minibatch: Annotated[
        bool, typer.Option("--minibatch", help="Learn from small random batches.")
    ] = False,
    batch_size: Annotated[
        str | None, _setting("batch_size", "rows in a step.", metavar="N|auto")
    ] = None,
    schedule: Annotated[str | None, _setting("schedule", ", ".join(SCHEDULES))] = None,
    n_passes: Annotated[
        float | None, _setting("n_passes", "how much the decay schedule reads.")
    ] = None,
    max_steps: Annotated[int | None, _setting("max_steps", "take exactly this many steps.")] = None,
    max_no_improvement: Annotated[
        str | None,
        _setting("max_no_improvement", "stop after this many idle steps.", metavar="N|none"),
    ] = None,
    init_size: Annotated[int | None, _setting("init_size", "rows to draw the seeds from.")] = None,
    reassignment_ratio: Annotated[
        float | None,
        _setting(
            "reassignment_ratio", "reseed centres with less than this share of the most rows."
        ),
    ] = None,
    compute_labels: Annotated[
        bool | None, _setting("compute_labels", "label every row, or only estimate the inertia.")
    ] = None,
    l1_radius: Annotated[
        float | None, _setting("l1_radius", "make centres sparse, with at most this L1 norm.")
    ] = None,
    l1_epsilon: Annotated[
        float | None, _setting("l1_epsilon", "the share by which that norm may be passed.")
    ] = None,
) -> Choices:
    options = locals() | {"random_state": seed, "fill": parsed_fill(fill)}
    if init and init not in ("auto", *SEEDINGS) and (Path(init).suffix or Path(init).exists()):
        return Choices(options | {"init": None}, minibatch, Path(init))
    return Choices(options, minibatch, None)


Training = Annotated[Choices, Group(_choices)]
