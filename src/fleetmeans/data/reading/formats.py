"""Telling a file's format, and opening it as one. Each format's libraries are imported on use."""

from typing import TYPE_CHECKING

from ...io.binary import BINS, VECS
from ...io.errors import FileError
from ...io.places import Place
from ...io.text import naming_damage
from ..memory import Budget
from .arrays import BinaryShard, ContainerShard, SparseNpzShard
from .dataset import Dataset
from .shard import Shard

if TYPE_CHECKING:
    from ...io.tables.file import TableFile

_SUFFIXES_OF = {
    "parquet": "pq parq",
    "arrow": "feather ipc arrows",
    "csv": "psv",
    "tsv": "tab",
    "jsonl": "ndjson json",
    "hdf5": "h5 hdf",
    "svmlight": "svm libsvm",
    "raw": "bin",
    **dict.fromkeys(["npy", "npz", *VECS, *BINS], ""),
}
SUFFIXES = {f".{s}": kind for kind, more in _SUFFIXES_OF.items() for s in (kind, *more.split())}
_SIGNATURES = {
    b"\x93NUM": "npy", b"PK\3\4": "npz", b"PAR1": "parquet", b"ARRO": "arrow", b"\x89HDF": "hdf5"
}  # fmt: skip


def format_of(place: Place, dataset: Dataset) -> str:
    kind = dataset.format or SUFFIXES.get(place.suffix)
    if kind and (kind != "raw" or dataset.dim):
        return kind
    with naming_damage(place), place.open() as file:
        start = file.read(64)
    if start[:4] in _SIGNATURES or dataset.dim:
        return _SIGNATURES.get(start[:4], "raw")
    if b"\0" in start:
        raise FileError(
            f"{place.name} is binary, in no format that its name or first bytes tell. Name one "
            "with --format, or for raw numbers give their width and type with --dim and --dtype."
        )
    is_delimited = dataset.delimiter or dataset.decimal or dataset.header is not None
    return "csv" if is_delimited else "svmlight"


def open_place(
    place: Place, dataset: Dataset, wants_ids: bool, n_threads: int | None, budget: Budget
) -> "Shard | TableFile":
    kind = format_of(place, dataset)
    if kind in ("parquet", "arrow"):
        from ...io.tables.columnar import ArrowTable, ParquetTable

        return ParquetTable(place) if kind == "parquet" else ArrowTable(place)
    if kind in ("csv", "tsv"):
        from ...io.tables.delimited import DelimitedTable

        options = dataset.delimiter, dataset.decimal, dataset.header, dataset.encoding
        return DelimitedTable(place, "," if kind == "csv" else "\t", *options)
    if kind == "jsonl":
        from ...io.tables.jsonl import JsonLinesTable

        return JsonLinesTable(place, dataset.encoding)
    if kind == "hdf5" or (kind == "npz" and not SparseNpzShard.recognises(place)):
        return ContainerShard(place, "HDF5" if kind == "hdf5" else ".npz", dataset, wants_ids)
    check_no_columns(dataset, place.name)
    if kind == "svmlight":
        from .svmlight import SvmLightShard

        return SvmLightShard(place, n_threads, budget)
    return SparseNpzShard(place) if kind == "npz" else BinaryShard(place, kind, dataset)


def check_no_columns(dataset: Dataset, name: str) -> None:
    named = dataset.columns, dataset.id_column, dataset.weight_column
    if dataset.coded.names or any(name is not None for name in named):
        raise FileError(f"{name} is a plain matrix, which has no named columns to choose from.")
