"""How much memory a fit may spend on bounds."""

from pathlib import Path

# Any machine has this much, so smaller tables need not ask it.
_ALWAYS_FREE = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def allowance(wanted: int, memory_limit: int | None) -> int:
    """`wanted` bytes, cut to the user's limit or else to a quarter of what the process may use."""
    if memory_limit is not None:
        return min(wanted, memory_limit)
    if wanted <= _ALWAYS_FREE:
        return wanted
    import psutil

    texts = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()]
    limits = [int(text) for text in texts if text.isdecimal()]
    return min(wanted, min([psutil.virtual_memory().total, *limits]) // 4)
