"""Dividing dense rows into cells by k-means, and giving each row its nearest few."""

from typing import NamedTuple

import numpy as np

from ...algorithms.lloyd import cluster
from ...algorithms.settings import ExactSettings
from ...data.checks import check_values
from ...data.dense.encoded import Encoding
from ...data.dense.frame import choose_frame
from ...data.dense.panels import PackedCenters, grouped_order
from ...data.parts.blocks import Batch
from ...data.parts.local import in_memory
from ...data.parts.part import Part
from ...data.queries import Query
from ...data.workers import Workers
from ...kernels.arrays import BLOCK, aligned
from ...kernels.dense.encoding import Frame
from ...kernels.dense.panels import PANEL
from ...kernels.dense.source import source_of
from ...kernels.dense.tile import LIST_PADDING
from ...kernels.pairs.routing import NOT_FINITE, ROUTED_ROWS, UNCLEAR, RouteScratch, route_rows

# Cells need only be compact, and not converged.
_ITERATIONS = 4


class Cells(NamedTuple):
    centers: np.ndarray  # float64. Neighbours have close numbers, so that they share a shelf.
    frame: Frame
    probes: int

    def of_part(self, part: Part, encoding: Encoding | None = None) -> np.ndarray:
        """Each row's `probes` nearest cells, nearest first. A row of zeros has NO_DIRECTION."""
        values, workers, (n_cells, width) = part.values, part.workers, self.centers.shape
        encoding = encoding or Encoding(self.frame, BLOCK, stored=False)
        panels, source = PackedCenters(self.centers).panels(self.frame, workers), source_of(values)
        cells = np.empty((len(values), self.probes), np.uint16)

        def task(worker: int, start: int, stop: int) -> None:
            scratch, sketch = _scratch(len(panels.words), width), encoding.sketch(worker)
            route_rows(source, self.frame, sketch, panels, cells, scratch, start, stop)

        workers.run(task, len(values), width + n_cells * (width + 64) / 500, ROUTED_ROWS)
        if len(bad := np.flatnonzero(cells[:, 0] == NOT_FINITE)):
            check_values(values, rows=bad)
        unclear = np.flatnonzero(cells[:, 0] == UNCLEAR)
        exactly = Query(self.centers, "cosine", top=self.probes)
        for start in range(0, len(unclear), 8 * BLOCK):
            rows = unclear[start : start + 8 * BLOCK]
            cells[rows] = exactly(values[rows], workers.n_threads)[0]
        return cells


def _scratch(n_panels: int, width: int) -> RouteScratch:
    rows = np.zeros(ROUTED_ROWS + LIST_PADDING, np.int32)
    rows[:ROUTED_ROWS] = np.arange(ROUTED_ROWS)
    return RouteScratch(
        rows,
        aligned((n_panels * ROUTED_ROWS * PANEL,), np.float32),
        np.empty(ROUTED_ROWS, np.float32),
        aligned((n_panels * PANEL,), np.int32),
        np.empty(width),
    )


def one_cell(points: np.ndarray) -> Cells:
    """`points` are some rows of length 1, which need no other unit."""
    return Cells(points[:1], choose_frame(points)[0]._replace(unit=1.0), 1)


def trained_cells(
    sample: np.ndarray, n_cells: int, probes: int, single: Cells, workers: Workers
) -> Cells:
    """`sample` holds distinct rows in a random order."""
    if n_cells <= probes:
        return single
    settings = ExactSettings(
        n_cells, sample[:n_cells], max_iter=_ITERATIONS, metric="cosine", random_state=0
    )
    centers = cluster(in_memory(Batch(sample), workers), settings).centers.astype(np.float64)
    return Cells(centers[grouped_order(centers, 4, workers)], single.frame, probes)
