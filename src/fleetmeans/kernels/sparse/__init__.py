"""Kernels for sparse rows. All are imported here so that the first fit compiles them together."""

from . import filling, learning, measures, search, sums

__all__ = ["filling", "learning", "measures", "search", "sums"]
