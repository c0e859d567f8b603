"""Running serial kernels over ranges on a pool of threads."""

import collections
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from .crew import CREW, Job

Result = TypeVar("Result")
Item = TypeVar("Item")

# In nanoseconds, measured on Zen 5: less work than this does not repay waking a thread, and more
# than that in one call would make Ctrl-C slow.
_LEAST_WORK, _MOST_WORK = 60_000, 50_000_000
_MAX_THREADS = 1024


@functools.cache
def _usable_cores() -> int:
    from joblib import cpu_count  # Knows about affinity and container quotas.

    return int(cpu_count())


def _default_threads() -> int:
    # joblib and Dask set this variable in their workers to share out the cores.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else _usable_cores()


class Workers:
    """Up to `n_threads` threads, the caller's among them; None means one for each core."""

    def __init__(self, n_threads: int | None) -> None:
        self._asked = n_threads

    @functools.cached_property
    def n_threads(self) -> int:
        return min(self._asked or _default_threads(), _MAX_THREADS)

    @staticmethod
    def worth_sharing(nanoseconds: float) -> bool:
        return nanoseconds >= 2 * _LEAST_WORK

    def run(
        self, task: Callable[[int, int, int], Result], count: int, cost: float, multiple: int = 1
    ) -> list[Result]:
        """Call `task(worker, start, stop)` on ranges that cover `count` items, and keep the order.

        `cost` is a guess at the nanoseconds that an item takes. Ranges begin at a `multiple`.
        """
        if not self.worth_sharing(count * cost) or count <= multiple:
            return [task(0, 0, count)]
        ranges = _ranges(count, cost, multiple, self.n_threads)
        results: dict[int, Result] = {}
        errors: dict[int, Exception] = {}
        waiting = iter(ranges)

        def work(worker: int) -> None:
            try:
                for start, stop in waiting:
                    results[start] = task(worker, start, stop)
            except Exception as error:
                errors[start] = error
            finally:
                for _ in waiting:  # After an error or Ctrl-C, leave the others nothing to take.
                    pass

        CREW.together(work, min(self.n_threads, len(ranges)))
        if errors:  # Every earlier range has run, so this is what one thread would have met.
            raise errors.pop(min(errors))
        return [results[start] for start, _ in ranges]


@functools.lru_cache(maxsize=64)
def _ranges(count: int, cost: float, multiple: int, n_threads: int) -> list[tuple[int, int]]:
    """Ranges that shrink towards the end, so that threads finish together."""
    # Each range takes the GIL, which many threads would otherwise queue for.
    least, most = _LEAST_WORK * max(n_threads / 4, 1) / cost, _MOST_WORK / cost
    shares = 2 * n_threads - 1
    least = max(least, count / min(16 * shares, max(shares, 48)))
    ranges, start = [], 0
    while start < count:
        size = min(max((count - start) / shares, least), most)
        stop = min(start + max(round(size / multiple), 1) * multiple, count)
        ranges.append((start, stop))
        start = stop
    return ranges


def in_order(jobs: Iterable[Callable[[], Result]], ahead: int) -> Iterator[Result]:
    """The jobs' results, while other threads make and run the next `ahead` jobs."""
    waiting, turn = iter(jobs), threading.Lock()
    if ahead == 0:
        yield from (job() for job in waiting)
        return
    places, pending = itertools.count(), collections.deque[Job]()
    outcomes: dict[int, list[Result] | Exception] = {}

    def run_next() -> None:
        try:
            with turn:
                place = next(places)
                job = next(waiting, None)
            outcomes[place] = [] if job is None else [job()]
        except Exception as error:
            outcomes[place] = error

    def issue() -> None:
        pending.append(Job(run_next))
        CREW.post(pending[-1])

    try:
        for _ in range(ahead):
            issue()
        for place in itertools.count():
            while place not in outcomes or len(pending) > 2 * ahead:
                CREW.finish(pending[0])
                pending.popleft()
            if isinstance(outcome := outcomes.pop(place), Exception):
                raise outcome
            if not outcome:
                return
            issue()
            yield outcome.pop()
    finally:
        for job in pending:
            CREW.settle(job)


class PerWorker(dict[int, Item], Generic[Item]):
    """Scratch for each worker, made when that worker first asks."""

    def __init__(self, make: Callable[[], Item]) -> None:
        self._make = make

    def __missing__(self, worker: int) -> Item:
        self[worker] = made = self._make()
        return made
