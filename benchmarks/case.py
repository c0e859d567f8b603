"""What a benchmark case is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

US = "fleetmeans"
# These are unset: a forced core type would take the widest vectors away from the peers' BLAS.
FORCED_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

# Takes a seed and does the timed work. What it returns is scored by the case's objective.
Job = Callable[[int], Any]


@dataclass
class Case:
    """One piece of work. A contender takes the loaded data and does what is not to be timed."""

    name: str
    title: str
    load: Callable[[], Any]
    contenders: dict[str, Callable[[Any], Job]]
    objective: Callable[[Any, Any], float] | None = None
    seeds: int = 1  # The objective is the mean over this many.
    environment: dict[str, str] = field(default_factory=dict)
    approximate: tuple[str, ...] = ()  # Peers that are shown but do other work, so set no ratio.
    # Takes the data and our result, and returns a remark, or raises if the result is wrong.
    audit: Callable[[Any, Any], str] | None = None
    quick: bool = False


@dataclass
class SelfTimed:
    """What a job returns when it has timed the work itself, as another program does."""

    seconds: float
    result: Any


class Unavailable(Exception):
    """A peer cannot run here."""
