"""Arrow tables as Parquet, CSV or TSV. Arrow is imported only when one is written."""

import contextlib
import csv
import io
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from ..atomic import Writer
from ..errors import Tell

DELIMITERS = {".csv": ",", ".tsv": "\t"}
_PARQUET = ".parquet", ".pq"
# What a spreadsheet would run. A leading sign alone, as in -5 or @name, calls nothing.
_FORMULA = r"^(\s*(?:=|[-+@][^(|!]*[(|!]))"
_ROWS_IN_GROUP = 1 << 18


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (*DELIMITERS, *_PARQUET)


def check_table_name(path: Path) -> None:
    if not is_table(path):
        raise ValueError(f"Cannot write {path}: name a .csv, .tsv or .parquet file.")


def header_line(names: Iterable[str], delimiter: str) -> bytes:
    return csv_line([re.sub(_FORMULA, r"'\1", name) for name in names], delimiter)


def table_writer(
    path: Path,
    tables: Iterable[Any],
    tell: Tell,
    suffix: str | None = None,
    all_dictionaries: bool = False,
) -> Writer:
    """Arrow tables of one schema, as Parquet, CSV or TSV by the suffix."""
    if delimiter := DELIMITERS.get(suffix or path.suffix.lower()):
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
            file.write(header_line(table.column_names, delimiter))
        for place, column in enumerate(table.columns):
            if not pa.types.is_primitive(column.type):
                column = _as_text(column)
                if count := compute.sum(compute.match_substring_regex(column, _FORMULA)).as_py():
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

    from .converting import from_texts

    if not pa.types.is_fixed_size_binary(column.type):
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
    is_uuid = column.type == pa.binary(16)
    cells = [
        None if cell is None else str(uuid.UUID(bytes=cell)) if is_uuid else cell.hex()
        for cell in column.to_pylist()
    ]
    return from_texts(cells)


def csv_line(cells: Iterable[Any], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return text.getvalue().encode()
