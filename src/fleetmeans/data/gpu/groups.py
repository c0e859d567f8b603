"""Centres in groups, encoded for the search."""

import torch

from ...kernels.arrays import ceil_div
from ...kernels.gpu.bounds import GROUP
from ...kernels.gpu.encoding import SQUARE, TINY
from .device import Gpu
from .points import Points

GROUP_SIZE: int = GROUP.value
_POWER_STEPS = 4
# Above every real score, and finite so that an infinite error can be taken from it.
_PADDING_SQUARE = 2.0**120


def _close_order(centers: torch.Tensor, frame: torch.Tensor) -> torch.Tensor:
    """Centres halved along their principal axis again and again, so that groups are compact.

    Some are repeated to make the halves equal. The order affects only speed.
    """
    count, width = centers.shape
    n_levels = (ceil_div(count, GROUP_SIZE) - 1).bit_length()
    order = torch.arange(GROUP_SIZE << n_levels, device=centers.device)
    points = ((centers - frame[:-1]) * frame[-1]).clamp(-1e6, 1e6).float()
    for level in range(n_levels):
        nodes = order.view(1 << level, -1)
        members = points[nodes % count]
        members -= members.mean(1, keepdim=True)
        heights = members[:, :, :1] + members[:, :, width // 2 :].sum(2, keepdim=True)
        for _ in range(_POWER_STEPS):
            heights = members @ torch.nn.functional.normalize(members.mT @ heights, dim=1)
        order = nodes.gather(1, heights[:, :, 0].argsort(dim=1, stable=True)).flatten()
    return order[order < count]


class Groups:
    """An order of the centres: `order` has each place's centre, and `places` the reverse."""

    def __init__(self, gpu: Gpu, count: int) -> None:
        self.gpu, self.n_centers, self.n_groups = gpu, count, ceil_div(count, GROUP_SIZE)
        self.order = self.places = torch.arange(count, dtype=torch.int32, device=gpu.place)

    def make_compact(self, centers: torch.Tensor, frame: torch.Tensor) -> None:
        order = _close_order(centers, frame)
        self.order, self.places = order.int(), order.argsort().int()

    def greatest(self, drifts: torch.Tensor) -> torch.Tensor:
        """Of each group's centres."""
        padded = torch.nn.functional.pad(drifts[self.order], (0, -self.n_centers % GROUP_SIZE))
        return padded.view(-1, GROUP_SIZE).amax(1)

    def encoded(self, centers: torch.Tensor, frame: torch.Tensor) -> Points:
        """By place, and padded to whole groups with centres that never score least."""
        placed = centers if self.order is self.places else centers[self.order]
        points = Points(self.gpu, placed, frame, room=self.n_groups * GROUP_SIZE)
        if len(padding := points.terms[self.n_centers :]):
            padding.fill_(TINY.value)
            padding[:, SQUARE.value].fill_(_PADDING_SQUARE)
        return points
