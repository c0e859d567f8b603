"""Finding the nearest centres of rows on a GPU. Nothing here waits for it."""

from typing import NamedTuple

import torch

from ...kernels.arrays import ceil_div
from ...kernels.gpu.bounds import SEGMENT, follow_own, list_rows
from ...kernels.gpu.launch import dot_tile, launch, row_tile
from ...kernels.gpu.search import MOST_WORDS, nominate, score, settle
from .groups import GROUP_SIZE, Groups
from .points import Points

_SEGMENT: int = SEGMENT.value
_SCRATCH_SHARE = 1 / 32  # of the GPU's memory


def table_bytes(n_rows: int, n_centers: int) -> int:
    return 4 * ceil_div(n_rows, _SEGMENT) * _SEGMENT * ceil_div(n_centers, GROUP_SIZE)


class _Pass(NamedTuple):
    centers: torch.Tensor
    encoded: Points
    drifts: torch.Tensor | None
    group_drifts: torch.Tensor | None


class Search:
    """Rows' labels, and their bounds if those are kept. A row with no direction has label -1."""

    def __init__(self, points: Points, groups: Groups, keeps_bounds: bool = False) -> None:
        self.points, self.groups, self.keeps_bounds = points, groups, keeps_bounds
        gpu, n_rows = points.gpu, points.n_rows
        self.labels = gpu.empty(n_rows, torch.int32)
        self.squares = gpu.empty(n_rows, torch.float64)  # true only after a pass with no drifts
        self.runners_up: torch.Tensor | None = None
        self._upper = gpu.empty(n_rows, torch.float32)
        row_bytes = 6 * groups.n_groups + 8 * MOST_WORDS.value + 8
        n_segments = int(_SCRATCH_SHARE * gpu.room() / row_bytes / _SEGMENT)
        self._step = max(n_segments, 1) * _SEGMENT
        n_bounded = n_rows if keeps_bounds else min(n_rows, self._step)
        shape = ceil_div(n_bounded, _SEGMENT), groups.n_groups, _SEGMENT
        self._lower = gpu.empty(shape, torch.float32)

    def want_runners_up(self) -> None:
        """Have passes write lower bounds on the squared distances to all other centres."""
        self.runners_up = torch.empty_like(self.squares)

    def run(
        self,
        centers: torch.Tensor,
        drifts: torch.Tensor | None = None,
        encoded: Points | None = None,
    ) -> torch.Tensor:
        """Label the rows, and return how many distances that scored.

        `drifts` are float32 upper bounds, in the frame's units, on how far the float64 `centers`
        have moved since the last pass. `encoded` are the centres, if the caller has kept them.
        """
        points, groups = self.points, self.groups
        drifts = drifts if self.keeps_bounds else None
        if drifts is None:
            self.labels.fill_(-1)
            self.squares.fill_(1)
            self._upper.fill_(torch.inf)
            if points.norms is not None:
                self._upper.masked_fill_(points.norms == 0, -1)
        this = _Pass(
            centers,
            encoded or groups.encoded(centers, points.frame),
            drifts,
            None if drifts is None else groups.greatest(drifts),
        )
        starts = range(0, points.n_rows, self._step)
        return torch.stack([self._run_from(start, this) for start in starts]).sum()

    def _run_from(self, start: int, this: _Pass) -> torch.Tensor:
        points, groups, gpu = self.points, self.groups, self.points.gpu
        rows = slice(start, start + self._step)
        labels, upper = self.labels[rows], self._upper[rows]
        n_rows, n_groups, n_centers = len(labels), groups.n_groups, groups.n_centers
        first = start // _SEGMENT if self.keeps_bounds else 0
        lower = self._lower[first : first + ceil_div(n_rows, _SEGMENT)]
        n_cells = len(lower) * n_groups
        coded = points.codes[rows], points.terms[rows]
        coded_centers = this.encoded.codes, this.encoded.terms
        listed = gpu.empty(lower.shape, torch.int16), gpu.empty(n_cells, torch.int32)

        if this.drifts is None:
            homes, in_play = labels, (None, None)  # All are -1 until they are settled.
            n_scored = torch.full((), n_rows * n_centers, device=gpu.place)
        else:
            homes, needed = torch.empty_like(labels), gpu.empty(lower.shape[:2], torch.int32)
            tile = dot_tile(points.width, 4)
            launch(
                follow_own, ceil_div(n_rows, tile["ROWS"]), *coded, n_rows, *coded_centers,
                groups.places, this.drifts, labels, homes, upper, **tile,
            )  # fmt: skip
            launch(
                list_rows, n_cells, lower, upper, n_rows, n_groups, homes, this.group_drifts,
                *listed, needed,
            )  # fmt: skip
            in_play = listed
            n_scored = needed.sum() * GROUP_SIZE - needed[:, -1].sum() * (-n_centers % GROUP_SIZE)
        # With one product a tile, two small programs on a multiprocessor let the tensor cores work
        # for one while the other finishes its scores. A long product needs a tall tile instead.
        n_warps = 4 if points.width <= 128 else 8
        launch(
            score, n_cells, *coded, n_rows, *coded_centers, n_groups, *in_play, lower, upper,
            **dot_tile(points.width, n_warps),
        )  # fmt: skip

        launch(list_rows, n_cells, lower, upper, n_rows, n_groups, None, None, *listed, None)
        rivals = gpu.empty((n_rows, MOST_WORDS.value, 2), torch.int32), torch.zeros_like(labels)
        launch(
            nominate, n_cells, *coded, *coded_centers, n_groups, n_centers, homes,
            *listed, lower, upper, *rivals, **dot_tile(points.width, 4),
        )  # fmt: skip
        tile = row_tile(points.width)
        launch(
            settle, ceil_div(n_rows, tile["ROWS"]), *points.source(rows), n_rows, this.centers,
            n_centers, n_groups, groups.places, groups.order, points.frame, *rivals, labels,
            self.squares[rows], lower, upper, **tile,
        )  # fmt: skip
        if self.runners_up is not None:
            self.runners_up[rows] = (
                lower.amin(1).flatten()[:n_rows].double() / points.frame[-1]
            ) ** 2
        return n_scored
