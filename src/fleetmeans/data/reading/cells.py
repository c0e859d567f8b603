"""Columns of text or categories, which are not rows of numbers until a preparation codes them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...io.errors import FileError
from ...io.tables.file import Chunk
from .dataset import Coded
from .terms import Counts, Strings, count_categories, count_documents


class Cells(NamedTuple):
    """Stands for a batch's values. Documents have one `Counts`, and categories one a column."""

    numbers: np.ndarray
    counts: list[Counts]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numbers.shape

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + sum(counts.nbytes for counts in self.counts)


def cells_of(chunk: Chunk, numbers: np.ndarray, coded: Coded) -> Cells:
    columns = [_as_text(chunk, name) for name in coded.names]
    if coded.is_text and len(columns) == 1:
        return Cells(numbers, [count_documents(Strings.of_arrow(columns[0]), coded.char_ngrams)])
    from pyarrow import compute

    if coded.is_text:
        whole = compute.binary_join_element_wise(*columns, _scalar("\n"))
        return Cells(numbers, [count_documents(Strings.of_arrow(whole), coded.char_ngrams)])
    trimmed = map(compute.utf8_trim_whitespace, columns)
    return Cells(numbers, [count_categories(Strings.of_arrow(column)) for column in trimmed])


def _scalar(text: str) -> Any:
    return Strings.of([text]).arrow()[0]


def _as_text(chunk: Chunk, name: str) -> Any:
    """A missing value is empty text."""
    column = chunk.table[name]
    try:
        text = column if column.type == pa.large_string() else column.cast(pa.large_string())
    except pa.ArrowException:
        raise FileError(
            f"{chunk.where(0)}, column {name!r}: it holds {column.type}, which is not text."
        ) from None
    text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text.fill_null(_scalar("")) if text.null_count else text
