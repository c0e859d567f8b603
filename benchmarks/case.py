"""What a benchmark case is."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

US = "fleetmeans"


def peer_environment():
    """With the widest vectors for the peers' BLAS.

    The OpenBLAS in FAISS's wheel does not know the newest processors, and would fall back to SSE.
    """
    cpus = Path("/proc/cpuinfo")
    flags = cpus.read_text().split() if cpus.exists() else []
    kinds = [
        kind for flag, kind in (("avx512vl", "SkylakeX"), ("avx2", "Haswell")) if flag in flags
    ]
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return kept | ({"OPENBLAS_CORETYPE": kinds[0]} if kinds else {})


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
