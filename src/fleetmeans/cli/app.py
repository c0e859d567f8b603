"""The `fleetmeans` command."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from .. import __version__
from .choose_k import choose_k
from .dedup import dedup
from .demo import demo
from .fit import fit
from .groups import with_groups
from .predict import predict
from .report import report
from .sofia.flags import sofia

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit, predict, choose_k, report, dedup, demo):
    app.command()(with_groups(command))
app.command(no_args_is_help=True)(sofia)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fleetmeans {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fast, exact k-means."""


def main() -> None:
    # Numba and SciPy load a great many objects that live to the end. Searching them for garbage,
    # while they load and again at exit, took a quarter of a second on Zen 5.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="fleetmeans")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}"
        )
    except (ValueError, MemoryError) as error:
        sys.exit(f"Error: {error}")
