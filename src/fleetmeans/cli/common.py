"""Options and messages that commands share."""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ..algorithms.limits import InvalidParameterError

Labels = Annotated[
    Path | None,
    typer.Option(help="Write each row's cluster: .npy, or with id and distance .parquet or .csv."),
]
Top = Annotated[int, typer.Option(min=1, help="Write this many nearest centres for each row.")]
Threads = Annotated[
    int | None, typer.Option("--threads", "--n-threads", help="[default: every core]")
]
Seed = Annotated[int | None, typer.Option(help="Makes the result repeatable.")]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress bar.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]

_FLAGS = {"n_clusters": "-k", "random_state": "--seed", "n_threads": "--threads"}


def flag_for(parameter: str) -> str:
    return _FLAGS.get(parameter, "--" + parameter.replace("_", "-"))


@contextlib.contextmanager
def naming_flags() -> Iterator[None]:
    """Report a bad parameter by its flag."""
    try:
        yield
    except InvalidParameterError as error:
        raise typer.BadParameter(error.rule, param_hint=flag_for(error.name)) from error


def check_top(top: int, n_clusters: int) -> None:
    if top > n_clusters:
        raise typer.BadParameter(f"there are only {n_clusters} centres.", param_hint="--top")


def given(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path is not None]


def warn(message: str | None) -> None:
    if message:
        print(f"Warning: {message}", file=sys.stderr)


def print_summary(summary: dict[str, Any], sentence: str, as_json: bool) -> None:
    print(json.dumps(summary, default=str) if as_json else sentence)
