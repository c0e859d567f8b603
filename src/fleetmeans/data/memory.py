"""How much memory a fit may use, and how that is shared out."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..kernels.arrays import BLOCK

# Any machine has this much, so smaller jobs need not ask it.
ALWAYS_FREE = 64 << 20
# Python with Numba, scikit-learn and Arrow loaded.
_LIBRARIES = 320_000_000
# Measured on Zen 5: a larger part is no faster.
_LARGEST_PART = 256 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _installed() -> int:
    import psutil

    texts = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()]
    return min([psutil.virtual_memory().total, *(int(text) for text in texts if text.isdecimal())])


def allowance(wanted: int, limit: int | None) -> int:
    """`wanted` bytes, cut to a limit or else to a quarter of what the process may use."""
    if limit is None and wanted <= ALWAYS_FREE:
        return wanted
    return min(wanted, _installed() // 4 if limit is None else limit)


def suit_lanes(n_clusters: int, width: float) -> bool:
    """Whether dense rows are searched with no codes and one bound, one in each vector lane.

    Measured on Zen 5. Past this, tiles and groups of centres save more than their upkeep. A product
    quantiser's 256 centres of 8 columns must fall within it.
    """
    return width <= 8192 and n_clusters <= 14 + 2450 / (width + 2)


def keeps_lanes(n_clusters: int, width: float, itemsize: int) -> bool:
    """As `suit_lanes`, for a fit. Reading long rows on every pass costs more than making codes."""
    return width * itemsize < 768 and suit_lanes(n_clusters, width)


def suit_boxes(n_clusters: int, width: float) -> bool:
    """Whether a fit repays packing dense rows into boxes. Measured on Zen 5."""
    return width <= 4 and n_clusters >= 4 * 2**width


def state_bytes(width: float, n_clusters: int) -> tuple[float, float]:
    """About what an exact fit keeps for each dense row: its codes and labels, and its bounds."""
    if suit_boxes(n_clusters, width):
        return 24 + 4.5 * width, 0
    if n_clusters and keeps_lanes(n_clusters, width, 8):
        return 24 + width / 2, 0  # Rows that are small integers have codes even so.
    return width + 64, 4 * min(n_clusters / 32 + 1, max(32, width))


@dataclass
class Budget:
    """`n_clusters` is 0 where nothing is kept for each row but a label and a distance."""

    limit: int | None = None
    scratch_dir: str | os.PathLike[str] | None = None
    n_clusters: int = 0

    @cached_property
    def working(self) -> int:
        """What is left for arrays. With no limit, half of what the process could still take."""
        if self.limit is not None:
            return max(self.limit - _LIBRARIES, self.limit // 3)
        import psutil

        return max(_installed() - psutil.Process().memory_info().rss, 4 * ALWAYS_FREE) // 2

    def allows(self, size: float) -> bool:
        return (self.limit is None and size <= ALWAYS_FREE) or size <= self.working

    def share(self, divisor: int, most: int) -> int:
        return most if self.allows(most * divisor) else self.working // divisor

    @property
    def batch_bytes(self) -> int:
        """What one thread of a reader decodes at once."""
        return max(self.share(64, 8 << 20) if self.limit is not None else 8 << 20, 1 << 16)

    @property
    def part_bytes(self) -> int:
        """One part is worked on while the next is read, and the rest is for what they keep."""
        return self.share(4, _LARGEST_PART)

    def row_needs(self, width: float, is_sparse: bool) -> float:
        """Bytes besides the row itself, with half of the bounds that it could use."""
        if is_sparse or not self.n_clusters:
            return 128 if is_sparse else 48
        codes, bounds = state_bytes(width, self.n_clusters)
        return codes + bounds / 2

    def rows_in_part(self, row_bytes: float, width: float, is_sparse: bool) -> int:
        size = 3 * row_bytes + 128 if is_sparse else row_bytes + 48
        if self.n_clusters and not is_sparse:
            size = row_bytes + sum(state_bytes(width, self.n_clusters))
        n_rows = int(self.part_bytes / size)
        return n_rows // BLOCK * BLOCK or max(n_rows, 256)

    def for_bounds(self, n_rows: int, width: int, held: int) -> int | None:
        """The limit on the table of bounds of rows in memory, of which `held` bytes were read."""
        needs = held + n_rows * state_bytes(width, 0)[0]
        if needs <= ALWAYS_FREE:
            return self.limit
        return max(int(self.working - needs), 0)
