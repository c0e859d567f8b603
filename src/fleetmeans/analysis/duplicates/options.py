"""The options of a search for near-duplicates, and their limits."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ...algorithms.limits import InvalidParameterError, require

# Measured on sift. `docs/dedup.md` has the shares that are missed.
PROBES = 8


@dataclass
class Options:
    """`fleetmeans.dedup` documents them."""

    threshold: float
    keep_by: Any = None
    keep: str = "highest"
    probes: int | str = PROBES

    def __post_init__(self) -> None:
        threshold, probes = self.threshold, self.probes
        is_cosine = isinstance(threshold, Real) and 0 < float(threshold) <= 1
        require(is_cosine, "threshold", "a cosine similarity above 0 and at most 1", threshold)
        require(self.keep in ("highest", "lowest"), "keep", "'highest' or 'lowest'", self.keep)
        is_count = isinstance(probes, Integral) and int(probes) >= 1
        require(is_count or probes == "all", "probes", "'all' or an integer of at least 1", probes)
        if self.keep == "lowest" and self.keep_by is None:
            raise InvalidParameterError("keep", "needs keep_by (--keep-by), which it refers to.")
