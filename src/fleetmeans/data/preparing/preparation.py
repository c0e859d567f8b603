"""What was learned about a user's columns, which turns any batch of them into rows to cluster."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import as_matrix, check_values, check_width, is_sparse, naming_rows
from ..parts.blocks import widened
from ..reading.oddities import Oddity
from ..reading.shard import Columns
from ..reading.steps import Step
from ..workers import Workers
from .advice import empty_documents
from .scaling import Scaling

if TYPE_CHECKING:
    from ..reading.terms import Terms
    from .coding import Vocabulary

_VALUES_AT_ONCE = 1 << 16


@dataclass(eq=False, repr=False)
class Preparation:
    """Has a vocabulary, or else a scaling of the numbers, or categories after them, or both."""

    columns: Columns  # what it reads
    n_numbers: int = 0
    scaling: Scaling | None = None
    categories: list["Terms"] = field(default_factory=list)
    vocabulary: "Vocabulary | None" = None

    def __repr__(self) -> str:
        return f"<Preparation of {self.width:,} {'terms' if self.vocabulary else 'columns'}>"

    @property
    def width(self) -> int:
        """Of the prepared rows."""
        if self.vocabulary:
            return len(self.vocabulary.terms)
        return self.n_numbers + sum(map(len, self.categories))

    @property
    def n_inputs(self) -> int:
        """How many columns it reads."""
        return self.n_numbers + len(self.columns.coded.names)

    @property
    def names(self) -> list[str]:
        """Of the prepared columns: terms, or numeric columns and then `column=category`."""
        if self.vocabulary:
            return self.vocabulary.terms.strings().tolist()
        names = list(self.columns.names or (f"x{place}" for place in range(self.n_numbers)))
        for column, known in zip(self.columns.coded.names, self.categories, strict=True):
            names += [f"{column}={category}" for category in known.strings().tolist()]
        return names

    def metric(self, asked: str) -> str:
        """Documents are compared by cosine."""
        if self.vocabulary and asked == "manhattan":
            raise ValueError(
                "Documents cannot be grouped by Manhattan distance, which KMedians uses: nearly "
                "all would go to one cluster. Use KMeans or KMedoids, which compare them by cosine."
            )
        return "cosine" if self.vocabulary else asked

    def in_user_units(self, points: Any) -> Any:
        """Prepared rows or centres, unscaled. Categories stay shares, and terms stay weights."""
        if self.scaling is None:
            return points
        return self.scaling.padded(self.width - self.n_numbers).unscaled(points)

    def from_user_units(self, points: Any, name: str = "X") -> Any:
        """The inverse of `in_user_units`."""
        check_values(points := as_matrix(points, name), name)
        if points.shape[1] != self.width:
            widths = f"{points.shape[1]} columns, but the prepared rows have {self.width}"
            raise ValueError(f"{name} has {widths}.")
        if self.scaling is None:
            return points
        return self.scaling.padded(self.width - self.n_numbers).scaled(points)

    def apply(self, values: Any) -> Any:
        """A batch's values as a reader gives them, as prepared rows."""
        return self.finished(self.coded(values))

    def coded(self, values: Any) -> Any:
        """The first half of `apply`, which needs no scaling and gives a matrix."""
        if self.vocabulary:
            return self.vocabulary.rows(values.counts[0])
        if not self.categories:
            return values
        from .coding import with_codes

        return with_codes(values.numbers, values.counts, self.categories)

    def finished(self, values: Any, workers: Workers | None = None) -> Any:
        """The second half."""
        if self.scaling is not None:
            values = self._scaled(values, workers or Workers(1))
        if not self.categories:
            return values
        from .coding import one_hot

        return one_hot(values, list(map(len, self.categories)))

    @cached_property
    def _of_coded(self) -> Scaling:
        assert self.scaling is not None
        return self.scaling.padded(len(self.categories)) if self.categories else self.scaling

    def _scaled(self, values: Any, workers: Workers) -> Any:
        scaling = self._of_coded
        if is_sparse(values) and scaling.offsets is None:
            return scaling.apply(values)
        check_width(values, width := len(scaling.scales))
        out, step = np.empty(values.shape, scaling.dtype), _VALUES_AT_ONCE // width + 1

        def task(_: int, start: int, stop: int) -> None:
            for first in range(start, stop, step):
                with naming_rows(None, first):
                    scaling.apply(values[first : first + step], out[first : first + step])

        workers.run(task, len(out), 2.0 * width, step)
        return out

    def _of_any_width(self, values: Any) -> Any:
        """Columns past the model's have no scale. They add alike to every distance."""
        rows = self.apply(widened(values, self.width)[:, : self.width])
        if values.shape[1] <= self.width:
            return rows
        from scipy import sparse

        return sparse.hstack([sparse.csr_array(rows), values[:, self.width :]], "csr", rows.dtype)

    def step(self, states_width: bool = True) -> Step:
        """For a `Reader`."""
        fills = self.scaling is not None and self.scaling.fills is not None
        growth, oddity_in = (4.0, empty_documents) if self.vocabulary else (1.0, None)
        if self.categories:
            growth = min(self.width, self.n_numbers + 64) / (self.n_numbers + len(self.categories))
            oddity_in = self._unseen_categories
        return Step(self.apply if states_width else self._of_any_width, fills, growth, oddity_in)

    def _unseen_categories(self, rows: Any) -> Oddity:
        known = rows[:, self.n_numbers :].sum(axis=1)
        meaning = "a category that the fit did not see, which counts as none of them."
        return Oddity(meaning, int(np.count_nonzero(known < len(self.categories))))
