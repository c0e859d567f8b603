"""What every file of named columns offers."""

import abc
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from ..spans import WHOLE, Span

SAMPLE_ROWS = 200


class Chunk(NamedTuple):
    table: pa.Table
    where: Callable[[int], str]  # names the file and the place of one of the table's rows
    blank_lines: Sequence[int] = ()  # those that were left out for having only separators


class TableFile(abc.ABC):
    """Holds no open file, and can be pickled."""

    name: str
    sample: pa.Table  # the first rows. Text that spells numbers has been read as numbers.
    has_header = True  # If not, the columns are named 0, 1, 2 and so on.
    is_text = False  # If so, any column can be read as numbers or as text.
    spells_floats = False  # If so, floats that are not read as numbers come as their text.
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return self.sample.column_names

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The names that are alike but for case and spacing."""
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(name.strip().casefold(), []).append(name)
        return alike

    def drop_sample(self) -> None:
        """Keep only its types: there may be thousands of shards."""
        self.sample = pa.Table.from_batches([], self.sample.schema)

    @abc.abstractmethod
    def chunks(
        self, numbers: list[str], others: list[str], size: int, span: Span = WHOLE
    ) -> Iterator[Callable[[], Chunk]]:
        """Jobs, which any thread may run, that each decode about `size` bytes of these columns.

        `others` keep their exact text. An empty cell in `numbers` is a null.
        """


def by_row(name: str, first: int) -> Callable[[int], str]:
    return lambda row: f"{name}, row {first + row}"
