"""Kernels that find pairs of similar rows. All are imported here, to be compiled together."""

from . import dense, lists, routing, sparse

__all__ = ["dense", "lists", "routing", "sparse"]
