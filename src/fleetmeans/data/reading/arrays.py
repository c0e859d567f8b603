"""Shards that hold a matrix, and have no columns to choose from."""

import contextlib
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...io import binary
from ...io.binary import Layout, MappedFile
from ...io.errors import FileError
from ...io.npy import MAGIC
from ...io.places import Place
from ...io.spans import Span, has_middle, rows_in
from ...kernels.dtypes import KINDS
from ..checks import naming_rows
from ..parts.blocks import Batch, Mapped
from ..weights import some_weights
from .dataset import Dataset
from .shard import Job, Shard, checked


@contextlib.contextmanager
def _naming(place: Place, kind: str) -> Iterator[None]:
    try:
        yield
    except (FileError, MemoryError, ImportError):
        raise
    except Exception as error:  # Zip, NumPy, SciPy and HDF5 each raise several kinds for bad bytes.
        if getattr(error, "errno", None) and getattr(error, "filename", None):
            raise
        raise FileError(f"{place.name} is not a readable {kind} file: {error}.") from error


def _check_matrix(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "biuf":
        raise ValueError(f"it must hold real numbers, but its dtype is {dtype}")
    if shape[:1] != (0,) and (len(shape) != 2 or shape[1] == 0):
        raise ValueError(f"it must have rows and columns, but its shape is {shape}")


def layout_of(place: Place, kind: str, dataset: Dataset) -> Layout:
    with _naming(place, "binary" if kind == "raw" else f".{kind}"), place.open() as file:
        if place.is_compressed:
            raise ValueError("only text is read compressed, so unpack it first")
        if kind in binary.VECS:
            return binary.vecs_layout(file, place.size, kind)
        if kind in binary.BINS:
            return binary.bin_layout(file, place.size, kind)
        if dataset.dim and file.read(len(MAGIC)) != MAGIC:
            return binary.raw_layout(place.size, dataset.dim, np.dtype(dataset.dtype))
        file.seek(0)
        return binary.npy_layout(file, place.size)


class BinaryShard(Shard):
    def __init__(self, place: Place, kind: str, dataset: Dataset) -> None:
        self.name, self._place = place.name, place
        self._layout = layout = layout_of(place, kind, dataset)
        with _naming(place, f".{kind}"):
            _check_matrix(layout.shape, layout.dtype)
        self.is_empty, self.width = layout.shape[0] == 0, layout.shape[-1]
        if dataset.dim not in (None, self.width) and not self.is_empty:
            raise FileError(
                f"{self.name} says that it has {self.width} columns, not {dataset.dim}."
            )

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        layout, path, rows = self._layout, self._place.path, rows_in(span, self._layout.shape[0])
        if path and layout.dtype in KINDS and not layout.is_fortran:
            yield partial(Mapped, MappedFile(self.name, path, layout), rows.start, rows.stop)
            return
        with self._place.open() as file:
            step = size // layout.row_bytes + 1
            for first, values in binary.read_runs(file, layout, self.name, rows, step):
                yield partial(_batch, self, first, values)


def _batch(shard: Shard, first: int, values: Any, weights: Any = None, ids: Any = None) -> Batch:
    if weights is not None:
        with naming_rows(shard.name, first):
            weights = some_weights(weights, len(values))
    if ids is not None:
        import pyarrow as pa

        ids = pa.array(ids.astype(ids.dtype.newbyteorder("=")))
        ids = ids.cast(pa.string()) if pa.types.is_binary(ids.type) else ids
    return Batch(checked(values, shard.name, first, shard.allows_missing), weights, ids)


class _ZipArray:
    """A member of an `.npz` file, which is sliced in order without reading it all."""

    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        self._file, self._name = archive.open(info), info.filename
        layout = binary.npy_layout(self._file, info.file_size)
        self.shape, self.dtype, self._whole = layout.shape, layout.dtype, None
        self._layout = layout._replace(shape=(*layout.shape, 1, 1)[:2])

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self._layout.is_fortran:  # Going back in a compressed member starts it again.
            self._whole = self._read(0, self.shape[0]) if self._whole is None else self._whole
            return np.ascontiguousarray(self._whole[rows])
        return self._read(rows.start, rows.stop).reshape(-1, *self.shape[1:])

    def _read(self, start: int, stop: int) -> Any:
        runs = binary.read_runs(self._file, self._layout, self._name, range(start, stop), stop)
        return next(runs)[1]


class ContainerShard(Shard):
    """An HDF5 or `.npz` file, in which `columns`, ids and weights name arrays."""

    def __init__(self, place: Place, kind: str, dataset: Dataset, wants_ids: bool) -> None:
        self.name, self._place, self._kind = place.name, place, kind
        self._weights, self._ids = dataset.weight_column, dataset.id_column
        with self._arrays() as arrays:
            matrices = [name for name, array in arrays.items() if len(array.shape or ()) == 2]
            chosen = dataset.chosen or matrices or list(arrays)
            listed = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
            named = [*chosen, *filter(None, [self._weights, self._ids])]
            if len(chosen) != 1 or not arrays.keys() >= set(named):
                raise FileError(
                    f"{self.name} holds {listed or 'nothing'}. Name one with --columns."
                )
            self._values, self._shape = chosen[0], arrays[chosen[0]].shape
            _check_matrix(self._shape, arrays[self._values].dtype)
            self._row_bytes = self._shape[-1] * arrays[self._values].dtype.itemsize
            if any(arrays[name].shape != self._shape[:1] for name in named[1:]):
                raise FileError(f"{self.name}: ids and weights must be one for each row: {listed}.")
        self.is_empty, self.width = self._shape[0] == 0, self._shape[-1]
        self._ids = self._ids if wants_ids else None

    @contextlib.contextmanager
    def _arrays(self) -> Iterator[dict[str, Any]]:
        with _naming(self._place, self._kind), self._place.open() as file:
            if self._kind == ".npz":
                with zipfile.ZipFile(file) as archive:
                    infos = archive.infolist()
                    yield {i.filename.removesuffix(".npy"): _ZipArray(archive, i) for i in infos}
                return
            try:
                import h5py
            except ImportError as error:
                raise FileError(f"{self.name} needs h5py, which the extra 'hdf5' has.") from error
            with h5py.File(self._place.path or file, "r") as root:
                found: dict[str, Any] = {}
                root.visititems(found.__setitem__)
                yield {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        rows, step = rows_in(span, self._shape[0]), size // self._row_bytes + 1
        with self._arrays() as arrays:
            for first in rows[::step]:
                run, names = (
                    slice(first, min(first + step, rows.stop)),
                    (self._values, self._weights, self._ids),
                )
                parts = [None if name is None else arrays[name][run] for name in names]
                yield partial(_batch, self, first, *parts)


class SparseNpzShard(Shard):
    """SciPy reads such a file whole."""

    is_sparse = True

    def __init__(self, place: Place) -> None:
        self.name, self._place = place.name, place
        with _naming(place, "SciPy .npz"), place.open() as file, np.load(file) as archive:
            shape = tuple(map(int, archive["shape"]))
            _check_matrix(shape, np.dtype(float))
        self.is_empty, self.width = shape[0] == 0, shape[-1]

    @staticmethod
    def recognises(place: Place) -> bool:
        with _naming(place, ".npz"), place.open() as file, zipfile.ZipFile(file) as archive:
            return {"format.npy", "shape.npy"} <= set(archive.namelist())

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        if has_middle(span):
            yield self._read

    def _read(self) -> Batch:
        from ...io.npz import read_npz

        with _naming(self._place, "SciPy .npz"), self._place.open() as file:
            rows = read_npz(file)
        return _batch(self, 0, rows)
