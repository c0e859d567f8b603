"""Each row's nearest centre, found on one GPU or several."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from ..checks import as_centers, as_dense, check_values, naming_rows
from ..dense.finder import DenseFinder
from ..dense.frame import choose_frame, spread_sample
from ..workers import Workers, in_order
from .array import DeviceArray, names_for, on_host, wrapped
from .device import Gpu
from .groups import Groups
from .names import Device, gpu_named
from .placing import part_rows
from .points import Points, frame_on
from .search import Search


class _Prepared:
    """The centres on one GPU."""

    def __init__(self, gpu: Gpu, centers: np.ndarray) -> None:
        self.frame = frame_on(gpu, choose_frame(centers[spread_sample(len(centers), 64)])[0])
        self.centers, self.groups = gpu.send(centers, torch.float64), Groups(gpu, len(centers))
        self.encoded = self.groups.encoded(self.centers, self.frame)
        gpu.wait()  # A later query may come on another stream.


class GpuFinder:
    """Implements `Finder`. More than the nearest centre is found on the CPU."""

    def __init__(self, centers: Any, spherical: bool, device: Device) -> None:
        self.width, self._spherical, self._device = centers.shape[1], spherical, device
        self._centers = as_centers(as_dense(centers), "cluster_centers_", spherical)
        self._prepared: dict[str, _Prepared] = {}

    @cached_property
    def _on_cpu(self) -> DenseFinder:
        return DenseFinder(self._centers, self._spherical)

    def labels(self, X: Any, n_threads: int | None) -> np.ndarray:
        labels = np.empty(len(X), np.int32)
        self._search(wrapped(X), Workers(n_threads), labels)
        return labels

    def nearest(self, X: Any, top: int, n_threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        if top > 1:
            return self._on_cpu.nearest(on_host(X), top, n_threads)
        labels, squares = np.empty(len(X), np.int32), np.empty(len(X))
        self._search(wrapped(X), Workers(n_threads), labels, squares)
        return labels[:, None], squares[:, None]

    def distances(self, X: Any, n_threads: int | None) -> np.ndarray:
        return self._on_cpu.distances(on_host(X), n_threads)

    def _search(self, rows: DeviceArray, workers: Workers, *answers: np.ndarray) -> None:
        """Write the labels, and the squares if there is an array for them."""
        gpus = [gpu_named(name) for name in names_for(rows, self._device)][: len(rows)]
        edges = [len(rows) * number // len(gpus) for number in range(len(gpus) + 1)]
        shards = (
            partial(self._search_shard, gpu, rows, range(start, stop), workers, answers)
            for gpu, start, stop in zip(gpus, edges, edges[1:], strict=False)
        )
        list(in_order(shards, len(gpus) if len(gpus) > 1 else 0))

    def _search_shard(
        self, gpu: Gpu, rows: DeviceArray, shard: range, workers: Workers, answers: Any
    ) -> None:
        if gpu.name not in self._prepared:
            self._prepared[gpu.name] = _Prepared(gpu, self._centers.astype(np.float64))
        prepared, step = self._prepared[gpu.name], part_rows(gpu, rows.shape[1], rows.dtype)

        def uploaded(start: int) -> tuple[int, DeviceArray]:
            stop = min(start + step, shard.stop)
            piece = rows if stop - start == len(rows) else rows.cut(start, stop)
            piece.upload(gpu, workers)
            return start, piece

        uploads = (partial(uploaded, start) for start in shard[::step])
        for start, piece in in_order(uploads, int(len(shard) > step)):
            points = Points(gpu, piece.tensor(gpu, workers), prepared.frame, self._spherical)
            if int(points.faults):  # A bad row would be measured against every centre.
                with naming_rows(None, start):
                    check_values(piece)
            search = Search(points, prepared.groups)
            search.run(prepared.centers, encoded=prepared.encoded)
            found = gpu.fetch(*(search.labels.clamp_(min=0), search.squares)[: len(answers)])
            for answer, some in zip(answers, found, strict=True):
                answer[start : start + len(some)] = some
