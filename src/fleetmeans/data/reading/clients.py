"""Starting, finding and joining a Dask cluster."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from ...io.errors import FileError
from ..workers import Workers


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise FileError("A cluster needs Dask, which the extra 'dask' has.") from error
    return distributed


@contextlib.contextmanager
def local_cluster(n_workers: int, n_threads: int | None) -> Iterator[Any]:
    """Worker processes on this machine, which nothing outside it can reach."""
    distributed = _distributed()
    threads = max(Workers(n_threads).n_threads // n_workers, 1)
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def current_client() -> Any:
    with contextlib.suppress(ValueError):  # There is none, or not even the package.
        return _distributed().default_client()


@contextlib.contextmanager
def client_of(scheduler: Any, stays_open: bool) -> Iterator[Any]:
    """For a client or an address. A new one `stays_open` for labels that stay on the workers."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    current = current_client()
    if current is not None and _location(current.scheduler.address) == _location(scheduler):
        yield current
        return
    client = _distributed().Client(scheduler, set_as_default=stays_open)
    with contextlib.nullcontext() if stays_open else contextlib.closing(client):
        yield client


def _location(address: str) -> str:
    return address.rpartition("://")[2]


def workers_of(client: Any) -> list[str]:
    if workers := sorted(client.nthreads()):
        return workers
    try:
        client.wait_for_workers(1, timeout=120)
    except TimeoutError as error:
        raise FileError("The Dask cluster has had no worker for two minutes.") from error
    return sorted(client.nthreads())
