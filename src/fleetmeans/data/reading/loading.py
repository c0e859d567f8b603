"""Making a data set ready for a fit: in memory, in parts on this machine, or on a cluster."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...io.errors import FileError, Tell
from ..memory import Budget
from ..parts.parts import Parts
from ..parts.spool import Spool
from ..workers import Workers
from .dataset import Dataset, is_dask
from .reader import Reader
from .shard import Columns


@contextlib.contextmanager
def loaded(
    reader: Reader, sample_weight: Any = None, scheduler: Any = None, least_width: int = 0
) -> Iterator[Parts]:
    """Rows that state no width are made at least `least_width` wide."""
    check_one_weighting(reader, sample_weight)
    if scheduler is not None or is_dask(reader.dataset.source):
        from .distributed import on_cluster

        with on_cluster(reader, sample_weight, scheduler, least_width) as parts:
            yield parts
    else:
        yield spooled(reader, sample_weight, least_width)


def check_one_weighting(reader: Reader, sample_weight: Any) -> None:
    if sample_weight is not None and reader.dataset.weight_column is not None:
        raise ValueError("Give either sample_weight or weight_column, and not both.")


def spooled(reader: Reader, sample_weight: Any, least_width: int) -> Parts:
    spool = Spool(reader.budget).extend(reader.pieces())
    if not reader.states_width and spool.extent and not spool.extent.n_stored:
        raise FileError(f"{reader.name} has no id:value pairs. For a table, add --format csv.")
    return spool.parts(
        sample_weight, Workers(reader.n_threads), 0 if reader.states_width else least_width
    )


def read_rows(path: Path | str, tell: Tell, like: Columns | None = None) -> Any:
    """All of a small file, such as one of centres. It is taken to have no ids."""
    reader = Reader(Dataset(path), Budget(), None, lambda _: None, like)
    if reader.fields is not None and reader.fields.is_automatic and not reader.columns.vector:
        dataset = dataclasses.replace(reader.dataset, columns=reader.fields.all_names)
        with contextlib.suppress(FileError):
            return spooled(Reader(dataset, Budget(), None, tell), None, 0).gathered().values
    return spooled(reader, None, 0).gathered().values
