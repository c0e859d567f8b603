"""What a sweep over k returns."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...algorithms.result import Clustering

_FORMATS = {
    "k": ("k", "d"),
    "inertia": ("inertia", ".6g"),
    "silhouette": ("silhouette", ".3f"),
    "silhouette_error": ("error", ".3f"),
    "calinski_harabasz": ("Calinski-Harabasz", ".5g"),
    "davies_bouldin": ("Davies-Bouldin", ".3f"),
    "sharpness": ("sharpness", ".3g"),
    "separation": ("separation", ".3g"),
    "smallest": ("smallest", ",d"),
}


@dataclass(repr=False, eq=False)
class KChoice:
    """Printing one gives its table and its verdict.

    Attributes
    ----------
    best_k : int
        Only a guess, unless `is_clear`.
    is_clear : bool
    clear_ks : list of int
        Every k that the data clearly shows. Groups within groups give several.
    elbow_k : int
        Where the curve of inertia lies farthest below the line between its ends.
    verdict : str
    table : dict of ndarray
        Columns with a value for each k, which `pandas.DataFrame` takes.
    sample_size : int
        How many rows the silhouette and the separation were measured on.
    centers : dict
        The centres for each k.
    model : KMeans
        Fitted, with `best_k` clusters.
    """

    best_k: int
    clear_ks: list[int]
    elbow_k: int
    verdict: str
    table: dict[str, np.ndarray]
    sample_size: int
    n_rows: int
    centers: dict[int, Any]
    best: Clustering  # without labels
    model: Any = field(default=None, init=False)

    @property
    def is_clear(self) -> bool:
        return bool(self.clear_ks)

    def __repr__(self) -> str:
        return f"KChoice(best_k={self.best_k}, is_clear={self.is_clear}, elbow_k={self.elbow_k})"

    def __str__(self) -> str:
        columns = []
        for name, (title, form) in _FORMATS.items():
            cells = [title, *("-" if np.isnan(v) else format(v, form) for v in self.table[name])]
            columns.append([cell.rjust(max(map(len, cells))) for cell in cells])
        columns.append(["", *map(self._marks, self.table["k"])])
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        measured = f"{self.sample_size:,} of the {self.n_rows:,} rows"
        return "\n".join([*lines, "", f"The silhouette is measured on {measured}.", self.verdict])

    def _marks(self, k: int) -> str:
        marks = {
            "best" if self.is_clear else "guess": k == self.best_k,
            "clear": k in self.clear_ks and k != self.best_k,
            "elbow": k == self.elbow_k,
        }
        return ", ".join(mark for mark, applies in marks.items() if applies)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the scores, which is saved if there is a `path`."""
        from .plot import plotted

        return plotted(self, path)
