"""The options that say how many clusters to make: a number, or `auto`."""

import dataclasses
import re
from dataclasses import dataclass, field
from typing import Annotated, Any

import typer

from ..algorithms.robust.settings import RobustSettings
from ..algorithms.settings import ExactSettings
from ..analysis.sweep.request import DEFAULT_KS, SAMPLE_SIZE, checked_request
from .common import check_top, naming_flags, warn
from .groups import Group

_RUN = re.compile(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*")
_MOST_KS = 10_000
_SWEEP_FIELDS = ("random_state", "metric", "n_threads", "memory_limit", "scratch_dir", "n_init")

Ks = Annotated[
    str | None,
    typer.Option(help="The k to choose from, such as 2-30 or 5,10,20.  [default: 2-20]"),
]


def parsed_ks(text: str | None) -> list[int] | None:
    if text is None:
        return None
    ks: list[int] = []
    for piece in text.split(","):
        match = _RUN.fullmatch(piece)
        if not (run := match and range(int(match[1]), int(match[2] or match[1]) + 1)):
            rule = f"{piece!r} is neither a number nor a range such as 2-30."
            raise typer.BadParameter(rule, param_hint="--ks")
        if len(ks) + len(run) > _MOST_KS:
            raise typer.BadParameter(f"it lists more than {_MOST_KS:,}.", param_hint="--ks")
        ks += run
    return ks


@dataclass
class Count:
    n_clusters: int  # the largest that may be chosen, if `is_auto`
    is_auto: bool = False
    ks: list[int] | None = None
    top: int = 1
    summary: dict[str, Any] = field(default_factory=dict)  # of the choice, once it is made
    sentence: str = ""

    def check(self, settings: Any, has_centers: bool, top: int) -> None:
        if not self.is_auto:
            return
        self.top = top
        clashes = {
            "--method": isinstance(settings, RobustSettings),
            "--init with a file": has_centers,
            "--checkpoint": settings.checkpoint,
            "--device": settings.device != "cpu",
        }
        for flag in filter(clashes.get, clashes):
            raise typer.BadParameter(f"auto cannot go with {flag}.", param_hint="-k")
        with naming_flags():
            checked_request(ExactSettings(), self.ks, SAMPLE_SIZE)

    def fit(self, parts: Any, settings: Any, progress: Any) -> Any:
        """As `fit_parts`. With `auto`, that starts from the centres of the recommended k."""
        from ..algorithms.fitting import fit_parts

        if self.is_auto:
            from ..analysis.sweep.run import sweep

            plain = ExactSettings(**{name: getattr(settings, name) for name in _SWEEP_FIELDS})
            choice = sweep(parts, plain, self.ks, progress=progress)
            self.summary = {"is_clear": choice.is_clear, "clear_ks": choice.clear_ks}
            if choice.is_clear:
                self.sentence = f"{choice.verdict}\n"
            else:
                warn(choice.verdict)
            check_top(self.top, choice.best_k)
            start = {"n_clusters": choice.best_k, "init": choice.best.centers}
            settings = dataclasses.replace(settings, **start)
        return fit_parts(parts, settings, progress)


def _count(
    n_clusters: Annotated[
        str, typer.Option("-k", "--n-clusters", metavar="N|auto", help="How many clusters.")
    ],
    ks: Ks = None,
) -> Count:
    if n_clusters == "auto":
        listed = parsed_ks(ks)
        return Count(max(listed or DEFAULT_KS), True, listed)
    if ks is not None:
        raise typer.BadParameter("it needs -k auto.", param_hint="--ks")
    try:
        return Count(int(n_clusters))
    except ValueError:
        rule = f"{n_clusters!r} is neither an integer nor auto."
        raise typer.BadParameter(rule, param_hint="-k") from None


HowMany = Annotated[Count, Group(_count)]
