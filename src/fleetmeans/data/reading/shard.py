"""One file or other source of rows, whose header has been read."""

import abc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...io.spans import Span
from ..checks import as_matrix, check_present, naming_rows
from ..parts.blocks import Batch, Mapped
from .dataset import Coded
from .oddities import Oddity


class Noted(NamedTuple):
    """A batch, with what was odd among its rows or was left out of them."""

    batch: Batch
    oddities: list[Oddity]


Job = Callable[[], Batch | Mapped | Noted]


class Columns(NamedTuple):
    """What a model remembers of the columns that it was fitted on, to find them again by name."""

    names: list[str] | None = None  # if each column is a number
    vector: str | None = None  # if they are one column of vectors
    coded: Coded = Coded()

    def attributes(self) -> dict[str, Any]:
        names = None if self.names is None else [*self.names, *self.coded.names]
        found = {"feature_names_in_": names, "vector_column_": self.vector}
        return {name: value for name, value in found.items() if value is not None}

    @classmethod
    def of(cls, attributes: dict[str, Any]) -> "Columns":
        names = attributes.get("feature_names_in_")
        return cls(
            None if names is None else list(map(str, names)), attributes.get("vector_column_")
        )


class Shard(abc.ABC):
    """Can be pickled, if its source is a file."""

    name: str
    width: int | None = None  # None if it is known only once the rows are read
    is_empty = False
    is_sparse = False
    allows_missing = False  # If so, missing numbers are NaN, and no error.
    states_width = True  # SVM-light does not: every column after its largest id is zero.

    @abc.abstractmethod
    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        """Each gives about `size` bytes of checked rows, or any number of mapped ones."""


def checked(values: Any, name: str, first: int, allows_missing: bool = False) -> Any:
    with naming_rows(name, first):
        matrix = as_matrix(values, name)
        check_present(matrix, allows_missing)
    return matrix
