"""The scores of a sweep, as a figure."""

import os
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from ...io.atomic import Writer, write_files

FORMATS = ("png", "svg", "pdf")
_PANELS = {
    "inertia": "Inertia",
    "sharpness": "Sharpness of the elbow (higher is better)",
    "separation": "Separation (higher is better)",
    "silhouette": "Silhouette ± 2 errors (higher is better)",
    "calinski_harabasz": "Calinski-Harabasz (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}


def check_plot(path: Path | None) -> None:
    """Raise, before any long work, if a plot cannot be made."""
    if path is not None and path.suffix[1:].lower() not in FORMATS:
        raise ValueError(f"Cannot write {path}: a plot's name must end in .png, .svg or .pdf.")
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError("A plot needs Matplotlib: pip install matplotlib") from error


def figure_of(choice: Any) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure, ks = Figure((13, 7), layout="constrained"), choice.table["k"]
    figure.suptitle(textwrap.fill(choice.verdict, 130))
    panels = figure.subplots(2, 3).ravel()
    for panel, (name, title) in zip(panels, _PANELS.items(), strict=True):
        values = np.where(np.isfinite(choice.table[name]), choice.table[name], np.nan)
        panel.plot(ks, values, "o-", markersize=4)
        if name == "silhouette":
            margins = 2 * choice.table["silhouette_error"]
            panel.fill_between(ks, values - margins, values + margins, alpha=0.25)
        label = f"{'best' if choice.is_clear else 'guess'}: {choice.best_k}"
        panel.axvline(choice.best_k, color="C3", ls="-" if choice.is_clear else ":", label=label)
        panel.set(title=title, xlabel="k")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    at_elbow = choice.table["inertia"][ks == choice.elbow_k]
    panels[0].plot(choice.elbow_k, at_elbow, "D", color="C1", label=f"elbow: {choice.elbow_k}")
    panels[0].legend()
    return figure


def plot_writer(path: Path, figure: Any) -> Writer:
    return lambda file: figure.savefig(file, format=path.suffix[1:].lower())


def plotted(choice: Any, path: str | os.PathLike[str] | None) -> Any:
    target = None if path is None else Path(path)
    check_plot(target)
    figure = figure_of(choice)
    if target is not None:
        write_files({target: plot_writer(target, figure)})
    return figure
