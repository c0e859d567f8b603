"""The options that say what to read, and with what memory, threads and cluster."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ..algorithms.limits import bytes_in, check_parameters
from ..data.reading.dataset import FORMATS, Dataset
from .common import Threads, naming_flags
from .groups import Group

Text = str | None


def _dataset(
    paths: Annotated[
        list[str], typer.Argument(metavar="X...", help="Files, globs, folders or URLs of rows.")
    ],
    columns: Annotated[
        Text,
        typer.Option(help="What to cluster, with commas between.  [default: vectors, or numbers]"),
    ] = None,
    id_column: Annotated[Text, typer.Option(help="Names rows in a table of labels.")] = None,
    weight_column: Annotated[Text, typer.Option(help="How much each row counts.")] = None,
    one_hot: Annotated[
        Text, typer.Option(help="Columns of categories, with commas between.")
    ] = None,
    text_column: Annotated[
        Text, typer.Option(help="Cluster the documents in this column, by TF-IDF and cosine.")
    ] = None,
    char_ngrams: Annotated[
        int | None, typer.Option(help="Terms are runs of this many characters.  [default: words]")
    ] = None,
    min_df: Annotated[int, typer.Option(help="The fewest documents that hold a term.")] = 1,
    max_df: Annotated[float, typer.Option(help="The largest share of them that do.")] = 1.0,
    max_features: Annotated[int, typer.Option(help="The most terms.")] = Dataset.max_features,
    format: Annotated[Text, typer.Option(help=f"If no suffix tells: {', '.join(FORMATS)}.")] = None,
    dim: Annotated[int | None, typer.Option(help="The width of raw binary rows.")] = None,
    dtype: Annotated[Text, typer.Option(help="Their type, such as float32.")] = None,
    delimiter: Annotated[Text, typer.Option(help="Between the cells of a CSV file.")] = None,
    decimal: Annotated[Text, typer.Option(help="Its decimal mark.")] = None,
    header: Annotated[bool | None, typer.Option(help="Whether it names its columns.")] = None,
    encoding: Annotated[Text, typer.Option(help="Of text files.  [default: UTF-8]")] = None,
) -> Dataset:
    options = {name: value for name, value in locals().items() if name != "paths"}
    for name in ("columns", "one_hot", "text_column"):
        options[name] = None if options[name] is None else options[name].split(",")
    options["delimiter"] = "\t" if delimiter in ("tab", "\\t") else delimiter
    try:
        return Dataset(paths, **options)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


class Resources(NamedTuple):
    n_threads: int | None
    memory_limit: str | None
    scratch_dir: Path | None
    scheduler: str | None
    workers: int | None
    device: str | list[str] = "cpu"

    def refuse_gpus(self) -> None:
        if self.device != "cpu":
            raise typer.BadParameter("this command runs on the CPU.", param_hint="--device")

    def budget(self) -> Any:
        from ..data.memory import Budget

        return Budget(bytes_in(self.memory_limit), self.scratch_dir)

    def refuse_cluster(self, command: str) -> None:
        if self.scheduler or self.workers:
            flag = "--scheduler" if self.scheduler else "--workers"
            raise typer.BadParameter(f"{command} runs on this machine's threads.", param_hint=flag)

    @contextlib.contextmanager
    def cluster(self) -> Iterator[Any]:
        """What `scheduler` is to the estimators."""
        if self.workers is None:
            yield self.scheduler
            return
        from ..data.reading.clients import local_cluster

        with local_cluster(self.workers, self.n_threads) as client:
            yield client


def _resources(
    threads: Threads = None,
    memory_limit: Annotated[
        Text, typer.Option(help="Stream what does not fit in this, such as 2GB.  [default: half]")
    ] = None,
    scratch_dir: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="For what does not fit.  [default: TMPDIR]"
        ),
    ] = None,
    scheduler: Annotated[
        Text, typer.Option(metavar="ADDRESS", help="Join this Dask cluster.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Start this many Dask workers on this machine.")
    ] = None,
    device: Annotated[
        str, typer.Option(help="cpu, cuda, or GPUs such as cuda:0,cuda:1, which each take a shard.")
    ] = "cpu",
) -> Resources:
    devices = device.split(",") if "," in device else device
    with naming_flags():
        check_parameters(n_threads=threads, memory_limit=memory_limit, device=devices)
    if scheduler and workers:
        raise typer.BadParameter("it cannot go with --scheduler.", param_hint="--workers")
    return Resources(threads, memory_limit, scratch_dir, scheduler, workers, devices)


Input = Annotated[Dataset, Group(_dataset)]
Machine = Annotated[Resources, Group(_resources)]
