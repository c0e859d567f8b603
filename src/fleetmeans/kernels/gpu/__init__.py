"""Triton functions from tensors to tensors. `docs/gpu.md` maps them.

Triton's interpreter runs programs one at a time and has no warps, so it cannot check these rules:

- Programs share memory only through integer atomics, whose result does not depend on their order.
- Several warps may each load their own copy of a value. So a barrier stands between loading an
  address and storing to it.
- An offset that grows with the rows or the centres is widened to 64 bits before it is multiplied.
- A Python float would arrive as float32, so float64 numbers are passed in tensors.
"""
