"""A Dask cluster whose workers have one GPU each. The client needs neither one nor PyTorch."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..parts.part import Needs, Part
from ..parts.parts import Merge, Parts, Visit
from .names import Device, GpuWorkers, check_installed, gpu_named, names_in


def _visit(name: str, visit: Visit, part: Part) -> Any:
    check_installed()
    from .placing import visit_on_gpu

    return visit_on_gpu(name, visit, part)


class GpuCluster(Parts):
    def __init__(self, parts: Parts, device: Device) -> None:
        name, *others = names_in(device)
        if others:
            raise ValueError("On a cluster, use device='cuda', and give each worker one GPU.")
        super().__init__(parts.extent, parts.budget, parts.workers)
        with contextlib.suppress(ValueError):  # Else it works on its samples with the CPU.
            self.workers = GpuWorkers(parts.workers.n_threads, gpu_named(name).name)
        self._parts, self._name = parts, name

    def fold(self, visit: Visit, merge: Merge, needs: Needs) -> Any:
        return self._parts.fold(partial(_visit, self._name, visit), merge, needs)

    def each(self, visit: Visit, needs: Needs) -> Iterator[Any]:
        return self._parts.each(partial(_visit, self._name, visit), needs)

    def column(self, visit: Visit, needs: Needs) -> Any:
        return self._parts.column(partial(_visit, self._name, visit), needs)
