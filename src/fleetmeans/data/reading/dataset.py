"""Where rows come from, and how to read them."""

import codecs
import os
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ...io.binary import BINS, VECS

FORMATS = (
    "npy", "npz", "parquet", "arrow", "csv", "tsv", "jsonl", "hdf5", *VECS, *BINS, "svmlight", "raw"
)  # fmt: skip


@dataclass
class Dataset:
    """A source of rows with options for reading it. Estimators take this wherever they take `X`.

    Parameters
    ----------
    source
        A path, glob, folder or URL, or a list of them; an Arrow table or data set; a Dask array or
        data frame; or a function that returns an iterator of batches. With no options, any of
        these can be passed as `X` itself.
    columns : str or list of str, default=None
        What to cluster: numeric columns, or a column of vectors, or an array in an HDF5 or `.npz`
        file. None is the only column of vectors, or else every numeric column that is no id.
    id_column, weight_column : str, default=None
        Neither is clustered.
    format : str, default=None
        None goes by each file's suffix or first bytes.
    dim : int, default=None
    dtype : dtype, default=None
        The width and type of the rows in a binary file with no header.
    delimiter, decimal : str, default=None
    header : bool, default=None
        For CSV. None is judged from the first lines.
    encoding : str, default=None
        Of CSV and JSON Lines. None is UTF-8.
    storage_options : dict, default=None
        For fsspec.
    """

    source: Any
    _: KW_ONLY
    columns: str | Sequence[str] | None = None
    id_column: str | None = None
    weight_column: str | None = None
    format: str | None = None
    dim: int | None = None
    dtype: Any = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    storage_options: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise ValueError(
                f"The format must be one of {', '.join(FORMATS)}, not {self.format!r}."
            )
        if (self.dim is None) != (self.dtype is None) or (self.format == "raw" and not self.dim):
            raise ValueError("A binary file with no header needs both --dim and --dtype.")
        if self.dim is not None and not (isinstance(self.dim, Integral) and self.dim > 0):
            raise ValueError(f"The dim must be an integer of at least 1, not {self.dim!r}.")
        if self.delimiter is not None and not (
            len(self.delimiter) == 1 and self.delimiter.isascii()
        ):
            raise ValueError(f"The delimiter must be one ASCII character, not {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
            if self.dtype is not None and np.dtype(self.dtype).kind not in "biuf":
                raise TypeError(f"{self.dtype!r} is not a type of real numbers")
        except (LookupError, TypeError) as error:
            raise ValueError(f"{str(error).capitalize()}.") from error

    @property
    def chosen(self) -> list[str] | None:
        """`columns` as a list of names."""
        if self.columns is None:
            return None
        return list(map(str, [self.columns] if isinstance(self.columns, str) else self.columns))

    @property
    def paths(self) -> list[Any] | None:
        sources = self.source if isinstance(self.source, (list, tuple)) else [self.source]
        are_paths = all(isinstance(source, (str, os.PathLike)) for source in sources)
        return list(sources) if sources and are_paths else None


def library_of(X: Any) -> str:
    return type(X).__module__.partition(".")[0]


def is_dask(X: Any) -> bool:
    return library_of(X) in ("dask", "dask_expr")


def as_dataset(X: Any) -> Dataset | None:
    """None for rows that are one array, sparse matrix or data frame in memory."""
    if type(X) is np.ndarray:
        return None
    if isinstance(X, Dataset):
        return X
    first = X[0] if isinstance(X, (list, tuple)) and X else None
    is_source = (
        isinstance(X, (str, os.PathLike, Iterator))
        or isinstance(first, (str, os.PathLike))
        or (len(getattr(first, "shape", ())) == 2 and not isinstance(first, np.matrix))
        or callable(X)
        or library_of(X) == "pyarrow"
        or is_dask(X)
    )
    return Dataset(X) if is_source else None
