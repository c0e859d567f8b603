"""Reading all the shards of a data set in order, on several threads."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from ...io.errors import FileError, Tell, naming_file
from ...io.places import Place, natural_key, places_of
from ...io.spans import WHOLE, Span
from ..checks import is_sparse
from ..memory import Budget
from ..parts.blocks import Batch, Mapped
from ..workers import Workers, in_order
from .dataset import Dataset, library_of
from .formats import SUFFIXES, check_no_columns, open_place
from .oddities import Oddity, totals_of
from .shard import Columns, Job, Noted, Shard, checked
from .steps import Step, SteppedShard

_MOST_THREADS, _FEW_ROWS = 16, 4096


class _Matrix(Shard):
    def __init__(self, values: Any, name: str, allows_missing: bool) -> None:
        self.name, self.is_sparse = name, is_sparse(values)
        self.is_empty = (values.shape[0] if self.is_sparse else len(values)) == 0
        # A function may fill one buffer again for each batch.
        self._values = None if self.is_empty else checked(values, name, 0, allows_missing).copy()
        self.width = None if self._values is None else self._values.shape[1]

    def jobs(self, size: int, span: Span) -> Iterator[Job]:
        yield partial(Batch, self._values)


class Reader:
    """Making one reads every file's header, so that a bad shard is found before any long work."""

    def __init__(
        self,
        dataset: Dataset,
        budget: Budget,
        n_threads: int | None,
        tell: Tell,
        expected: Columns | None = None,
        wants_ids: bool = False,
    ) -> None:
        self.dataset, self.budget, self.n_threads, self.tell = dataset, budget, n_threads, tell
        self._expected, self._wants_ids = expected or Columns(), wants_ids
        self.columns, self.states_width = Columns(), True
        self.fields: Any = None
        self.step: Step | None = None  # what is done to each batch's values
        self._first: tuple[str, int | None, bool] | None = None
        self._told: set[str] = set()
        self.name = "X"
        self.files: list[Place] = []
        self.sizes: list[int] = []  # of the shards
        self.shards: list[Shard] | None = None  # None for batches that are met as they come
        if paths := dataset.paths:
            self._open_files(paths)

    @property
    def paths(self) -> list[Path]:
        """Of the files, which no output may replace."""
        return [Path(place.name) for place in self.files]

    def naming_files(self) -> AbstractContextManager[None]:
        """Put the files' name, if the rows are in files, before the errors that have none."""
        return naming_file(self.name if self.files else None)

    def _open_files(self, paths: list[Any]) -> None:
        dataset, tell = self.dataset, self.tell
        finding = SUFFIXES, tell, dataset.storage_options, self.budget.scratch_dir
        try:
            self.files = [place for path in paths for place in places_of(path, *finding)]
        except FileNotFoundError as error:
            if " " in str(error.filename):
                error.add_note("If these strings are documents, pass fleetmeans.documents(X).")
            raise
        names = [place.name for place in self.files]
        self.name = str(paths[0]) if len(paths) == 1 else f"{names[0]} to {names[-1]}"
        if len(paths) > 1 and names == sorted(names) != sorted(names, key=natural_key):
            tell("Files are read in the order given. One quoted glob would read 2 before 10.")
        if len(paths) == 1 and len(kinds := {SUFFIXES.get(p.suffix) for p in self.files}) > 1:
            shown = " and ".join(sorted(kind or "other" for kind in kinds))
            raise FileError(f"{self.name} holds {shown} files. Name the shards with a glob.")
        if blank := [place.name for place in self.files if place.size == 0]:
            more = f" and {len(blank) - 1} more files have" if blank[1:] else " has"
            tell(f"{blank[0]}{more} no bytes at all, and so no rows.")
        places = [place for place in self.files if place.size != 0]
        budget = self.budget if len(places) == 1 else Budget(0)  # Only a lone file is read whole.
        options = dataset, self._wants_ids, self.n_threads, budget
        jobs = [partial(open_place, place, *options) for place in places]
        ahead, self.shards = 8 if any(place.path is None for place in places[1:]) else 0, []
        for place, opened in zip(places, in_order(jobs, ahead), strict=True):
            if shard := self.admitted(opened):
                self.shards.append(shard)
                self.sizes.append(place.size or 1)
                if not isinstance(opened, Shard) and len(self.shards) > 1:
                    opened.drop_sample()
        if not self.shards:
            raise FileError(f"{self.name} has no rows.")

    def admitted(self, opened: Any) -> Shard | None:
        """A shard or table as a shard that matches the first, or None if it is empty."""
        if not isinstance(opened, Shard):
            opened = self._table_shard(opened) if len(opened.sample) else None
        elif self._expected.coded.names and not opened.is_empty:
            raise FileError(f"{opened.name} is a plain matrix, but the model reads a table.")
        if opened is None or opened.is_empty:
            return None
        self.states_width = self.states_width and opened.states_width
        self._first = self._first or (opened.name, opened.width, opened.is_sparse)
        name, width, sparse = self._first
        if opened.is_sparse != sparse:
            raise FileError(f"{opened.name} and {name} must both be sparse, or both dense.")
        if None not in (width, opened.width) and opened.width != width:
            raise FileError(
                f"{opened.name} has rows of {opened.width} values, but {name} has {width}."
            )
        return opened

    def _table_shard(self, file: Any) -> Shard:
        from .choice import choose_fields, fields_in
        from .fields import TableShard

        if self._first is None:
            for note in file.notes:
                self.tell(note)
            self.fields = fields = choose_fields(
                file, self.dataset, self._expected, self._wants_ids, self.tell
            )
            self.columns = fields.columns
        elif self.fields is None:
            raise FileError(f"{file.name} is a table, but {self._first[0]} is a plain matrix.")
        else:
            fields = fields_in(file, self.fields, self._first[0])
        return TableShard(file, fields)

    def opened(self, item: Any, name: str) -> Any:
        """Rows in memory, as a shard or a table."""
        library = library_of(item)
        if library not in ("pyarrow", "pandas", "polars"):
            check_no_columns(self.dataset, name)
            return _Matrix(item, name, self.step is not None and self.step.allows_missing)
        from ...io.tables.columnar import ArrowData

        return ArrowData(as_arrow(item), name)

    def _met_shards(self) -> Iterator[Shard]:
        source = self.dataset.source
        source = source() if callable(source) else source
        is_many = isinstance(source, (list, tuple, Iterator)) or hasattr(source, "read_next_batch")
        is_many = is_many or not (hasattr(source, "shape") or library_of(source) == "pyarrow")
        for number, item in enumerate(source if is_many else [source]):
            if shard := self.admitted(self.opened(item, f"Batch {number}" if is_many else "X")):
                yield shard

    def each_shard(self) -> Iterable[Shard]:
        return self._met_shards() if self.shards is None else self.shards

    def stepped(self, shard: Shard) -> Shard:
        return shard if self.step is None else SteppedShard(shard, self.step)

    def pieces(self) -> Iterator[Batch | Mapped]:
        shards = map(self.stepped, self.each_shard())
        # A function's batches are made on the caller's thread, where it expects to be run.
        is_long_table = self.step and getattr(self.dataset.source, "shape", [0])[0] > _FEW_ROWS
        n_threads = Workers(self.n_threads).n_threads if self.shards or is_long_table else 0
        spans, n_rows, oddities = ((shard, WHOLE) for shard in shards), 0, list[Oddity]()
        for piece in read_spans(spans, self.budget, n_threads, oddities):
            n_rows += (piece.extent if isinstance(piece, Mapped) else piece).n_rows
            yield piece
        self.tell_of(oddities)
        if n_rows == 0:
            raise FileError(f"{self.name} has no rows.")

    def tell_of(self, oddities: list[Oddity]) -> None:
        """Each kind once, however often the rows are read."""
        for oddity in totals_of(oddities):
            if oddity.meaning not in self._told:
                self._told.add(oddity.meaning)
                self.tell(str(oddity))


def read_spans(
    spans: Iterable[tuple[Shard, Span]], budget: Budget, n_threads: int, oddities: list[Oddity]
) -> Iterator[Batch | Mapped]:
    """What is odd in the rows is added to `oddities`."""
    ahead = min(n_threads, _MOST_THREADS)
    size = budget.batch_bytes * 2 // max(ahead, 2)
    jobs = (job for shard, span in spans for job in shard.jobs(size, span))

    def noting(piece: Batch | Mapped | Noted) -> Batch | Mapped:
        if not isinstance(piece, Noted):
            return piece
        oddities[:] = totals_of(oddities + piece.oddities)
        return piece.batch

    return (noting(piece) for piece in in_order(jobs, ahead))


def as_arrow(frame: Any) -> Any:
    import pyarrow as pa

    if library_of(frame) == "pandas":
        frame = frame.to_frame() if frame.ndim == 1 else frame
        return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
    if isinstance(frame, (pa.Array, pa.ChunkedArray)):
        return pa.table({"vector": frame})
    return frame.to_arrow() if library_of(frame) == "polars" else frame
