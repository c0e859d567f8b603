"""Runs of rows that can be loaded again and again: from memory, their own file, or scratch."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ...io.binary import MappedFile
from ..checks import as_csr, is_sparse
from ..store import Slot, Space, opened


class Batch(NamedTuple):
    """Rows from `checks.as_matrix`, with their weights, and their ids as an Arrow array."""

    values: Any
    weights: np.ndarray | None = None
    ids: Any = None

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    def cut(self, start: int, stop: int) -> "Batch":
        if (start, min(stop, self.n_rows)) == (0, self.n_rows):
            return self
        return Batch(*(None if part is None else part[start:stop] for part in self))


class Extent(NamedTuple):
    """What some rows are like."""

    n_rows: int
    width: int
    dtype: np.dtype
    n_stored: int
    is_sparse: bool
    is_weighted: bool
    id_bytes: int = 0

    @property
    def nbytes(self) -> int:
        return self.n_stored * (self.dtype.itemsize + 4 * self.is_sparse)

    def joined(self, other: "Extent") -> "Extent":
        return Extent(
            self.n_rows + other.n_rows,
            max(self.width, other.width),
            np.promote_types(self.dtype, other.dtype),
            self.n_stored + other.n_stored,
            self.is_sparse,
            self.is_weighted,
            self.id_bytes + other.id_bytes,
        )


def extent_of(batch: Batch) -> Extent:
    values, sparse = batch.values, is_sparse(batch.values)
    n_stored = len(values.data) if sparse else values.size
    (n_rows, width), id_bytes = values.shape, 0 if batch.ids is None else batch.ids.nbytes
    return Extent(
        n_rows, width, values.dtype, n_stored, sparse, batch.weights is not None, id_bytes
    )


def widened(values: Any, width: int) -> Any:
    """The rows, as sparse ones with more columns of zeros if they are narrower than `width`."""
    if values.shape[1] >= width:
        return values
    rows = as_csr(values)
    return type(rows)((rows.data, rows.indices, rows.indptr), (rows.shape[0], width))


def joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    values, weights, ids = zip(*batches, strict=True)
    if any(map(is_sparse, values)):
        from scipy import sparse

        width = max(part.shape[1] for part in values)
        rows = sparse.vstack([widened(as_csr(part), width) for part in values], "csr")
    else:
        rows = np.concatenate(values)
    return Batch(rows, None if weights[0] is None else np.concatenate(weights), _joined_ids(ids))


def _joined_ids(ids: Any) -> Any:
    if ids[0] is None:
        return None
    import pyarrow as pa

    return pa.concat_arrays(ids)


class Block(Protocol):
    extent: Extent
    origin: tuple[str, int] | None  # a file and the first row in it, if the values are unchecked

    def values(self, scattered: bool) -> Any:
        """The rows. If only a few `scattered` ones will be read, the rest are not fetched."""

    def weights(self) -> np.ndarray | None: ...

    def ids(self) -> Any: ...


class Held:
    origin: tuple[str, int] | None = None

    def __init__(self, batch: Batch) -> None:
        self.extent, self._batch = extent_of(batch), batch

    def values(self, scattered: bool) -> Any:
        return self._batch.values

    def weights(self) -> np.ndarray | None:
        return self._batch.weights

    def ids(self) -> Any:
        return self._batch.ids


class Mapped:
    """Rows that are read where they lie in the user's file."""

    def __init__(self, file: MappedFile, start: int, stop: int) -> None:
        width, dtype = file.layout.shape[1], file.layout.dtype
        self.extent = Extent(stop - start, width, dtype, (stop - start) * width, False, False)
        self.origin: tuple[str, int] | None = file.name, start
        self._file, self._start, self._stop = file, start, stop

    def cut(self, start: int, stop: int) -> "Mapped":
        return Mapped(self._file, self._start + start, min(self._start + stop, self._stop))

    def values(self, scattered: bool) -> Any:
        return self._file.rows(self._start, self._stop, scattered)

    def weights(self) -> None:
        return None

    def ids(self) -> None:
        return None


class Spooled:
    """Rows that were decoded once, and are kept in a `Space`."""

    origin: tuple[str, int] | None = None

    def __init__(self, batches: list[Batch], space: Space) -> None:
        values, weights, ids = zip(*batches, strict=True)
        self.extent = extent_of(batches[0])
        for batch in batches[1:]:
            self.extent = self.extent.joined(extent_of(batch))
        self._values = self._keep_values(values, space)
        self._weights = None if weights[0] is None else space.joined(list(weights))
        self._ids = None if ids[0] is None else space.joined([_packed(_joined_ids(ids))])

    def _keep_values(self, values: Any, space: Space) -> list[Slot]:
        if not self.extent.is_sparse:
            return [space.joined(list(values))]
        index = np.int32 if self.extent.n_stored < 2**31 else np.int64
        lengths = np.concatenate([[0], *(np.diff(rows.indptr) for rows in values)])
        runs = [(rows, slice(rows.indptr[0], rows.indptr[-1])) for rows in values]
        return [
            space.joined([rows.data[run] for rows, run in runs]),
            space.joined([rows.indices[run] for rows, run in runs], index),
            space.joined([lengths.cumsum()], index),
        ]

    def values(self, scattered: bool) -> Any:
        arrays = tuple(opened(slot, scattered) for slot in self._values)
        if not self.extent.is_sparse:
            return arrays[0]
        from scipy.sparse import csr_array

        return csr_array(arrays, self.extent[:2])

    def weights(self) -> np.ndarray | None:
        return None if self._weights is None else opened(self._weights)

    def ids(self) -> Any:
        if self._ids is None:
            return None
        import pyarrow as pa

        return pa.ipc.open_stream(opened(self._ids).tobytes()).read_next_batch()[0]


def _packed(ids: Any) -> np.ndarray:
    import pyarrow as pa

    batch, sink = pa.record_batch({"id": ids}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
    return np.frombuffer(sink.getvalue(), np.uint8)
