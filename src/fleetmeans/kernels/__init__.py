"""Numba functions from arrays to arrays. `docs/architecture.md` maps them."""
