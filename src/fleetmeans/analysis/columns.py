"""Reading columns of a table that are not clustered, such as a score or a document's text."""

from collections.abc import Iterator
from typing import Any

from ..data.memory import Budget


def runs_of(file: Any, name: str, budget: Budget, as_numbers: bool = False) -> Iterator[Any]:
    """One column of a `TableFile`, as Arrow arrays."""
    numbers, others = ([name], []) if as_numbers else ([], [name])
    for job in file.chunks(numbers, others, budget.batch_bytes):
        yield from job().table[name].chunks
