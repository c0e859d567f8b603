"""A fitted estimator's answers as tables."""

from pathlib import Path
from typing import Any

import numpy as np

from ..data.preparing.fitted import Fitted
from ..data.profiles import profile_of_answers, profile_of_parts
from ..data.queries import Query
from ..data.reading.dataset import is_dask
from ..data.reading.loading import loaded
from ..data.reading.reader import Reader
from ..io.atomic import check_outputs, write_files
from ..io.tables.writing import check_table_name, table_writer
from .streamed import answers


def write_table(query: Query, reader: Reader, path: Path, column: str, labels: Any) -> None:
    from ..data.reading.writing_back import appender_for

    check_outputs([path], reader.paths)
    appender = appender_for(reader, path, column)
    found = answers(query, reader)[0] if labels is None else np.asarray(labels)
    if found.ndim != 1 or found.dtype.kind not in "iu":
        raise ValueError("labels must be one integer for each row.")
    if not 0 <= found.min(initial=0) <= found.max(initial=0) < query.centers.shape[0]:
        raise ValueError(f"labels must be from 0 to {query.centers.shape[0] - 1}.")
    write_files({path: appender.writer(lambda: found)})


def profile(fitted: Fitted, query: Query, reader: Reader, path: Path | None) -> Any:
    if path:
        check_table_name(path)
        check_outputs([path], reader.paths)
    if is_dask(reader.dataset.source):
        with loaded(reader) as parts:
            found = profile_of_parts(parts, query)
    else:
        with reader.naming_files():
            found = profile_of_answers(query.of_reader(reader), query.centers.shape[0])
    table = found.table(fitted)
    if path:
        write_files({path: table_writer(path, [table], reader.tell)})
    return table
