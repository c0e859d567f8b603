"""FasterPAM's search (Schubert and Rousseeuw, Information Systems 101, 2021).

As in the paper, each candidate is tried against all medoids at once, and a swap is made as soon as
it is found. Here candidates come in blocks, and distances are computed when needed and not stored.
"""

import itertools
from collections.abc import Callable

import numpy as np

from ...data.robust.pairs import Pairs, changes_of
from ...kernels.robust.swaps import Service

_BLOCK = 512
# A swap must gain more than rounding could, or two equal medoids would swap for ever.
_LEAST_GAIN = 1e-12


class Swaps:
    """Medoids, which are row numbers, and how they serve the rows."""

    def __init__(self, pairs: Pairs, weights: np.ndarray, medoids: np.ndarray) -> None:
        self.medoids, self._pairs = medoids.copy(), pairs
        self._table = pairs.distances(medoids)
        n_rows = pairs.n_rows
        self._service = Service(
            np.empty(n_rows, np.int32), np.empty(n_rows), np.empty(n_rows), weights
        )
        self._serve(np.arange(n_rows))

    def nearest_first(self) -> np.ndarray:
        """All rows, by their rank in distance within their cluster: central ones help most."""
        labels, nearest = self._service.labels, self._service.nearest
        order = np.lexsort((nearest, labels))
        sizes = np.bincount(labels)
        ranks = np.arange(len(order)) - (sizes.cumsum() - sizes)[labels[order]]
        return order[(ranks / sizes[labels[order]]).argsort(kind="stable")]

    def descend(
        self,
        candidates: np.ndarray,
        max_passes: int,
        passed: Callable[[int, float, int], None] = lambda *_: None,
    ) -> tuple[int, bool]:
        """Swap until no candidate helps. Return the passes begun, and whether that was reached.

        `passed` is told each pass's number, the loss and the number of swaps.
        """
        blocks = np.split(candidates, range(_BLOCK, len(candidates), _BLOCK))
        n_idle = 0
        for number in itertools.count():
            n_swaps = 0
            for block in blocks:
                made = self._try_block(block)
                n_swaps, n_idle = n_swaps + made, 0 if made else n_idle + 1
                if n_idle == len(blocks):
                    break
            passed(number, self.loss, n_swaps)
            if n_idle == len(blocks) or number + 1 == max_passes:
                break
        return number + 1, n_idle == len(blocks)

    def _try_block(self, block: np.ndarray) -> int:
        pairs, count, n_swaps, n_vain = self._pairs, len(self.medoids), 0, 0
        waiting = pairs.hopeful(block[~np.isin(block, self.medoids)], self._service, count)
        while len(waiting):
            made = self._try_exactly(waiting[: pairs.batch])
            waiting, n_swaps = waiting[pairs.batch :], n_swaps + made
            n_vain += 0 if made else pairs.batch
            if n_vain > _BLOCK // 4:
                pairs.sharpen()
            if made or n_vain > _BLOCK // 4:
                waiting, n_vain = pairs.hopeful(waiting, self._service, count), 0
        return n_swaps

    def _try_exactly(self, candidates: np.ndarray) -> int:
        distances, n_swaps = self._pairs.distances(candidates), 0
        while True:
            changes = changes_of(distances, self._service, len(self.medoids))
            changes[:, (candidates[:, None] == self.medoids).any(axis=1)] = 0
            place, candidate = np.unravel_index(changes.argmin(), changes.shape)
            if not changes[place, candidate] < -_LEAST_GAIN * self.loss:
                return n_swaps
            arriving = distances[:, candidate]
            touched = np.minimum(self._table[:, place], arriving) <= self._service.second
            self.medoids[place], self._table[:, place] = candidates[candidate], arriving
            self._serve(np.flatnonzero(touched))
            n_swaps += 1

    def _serve(self, rows: np.ndarray) -> None:
        service, table, each = self._service, self._table[rows], np.arange(len(rows))
        service.labels[rows] = labels = table.argmin(axis=1)
        service.nearest[rows] = table[each, labels]
        table[each, labels] = np.inf
        service.second[rows] = table[each, table.argmin(axis=1)]
        self.loss = float((service.nearest * service.weights).sum())
