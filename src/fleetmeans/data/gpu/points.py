"""Rows on a GPU with their codes, and what is measured and summed from them."""

import math
from typing import Any

import numpy as np
import torch

from ...kernels.arrays import ceil_div
from ...kernels.dense.sums import N_TALLIES
from ...kernels.gpu.encoding import N_TERMS, encode, measure_norms
from ...kernels.gpu.launch import launch, padded_width, row_tile
from ...kernels.gpu.source import measure_all, measure_own
from ...kernels.gpu.sums import join_runs, sum_runs
from ..checks import LARGEST_VALUE
from .device import Gpu

# Enough runs to fill a GPU, and few enough that their sums take little memory.
_MOST_RUNS, _SHORTEST_RUN = 16_384, 16


def frame_on(gpu: Gpu, frame: Any) -> torch.Tensor:
    """A frame from `dense.frame` as the kernels take it."""
    return gpu.send(np.append(frame.origin, frame.unit), torch.float64)


class Points:
    """Making these only queues work. `faults` tells, once fetched, whether a value is bad."""

    def __init__(
        self,
        gpu: Gpu,
        values: torch.Tensor,
        frame: torch.Tensor,
        spherical: bool = False,
        room: int = 0,
    ) -> None:
        """Codes and terms have `room` for at least that many rows."""
        self.gpu, self.values, self.frame = gpu, values, frame
        self.n_rows, self.width = values.shape
        self.norms = gpu.empty(self.n_rows, torch.float64) if spherical else None
        if spherical:
            self._launch(measure_norms)
        room, padded = max(room, self.n_rows), padded_width(self.width)
        self.codes = gpu.empty((room, padded), torch.int8)
        if (room, padded) != values.shape:
            self.codes.zero_()
        self.terms = gpu.empty((room, N_TERMS.value), torch.float32)
        self.squares = gpu.empty(self.n_rows, torch.float64)  # from the origin
        self.faults = gpu.empty(1, torch.int32).zero_()
        levels = min(127, math.isqrt((2**31 - 1) // self.width))  # Products must fit in int32.
        self._launch(
            encode, frame, self.codes, self.terms, self.squares, self.faults,
            LIMIT=LARGEST_VALUE, LEVELS=levels, PADDED=padded,
        )  # fmt: skip

    def source(self, rows: slice = slice(None)) -> tuple[Any, ...]:
        norms = None if self.norms is None else self.norms[rows]
        return self.values[rows], *self.values.stride(), norms

    def _launch(self, kernel: Any, *arguments: Any, **constants: Any) -> None:
        tile = row_tile(self.width)
        n_tiles = ceil_div(self.n_rows, tile["ROWS"])
        launch(kernel, n_tiles, *self.source(), self.n_rows, *arguments, **constants, **tile)

    def own_squares(self, centers: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        squares = self.gpu.empty(self.n_rows, torch.float64)
        self._launch(measure_own, centers, labels, squares)
        return squares

    def all_squares(self, centers: torch.Tensor) -> torch.Tensor:
        """Of shape (centres, rows)."""
        squares = self.gpu.empty((len(centers), self.n_rows), torch.float64)
        self._launch(measure_all, centers, len(centers), squares)
        return squares

    def totals(
        self,
        n_clusters: int,
        clusters: torch.Tensor,
        moves: torch.Tensor | None,
        weights: torch.Tensor | None,
        offsets: torch.Tensor,
    ) -> torch.Tensor:
        """What `moves` add to their `clusters`, of which negative ones are left out.

        A move is a row that joins, or -1 - row if it leaves. With None, every row joins.
        """
        gpu, tile = self.gpu, row_tile(self.width)
        clusters, order = clusters.sort(stable=True)
        numbers = torch.arange(n_clusters + 1, dtype=clusters.dtype, device=gpu.place)
        starts = torch.searchsorted(clusters, numbers)
        run_length = max(ceil_div(len(order), _MOST_RUNS), _SHORTEST_RUN)
        ends = ((starts.diff() + (run_length - 1)) // run_length).cumsum(0)
        first_runs = torch.nn.functional.pad(ends, (1, 0))
        # No fewer than there are, so that the host need not wait to learn their number.
        n_runs = len(order) // run_length + min(n_clusters, len(order))
        owners = torch.searchsorted(ends, torch.arange(n_runs, device=gpu.place), right=True)
        partial = gpu.empty((n_runs, self.width + N_TALLIES), torch.float64)
        launch(
            sum_runs, _n_tiles(n_runs, tile), *self.source(), weights, self.terms, offsets,
            order if moves is None else moves[order], starts, first_runs, owners, n_runs,
            run_length, n_clusters, partial, **tile,
        )  # fmt: skip
        totals = gpu.empty((n_clusters, self.width + N_TALLIES), torch.float64)
        tile = row_tile(self.width + N_TALLIES)
        launch(
            join_runs, _n_tiles(n_clusters, tile), partial, first_runs, n_clusters, totals, **tile
        )
        return totals


def _n_tiles(n_rows: int, tile: dict[str, int]) -> int:
    return ceil_div(n_rows, tile["ROWS"]) * ceil_div(tile["WIDTH"], tile["COLUMNS"])
