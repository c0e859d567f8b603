"""Writing each row's clusters, a run of rows at a time, and writing centres."""

import contextlib
import csv
import io
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .atomic import Writer
from .binary import write_fvecs
from .errors import Tell
from .npy import npy_writer, write_in_pieces

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_PARQUET = ".parquet", ".pq"
# What a spreadsheet would run. A leading sign alone, as in -5 or @name, calls nothing.
_FORMULA = r"^(\s*(?:=|[-+@][^(|!]*[(|!]))"
_ROWS_IN_GROUP = 1 << 18


class Assigned(NamedTuple):
    ids: Any  # an Arrow array, or None for row numbers
    labels: np.ndarray  # (rows, top)
    scores: np.ndarray  # (rows, top)


def is_table(path: Path) -> bool:
    """Any other name gets a `.npy` file of labels alone."""
    return path.suffix.lower() in (*_DELIMITERS, *_PARQUET)


def check_table_name(path: Path) -> None:
    if not is_table(path):
        raise ValueError(f"Cannot write {path}: name a .csv, .tsv or .parquet file.")


def as_spreadsheet_text(text: str) -> str:
    return re.sub(_FORMULA, r"'\1", text)


def labels_writer(path: Path, runs: Iterable[Assigned], score_name: str, tell: Tell) -> Writer:
    if not is_table(path):
        labels = (run.labels if run.labels.shape[1] > 1 else run.labels[:, 0] for run in runs)
        return lambda file: write_in_pieces(file, labels)
    return table_writer(path, _tables(runs, score_name), tell)


def _tables(runs: Iterable[Assigned], score_name: str) -> Iterator[Any]:
    import pyarrow as pa

    first = 0
    for ids, labels, scores in runs:
        columns = {"id": np.arange(first, first + len(labels)) if ids is None else ids}
        for place in range(labels.shape[1]):
            suffix = f"_{place + 1}" if place else ""
            columns[f"cluster{suffix}"] = labels[:, place]
            columns[score_name + suffix] = scores[:, place]
        yield pa.table(columns)
        first += len(labels)


def table_writer(
    path: Path,
    tables: Iterable[Any],
    tell: Tell,
    suffix: str | None = None,
    all_dictionaries: bool = False,
) -> Writer:
    """Arrow tables of one schema, as Parquet, CSV or TSV by the suffix."""
    if delimiter := _DELIMITERS.get(suffix or path.suffix.lower()):
        return lambda file: _write_delimited(file, tables, delimiter, path, tell)
    return lambda file: _write_parquet(file, tables, all_dictionaries or ["cluster"])


def _write_parquet(file: BinaryIO, tables: Iterable[Any], dictionaries: Any) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    rest = iter(tables)
    group = [next(rest)]
    with ParquetWriter(file, group[0].schema, use_dictionary=dictionaries) as writer:
        for table in rest:
            if (
                sum(map(len, group)) >= _ROWS_IN_GROUP
                or sum(each.nbytes for each in group) > 1 << 25
            ):
                writer.write_table(pa.concat_tables(group))
                group = []
            group.append(table)
        writer.write_table(pa.concat_tables(group))


def _write_delimited(
    file: BinaryIO, tables: Iterable[Any], delimiter: str, path: Path, tell: Tell
) -> None:
    import pyarrow as pa
    from pyarrow import compute
    from pyarrow.csv import WriteOptions, write_csv

    n_guarded = 0
    for number, table in enumerate(tables):
        if number == 0:
            file.write(_lines([map(as_spreadsheet_text, table.column_names)], delimiter))
        for place, column in enumerate(table.columns):
            if not pa.types.is_primitive(column.type):
                column = _as_text(column)
                if (
                    count := compute.match_substring_regex(column, _FORMULA)
                    .to_numpy()
                    .astype(bool)
                    .sum()
                ):
                    column = compute.replace_substring_regex(column, _FORMULA, r"'\1")
                    n_guarded += count
                table = table.set_column(place, table.column_names[place], column)
        write_csv(
            table,
            text := pa.BufferOutputStream(),
            WriteOptions(include_header=False, delimiter=delimiter),
        )
        file.write(text.getvalue())
    if n_guarded:
        tell(
            f"{path}: {n_guarded:,} cells that a spreadsheet would run as formulas now begin with "
            "an apostrophe. Parquet output keeps them as they were."
        )


def _as_text(column: Any) -> Any:
    """Sixteen bytes are written as a UUID, and other bytes that are not text in hexadecimal."""
    import pyarrow as pa

    if not pa.types.is_fixed_size_binary(column.type):
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
    is_uuid = column.type == pa.binary(16)
    cells = (
        cell and (str(uuid.UUID(bytes=cell)) if is_uuid else cell.hex())
        for cell in column.to_pylist()
    )
    return pa.chunked_array([pa.array(cells, pa.string())])


def _lines(rows: Iterable[Iterable[Any]], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def centers_writer(path: Path, centers: np.ndarray, names: list[str] | None) -> Writer:
    """`.fvecs`, CSV or TSV by the suffix, and otherwise `.npy`."""
    suffix = path.suffix.lower()
    if centers.ndim != 2 and suffix in (".fvecs", *_DELIMITERS):
        raise ValueError(f"Cannot write {path}: the centres of many problems need a .npy file.")
    if suffix == ".fvecs":
        if np.abs(centers).max() > np.finfo(np.float32).max:
            raise ValueError(f"Cannot write {path}: the centres are beyond the range of float32.")
        return lambda file: write_fvecs(file, centers)
    if suffix not in _DELIMITERS:
        return npy_writer(centers)

    def write(file: BinaryIO) -> None:
        header = names or [f"x{column}" for column in range(centers.shape[1])]
        file.write(_lines([map(as_spreadsheet_text, header)], _DELIMITERS[suffix]))
        for center in centers:
            file.write(_lines([center.tolist()], _DELIMITERS[suffix]))

    return write
