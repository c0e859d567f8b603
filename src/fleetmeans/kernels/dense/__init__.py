"""Kernels for dense rows. All are imported here so that the first fit compiles them together."""

from . import (
    boxes,
    direct,
    elkan,
    few_seeds,
    grouping,
    lanes,
    learning,
    ranking,
    routing,
    search,
    seeding,
    sorting,
    sums,
    transposing,
)

__all__ = [
    "boxes",
    "direct",
    "elkan",
    "few_seeds",
    "grouping",
    "lanes",
    "learning",
    "ranking",
    "routing",
    "search",
    "seeding",
    "sorting",
    "sums",
    "transposing",
]
