"""Waiting briefly for another thread, without the GIL and without going to sleep."""

from .arrays import I64_1D
from .jit import hot_kernel
from .vectors import Memory, Value, emitted

_LOOKS = 1_500_000  # About 0.1 ms on Zen 5.


@emitted("int64")
def _look(counter: Memory) -> Value:
    return counter.shared(0)


@hot_kernel
def await_change(counter: I64_1D, seen: int, flags: I64_1D) -> None:
    """Set the `flags`, now that the GIL is free, and wait a moment for `counter[0]` to change."""
    for at in range(len(flags)):
        flags[at] = 1
    looks = 0
    while looks < _LOOKS and _look(counter) == seen:
        looks += 1
