"""A progress bar for a fit, on a terminal."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from ..algorithms.progress import SILENT, Progress


class _Bar(Progress):
    def __init__(self, bar: Any) -> None:
        self._bar, self._run = bar, ""
        self._task = bar.add_task("Preparing", total=None, detail="")

    def run_began(self, run: int, n_runs: int, max_iter: int) -> None:
        self._run, self._max_iter = f" (run {run + 1} of {n_runs})" if n_runs > 1 else "", max_iter

    def seeded(self, n_seeds: int, n_clusters: int) -> None:
        self._show("Seeding", n_seeds, n_clusters, "")

    def iterated(self, iteration: int, inertia: float, n_moved: int) -> None:
        self._show("Iterating", iteration + 1, self._max_iter, f"inertia {inertia:.6g}")

    def stepped(self, n_steps: int, mean_square: float) -> None:
        self._show("Stepping", n_steps, self._max_iter, f"inertia a row {mean_square:.6g}")

    def _show(self, stage: str, done: int, total: int, detail: str) -> None:
        text = stage + self._run
        self._bar.update(self._task, description=text, completed=done, total=total, detail=detail)


@contextlib.contextmanager
def progress_bar(quiet: bool) -> Iterator[Progress]:
    if quiet or not sys.stderr.isatty():
        yield SILENT
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[detail]}"),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield _Bar(bar)
