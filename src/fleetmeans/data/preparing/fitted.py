"""A model's centres, with all else that it takes to read rows for them."""

from typing import Any, NamedTuple

from ...io.errors import Tell
from ..memory import Budget
from ..reading.dataset import Dataset
from ..reading.reader import Reader
from ..reading.shard import Columns
from .preparation import Preparation


class Fitted(NamedTuple):
    centers: Any  # among the prepared rows
    metric: str
    columns: Columns
    preparation: Preparation | None
    is_plain: bool  # whether inertia is of distances, and not of their squares

    @property
    def names(self) -> list[str] | None:
        """Of the centres' columns."""
        return self.preparation.names if self.preparation else self.columns.names

    @property
    def n_inputs(self) -> int:
        return self.preparation.n_inputs if self.preparation else self.centers.shape[1]

    def in_user_units(self, points: Any) -> Any:
        return self.preparation.in_user_units(points) if self.preparation else points

    def reader(
        self,
        dataset: Dataset,
        budget: Budget,
        n_threads: int | None,
        tell: Tell,
        wants_ids: bool = False,
    ) -> Reader:
        """Finds the model's columns, and gives prepared rows however it is read."""
        coded = self.columns.coded
        if dataset.coded.names and not (coded.names and coded.is_text == dataset.coded.is_text):
            kind = "text" if dataset.coded.is_text else "categories"
            raise ValueError(f"The model was not fitted on {kind}, so it cannot read any.")
        reader = Reader(dataset, budget, n_threads, tell, self.columns, wants_ids)
        if self.preparation:
            reader.step = self.preparation.step(reader.states_width)
        return reader
