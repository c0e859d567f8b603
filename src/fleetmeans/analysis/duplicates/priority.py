"""The order in which rows get the chance to be kept."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...data.reading.dataset import Dataset
from ...data.reading.reader import Reader
from ...data.reading.shard import Columns, Shard
from ...io.errors import FileError
from ..columns import runs_of


def order_by(keys: Any, n_rows: int, keep: str) -> np.ndarray:
    """Row numbers from the best key to the worst, then missing keys. Ties keep their order."""
    import pyarrow as pa
    from pyarrow import compute

    try:
        if not isinstance(keys, (pa.Array, pa.ChunkedArray)):
            keys = (
                keys.to_arrow() if hasattr(keys, "to_arrow") else pa.array(keys, from_pandas=True)
            )
        if pa.types.is_dictionary(keys.type):
            keys = keys.cast(keys.type.value_type)
        direction = "descending" if keep == "highest" else "ascending"
        order = compute.sort_indices(keys, sort_keys=[("", direction)])
    except (pa.ArrowException, TypeError) as error:
        raise ValueError(f"keep_by must be a column or one value for each row: {error}") from error
    if len(order) != n_rows:
        raise ValueError(f"keep_by has {len(order):,} values, but X has {n_rows:,} rows.")
    return np.from_dlpack(order).astype(np.int32)


class KeyedReader(Reader):
    """Also reads the column `keep_by`, which is not compared unless it is asked for by name."""

    def __init__(self, dataset: Dataset, *arguments: Any, keep_by: str, **options: Any) -> None:
        self._keep_by, self._are_numbers = keep_by, False
        self._runs: list[Any] = []
        super().__init__(dataset, *arguments, **options)

    def admitted(self, opened: Any) -> Shard | None:
        if isinstance(opened, Shard):
            raise FileError(f"{opened.name} is no table, so it has no column {self._keep_by!r}.")
        if len(opened.sample):
            self._read_keys(opened)
        return super().admitted(opened)

    def _met_shards(self) -> Iterator[Shard]:
        self._runs = []  # Documents may be read twice.
        return super()._met_shards()

    def _read_keys(self, file: Any) -> None:
        import pyarrow as pa
        from pyarrow import compute

        from ...data.reading.choice import column_named
        from ...data.reading.fields import is_numeric

        name = column_named(file, self._keep_by, by_place=True)
        if self.fields is None:
            self._leave_out(file, name)
            self._are_numbers = is_numeric(file.sample[name])
            if pa.types.is_string(file.sample[name].type):
                self.tell(f"{name!r} is ordered as text, which suits dates such as 2024-01-31.")
        for run in runs_of(file, name, self.budget, self._are_numbers):
            if self._are_numbers and not pa.types.is_primitive(run.type):
                try:
                    run = run.cast(pa.float64())
                except pa.ArrowException as error:
                    raise FileError(f"{file.name}, column {name!r}: {error}.") from error
            elif pa.types.is_string(run.type):
                is_filled = compute.binary_length(run).cast(pa.bool_())
                run = compute.if_else(is_filled, run, pa.nulls(len(run), run.type))
            self._runs.append(pa.table([run], ["key"]))

    def _leave_out(self, file: Any, name: str) -> None:
        from ...data.reading.choice import choose_fields

        notes: list[str] = []
        usual = choose_fields(file, self.dataset, Columns(), False, notes.append)
        if usual.is_automatic and name in usual.chosen:
            others = [each for each in usual.chosen if each != name]
            if not others and not usual.coded.names:
                raise FileError(f"{file.name} has no numbers to compare besides {name!r}.")
            self.dataset = dataclasses.replace(self.dataset, columns=others)
            for note in notes:
                self.tell(note)

    def keys(self) -> Any:
        import pyarrow as pa

        try:
            return pa.concat_tables(self._runs, promote_options="permissive")["key"]
        except pa.ArrowException as error:
            raise FileError(f"{self.name}: {self._keep_by!r} has mixed types: {error}") from error
