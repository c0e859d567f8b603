"""Whether there is room for work that cannot be streamed."""

from .memory import ALWAYS_FREE
from .parts.parts import Parts


def check_room(
    parts: Parts, size: float, purpose: str, remedy: str, spare: float = ALWAYS_FREE / 64
) -> None:
    """Raise unless `size` more bytes fit beside the rows that have been read.

    Up to `spare` bytes pass under any limit.
    """
    budget = parts.budget
    if size <= spare or budget.allows(size + parts.held_bytes):
        return
    left = max(budget.working - parts.held_bytes, 0)
    limit = "the default memory limit" if budget.limit is None else "the memory limit"
    raise ValueError(
        f"{purpose} needs about {size / 1e6:,.0f} MB, and {limit} leaves {left / 1e6:,.0f} MB. "
        f"Raise memory_limit, or {remedy}."
    )
