"""From counted cells to rows: TF-IDF for documents, and one column for each category."""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.terms.documents import weigh_terms
from ..reading.terms import Counts, Terms

# With more categories than this, rows are sparse, so that their size does not grow with the count.
MOST_DENSE_CATEGORIES = 64


class Vocabulary(NamedTuple):
    terms: Terms
    rarities: np.ndarray  # each term's inverse document frequency

    def rows(self, counts: Counts) -> Any:
        from scipy.sparse import csr_array

        counted = counts.counted
        starts, terms = np.empty_like(counted.starts), np.empty_like(counted.terms)
        values, rarities = np.empty(len(terms), np.float32), np.require(self.rarities, None, "W")
        weigh_terms(counted, self.terms.find(counts.terms), rarities, starts, terms, values)
        used = slice(starts[-1])
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_array((values[used], terms[used], starts), (len(starts) - 1, len(rarities)))


def with_codes(numbers: np.ndarray, counts: list[Counts], categories: list[Terms]) -> np.ndarray:
    """The numbers, and then a column of each category's number, or -1 for one not known."""
    pairs = zip(categories, counts, strict=True)
    codes = [known.find(own.terms)[own.counted.terms] for known, own in pairs]
    return np.column_stack([numbers, *codes]).astype(np.float64, copy=False)


def one_hot(rows: np.ndarray, sizes: list[int]) -> Any:
    """Rows from `with_codes`, with a column for each category in place of the codes."""
    n_numbers = rows.shape[1] - len(sizes)
    firsts = n_numbers + np.cumsum([0, *sizes])
    codes = rows[:, n_numbers:].astype(np.int64)
    shape, places, known = (
        (len(rows), int(firsts[-1])),
        np.maximum(codes, 0) + firsts[:-1],
        codes >= 0,
    )
    if sum(sizes) <= MOST_DENSE_CATEGORIES:
        found = np.zeros(shape)
        found[:, :n_numbers] = rows[:, :n_numbers]
        np.put_along_axis(found, places, known, 1)
        return found
    from scipy.sparse import csr_array

    values = np.hstack([rows[:, :n_numbers], known]).ravel()
    columns = np.hstack([np.tile(np.arange(n_numbers), (len(rows), 1)), places]).ravel()
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return csr_array((values, columns, starts), shape)
