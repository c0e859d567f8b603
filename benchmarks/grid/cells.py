"""The cells of the grid, and their rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

_WIDTHS = 1, 2, 3, 6, 10, 16, 32, 50, 100, 128, 384, 768, 1536, 4096
_LAYOUTS = "float64", "float32", "float32", "float16", "uint8", "Fortran", "DataFrame", "sparse"
_VALUES = "clustered", "clustered", "uniform", "heavy-tailed", "badly scaled", "duplicates"
_METHODS = "fit", "fit", "fit", "seeded fit", "partial_fit", "predict", "transform", "score"
_INTERFACES = ("estimator",) * 9 + ("file", "file", "Dask", "command")
# Limits that keep the slowest peer to some seconds a cell.
_MOST_VALUES, _MOST_TERMS, _MOST_DISTANCES = 6e7, 2.5e11, 4e7
ITERATIONS, BATCHES, SPARSE_WIDTH = 10, 10, 30_000


class Cell(NamedTuple):
    n_rows: int
    width: int  # for sparse rows, the values in each
    k: int
    layout: str
    values: str
    method: str
    interface: str = "estimator"
    weighted: bool = False
    cosine: bool = False

    @property
    def iterations(self):
        return ITERATIONS if self.k < 20_000 else 2

    def __str__(self):
        shape = f"{self.n_rows:,} × {self.width:,}"
        if self.layout == "sparse":
            shape = f"{self.n_rows:,} rows of {self.width} values"
        extras = ["weights"] * self.weighted + ["cosine"] * self.cosine
        extras += [self.interface] * (self.interface != "estimator")
        return ", ".join([self.method, shape, f"k={self.k:,}", self.layout, self.values, *extras])

    def is_affordable(self):
        passes = {"fit": self.iterations, "seeded fit": 12 * self.iterations}.get(self.method, 1)
        slowness = {"sparse": 24, "float32": 1, "Fortran": 1}.get(self.layout, 2)
        return (
            self.k <= self.n_rows / (4 * BATCHES if self.method == "partial_fit" else 4)
            and self.n_rows * self.width * (1 + 4 * (self.layout == "sparse")) <= _MOST_VALUES
            and self.n_rows * (self.k + 16) * (self.width + 24) * passes * slowness <= _MOST_TERMS
            and (self.method != "transform" or self.n_rows * self.k <= _MOST_DISTANCES)
            and (self.layout != "sparse" or (6 <= self.width <= 128 and self.k <= 1000))
            and (self.width > 2 or not self.cosine)
            and (self.interface != "file" or self.n_rows * self.width >= 2e6)
            and (self.interface != "Dask" or 1e5 <= self.n_rows <= 1e6 and self.k <= 300)
        )


_CORNERS = [
    Cell(100, 4, 2, "float64", "clustered", "seeded fit"),
    Cell(10_000_000, 2, 8, "float32", "clustered", "fit"),
    Cell(10_000_000, 1, 2, "float64", "uniform", "predict"),
    Cell(140_000, 8, 65_536, "float32", "clustered", "fit"),
    Cell(20_000, 128, 65_536, "float32", "clustered", "predict"),
    Cell(10_000, 4096, 100, "float32", "clustered", "fit"),
]


def cells(count, seed):
    random, found = np.random.default_rng(seed), list(_CORNERS)

    def pick(options):
        return options[random.integers(len(options))]

    def spread(low, high):
        return int(float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.2g}"))

    while len(found) < count:
        interface, method, layout = pick(_INTERFACES), pick(_METHODS), pick(_LAYOUTS)
        weighted, cosine = (random.random(2) < 0.2).tolist()
        if interface != "estimator":
            method = "seeded fit" if interface == "command" else "fit"
            layout, weighted, cosine = pick(["float32", "float64"]), False, False
        rest = layout, pick(_VALUES), method, interface
        rest += weighted and method not in ("predict", "transform"), cosine
        drawn = (
            Cell(spread(100, 1e7), pick(_WIDTHS), spread(2, 65_536), *rest) for _ in range(999)
        )
        found.append(next(cell for cell in drawn if cell.is_affordable()))
    return found


def _values(cell, n_rows, random):
    shape = n_rows, cell.width
    if cell.values == "uniform":
        return random.random(shape, np.float32)
    n_blobs = min(max(cell.k // 2, 3), 1000)
    rows = random.standard_normal(shape, np.float32)
    rows += random.standard_normal((n_blobs, cell.width), np.float32)[
        random.integers(n_blobs, size=n_rows)
    ]
    if cell.values == "heavy-tailed":
        rows *= np.minimum(1 + random.pareto(1.5, (n_rows, 1)), 300).astype(np.float32)
    elif cell.values == "badly scaled":
        rows *= (10 ** random.uniform(-2, 3, cell.width)).astype(np.float32)
    elif cell.values == "duplicates":
        rows[2 * cell.k :] = rows[
            random.integers(max(n_rows // 20, 2 * cell.k), size=n_rows) % n_rows
        ][2 * cell.k :]
    return rows


def rows_of(cell):
    """The rows, first centres as an array, and weights."""
    random = np.random.default_rng(cell[:3])
    n_rows = max(cell.n_rows, cell.k)
    rows = _values(cell, n_rows, random)
    if cell.layout == "sparse":
        terms = (SPARSE_WIDTH ** random.random(rows.shape)).astype(np.int32)
        terms[:, ::2] += 997 * random.integers(cell.k, size=(n_rows, 1), dtype=np.int32)
        starts = np.arange(n_rows + 1, dtype=np.int32) * cell.width
        parts = np.abs(rows).ravel().astype(np.float64), terms.ravel() % SPARSE_WIDTH, starts
        rows = sparse.csr_array(parts, (n_rows, SPARSE_WIDTH))
        rows.sum_duplicates()
    elif cell.layout == "uint8":
        rows = (128 + rows * (40 / rows[:10_000].std())).clip(1, 255).astype(np.uint8)
    elif cell.layout == "Fortran":
        rows = np.asfortranarray(rows)
    else:
        rows = rows.astype("float64" if cell.layout == "DataFrame" else cell.layout, copy=False)
    first = rows[: cell.k].toarray() if cell.layout == "sparse" else rows[: cell.k]
    first = np.array(first, np.float32 if rows.dtype == np.float32 else np.float64, order="C")
    rows = rows[: cell.n_rows] if n_rows > cell.n_rows else rows
    if cell.layout == "DataFrame":
        import pandas as pd

        rows = pd.DataFrame({f"x{place}": column for place, column in enumerate(rows.T)})
    return rows, first, random.uniform(0.5, 2, cell.n_rows) if cell.weighted else None
