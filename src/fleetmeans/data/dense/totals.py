"""Adding rows to their clusters' sums, in an order that the number of threads does not change."""

from typing import TYPE_CHECKING

import numpy as np

from ...kernels.dense.sums import move_rows
from ..workers import Workers

if TYPE_CHECKING:
    from .rows import DenseRows

_ALL_ROWS, _NO_LABELS = np.empty(0, np.int64), np.empty(0, np.int32)
_MOST_RANGES = 16  # Each looks at every label.


def add_rows(
    rows: "DenseRows",
    totals: np.ndarray,
    labels: np.ndarray,
    listed: np.ndarray | None = None,
    old_labels: np.ndarray = _NO_LABELS,
) -> None:
    """Add all rows, or those `listed`, to their `labels`, and take them from any `old_labels`.

    Threads share out the rows where each share dwarfs a table of sums, and else the clusters.
    """
    matrix, n_clusters, (frame, length, offsets) = rows.matrix, len(totals), rows.geometry
    count, numbers = (rows.n_rows, _ALL_ROWS) if listed is None else (len(listed), listed)
    if count == 0:
        return
    n_parts = min(max(count // (4096 + 128 * n_clusters), 1), 64)
    tables = [totals, *np.zeros((n_parts - 1, *totals.shape))] if n_parts > 1 else [totals]
    cost = 2 * matrix.row_cost * count
    n_ranges = _cluster_ranges(matrix.workers, cost, n_parts, n_clusters)
    offsets = offsets if offsets.any() else offsets[:0]

    def task(worker: int, start: int, stop: int) -> None:
        mine = np.empty(min(count, 4096), np.uint32)
        for part, share in (divmod(piece, n_ranges) for piece in range(start, stop)):
            move_rows(
                matrix.source, rows.kernel_weights, labels, numbers, old_labels, frame.origin,
                offsets, length, tables[part], matrix.vectors[worker], mine,
                count * part // n_parts, count * (part + 1) // n_parts,
                n_clusters * share // n_ranges, n_clusters * (share + 1) // n_ranges,
            )  # fmt: skip

    n_pieces = n_parts * n_ranges
    matrix.workers.run(task, n_pieces, cost / n_pieces)
    for table in tables[1:]:
        totals += table


def _cluster_ranges(workers: Workers, cost: float, n_parts: int, n_clusters: int) -> int:
    if not workers.worth_sharing(cost) or n_parts >= 2 * workers.n_threads:
        return 1
    return min(workers.n_threads, n_clusters, _MOST_RANGES)
