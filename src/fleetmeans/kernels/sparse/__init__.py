"""Kernels for sparse rows. All are imported here so that the first fit compiles them together."""

from . import learning, measures, search, sums

__all__ = ["learning", "measures", "search", "sums"]
