"""Where rows come from, and how to read them."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ...io.binary import BINS, VECS

FORMATS = (
    "npy", "npz", "parquet", "arrow", "csv", "tsv", "jsonl", "hdf5", *VECS, *BINS, "svmlight", "raw"
)  # fmt: skip


class Coded(NamedTuple):
    """The columns of a table that are read as documents, or else as categories."""

    names: tuple[str, ...] = ()
    is_text: bool = False
    char_ngrams: int | None = None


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
    one_hot : str or list of str, default=None
        Columns of categories. Each category becomes a column of 0 and 1, after the numbers.
    text_column : str or list of str, default=None
        Cluster the documents in this column, or in these joined, by TF-IDF and cosine.
    char_ngrams : int, default=None
        Terms are runs of this many characters. None is words, with pairs of characters for scripts
        that are written without spaces.
    min_df : int, default=1
    max_df : float, default=1.0
        A term must be in at least that many documents, and in at most this share of them.
    max_features : int, default=262144
        If there are more terms, those in the most documents are used.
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
    one_hot: str | Sequence[str] | None = None
    text_column: str | Sequence[str] | None = None
    char_ngrams: int | None = None
    min_df: int = 1
    max_df: float = 1.0
    max_features: int = 1 << 18
    format: str | None = None
    dim: int | None = None
    dtype: Any = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    storage_options: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self._check_text_options()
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

    def _check_text_options(self) -> None:
        for name in ("char_ngrams", "min_df", "max_df", "max_features"):
            if (value := getattr(self, name)) == getattr(Dataset, name):
                continue
            if self.text_column is None:
                raise ValueError(f"The {name} option is for documents, so it needs a text column.")
            if name == "max_df" and not (isinstance(value, Real) and 0 < float(value) <= 1):
                raise ValueError(f"The max_df must be above 0 and at most 1, not {value!r}.")
            if name != "max_df" and not (isinstance(value, Integral) and int(value) > 0):
                raise ValueError(f"The {name} must be an integer of at least 1, not {value!r}.")
        if self.text_column is not None and (self.columns is not None or self.one_hot is not None):
            raise ValueError("A text column is clustered alone, without numbers or categories.")

    @property
    def chosen(self) -> list[str] | None:
        """`columns` as a list of names."""
        return None if self.columns is None else _names(self.columns)

    @property
    def coded(self) -> Coded:
        names = self.one_hot if self.text_column is None else self.text_column
        if names is None:
            return Coded()
        size = None if self.char_ngrams is None else int(self.char_ngrams)
        return Coded(tuple(_names(names)), self.text_column is not None, size)

    @property
    def paths(self) -> list[Any] | None:
        sources = self.source if isinstance(self.source, (list, tuple)) else [self.source]
        are_paths = all(isinstance(source, (str, os.PathLike)) for source in sources)
        return list(sources) if sources and are_paths else None


def _names(columns: Any) -> list[str]:
    return list(map(str, [columns] if isinstance(columns, (str, Integral)) else columns))


def documents(texts: Iterable[str | None], **options: Any) -> Dataset:
    """Strings in memory as documents to cluster, with the text options of `Dataset`.

    A bare list of strings would be taken for paths. None and NaN are empty documents.
    """
    import pyarrow as pa

    if isinstance(texts, (str, bytes)):
        raise ValueError("documents takes a list of strings, and not one string.")
    listed: Any = texts
    listed = listed.to_arrow() if library_of(listed) == "polars" else listed
    if library_of(listed) != "pyarrow":
        listed = listed.tolist() if hasattr(listed, "tolist") else list(listed)
        try:
            listed = pa.array(listed, pa.large_string(), from_pandas=True)
        except (pa.ArrowException, UnicodeError) as error:
            for row, text in enumerate(listed):
                if not isinstance(text, str | None) and text == text:
                    raise ValueError(f"Document {row} is {text!r:.40}, not a string.") from None
            raise ValueError(f"The documents are not all valid text: {error}") from error
    return Dataset(pa.table([listed], ["text"]), text_column="text", **options)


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
