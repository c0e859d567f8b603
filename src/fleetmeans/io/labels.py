"""Writing each row's clusters, a run of rows at a time, and writing centres."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .atomic import Writer
from .binary import write_fvecs
from .errors import Tell
from .npy import npy_writer, write_in_pieces
from .tables.writing import DELIMITERS, csv_line, header_line, is_table, table_writer


class Assigned(NamedTuple):
    ids: Any  # an Arrow array, or None for row numbers
    labels: np.ndarray  # (rows, top)
    scores: np.ndarray  # (rows, top)


def labels_writer(path: Path, runs: Iterable[Assigned], score_name: str, tell: Tell) -> Writer:
    """A name that is no table's gets a `.npy` file of labels alone."""
    if not is_table(path):
        labels = (run.labels if run.labels.shape[1] > 1 else run.labels[:, 0] for run in runs)
        return lambda file: write_in_pieces(file, labels)
    return table_writer(path, _tables(runs, score_name), tell)


def _tables(runs: Iterable[Assigned], score_name: str) -> Iterator[Any]:
    from .tables.converting import table_of

    first = 0
    for ids, labels, scores in runs:
        columns = {"id": np.arange(first, first + len(labels)) if ids is None else ids}
        for place in range(labels.shape[1]):
            suffix = f"_{place + 1}" if place else ""
            columns[f"cluster{suffix}"] = labels[:, place]
            columns[score_name + suffix] = scores[:, place]
        yield table_of(columns)
        first += len(labels)


def centers_writer(path: Path, centers: np.ndarray, names: list[str] | None) -> Writer:
    """`.fvecs`, CSV or TSV by the suffix, and otherwise `.npy`."""
    suffix = path.suffix.lower()
    if centers.ndim != 2 and suffix in (".fvecs", *DELIMITERS):
        raise ValueError(f"Cannot write {path}: the centres of many problems need a .npy file.")
    if suffix == ".fvecs":
        if np.abs(centers).max() > np.finfo(np.float32).max:
            raise ValueError(f"Cannot write {path}: the centres are beyond the range of float32.")
        return lambda file: write_fvecs(file, centers)
    if suffix not in DELIMITERS:
        return npy_writer(centers)

    def write(file: BinaryIO) -> None:
        header = names or [f"x{column}" for column in range(centers.shape[1])]
        file.write(header_line(header, DELIMITERS[suffix]))
        for center in centers:
            file.write(csv_line(center.tolist(), DELIMITERS[suffix]))

    return write
