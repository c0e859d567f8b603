"""The options of a search for near-duplicates, and their limits."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ...algorithms.settings import InvalidParameterError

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
        rules = {
            "threshold": (
                isinstance(threshold, Real) and 0 < float(threshold) <= 1,
                "a cosine similarity above 0 and at most 1",
            ),
            "keep": (self.keep in ("highest", "lowest"), "'highest' or 'lowest'"),
            "probes": (
                probes == "all" or (isinstance(probes, Integral) and int(probes) >= 1),
                "'all' or an integer of at least 1",
            ),
        }
        for name, (holds, wanted) in rules.items():
            if not holds:
                got = getattr(self, name)
                raise InvalidParameterError(name, f"must be {wanted}. Got {got!r} instead.")
        if self.keep == "lowest" and self.keep_by is None:
            raise InvalidParameterError("keep", "needs keep_by (--keep-by), which it refers to.")
