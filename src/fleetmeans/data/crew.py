"""The threads that share a caller's work.

Waking a thread takes about 0.1 ms on a virtual machine, and many shared steps are hardly longer. So
a thread that has finished stays awake for a moment, and so does a caller that waits for one.
"""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..kernels.waiting import await_change

MAX_THREADS = 1024


class _Job:
    def __init__(self, work: Callable[[int], None], worker: int) -> None:
        self._work, self._worker = [work], worker
        self._running, self._n_ended = threading.Lock(), np.zeros(1, np.int64)
        self._running.acquire()
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self._work.pop()(self._worker)  # An idle thread must not keep the caller's arrays.
        except BaseException as error:
            self.error = error
        self._running.release()

    def announce(self) -> None:
        self._n_ended[0] = 1

    def wait(self) -> None:
        if self._running.locked():
            await_change(self._n_ended, 0)
            self._running.acquire()


class Crew:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(MAX_THREADS, "fleetmeans")  # Threads start only when needed.
        self._lock, self._n_idle = threading.Lock(), 0
        self._unclaimed: collections.deque[_Job] = collections.deque()
        self._n_posted = np.zeros(1, np.int64)
        await_change(self._n_posted, 1)  # Loaded by an idle thread, it could hold locks at a fork.

    def together(self, work: Callable[[int], None], n_threads: int) -> None:
        """Call `work(0)`, and `work(1)` and so on in those threads that start before it ends."""
        jobs = [_Job(work, worker) for worker in range(1, n_threads)]
        try:
            self._post(jobs)
            work(0)
        finally:
            started = self._withdraw(jobs)
            for job in started:
                job.wait()
        for job in started:
            if job.error is not None:
                raise job.error

    def _post(self, jobs: list[_Job]) -> None:
        with self._lock:
            self._unclaimed.extend(jobs)
            n_lacking = len(self._unclaimed) - self._n_idle
            # The pool refuses work once the main thread has ended. The caller then does it all.
            with contextlib.suppress(RuntimeError):
                for _ in range(n_lacking):
                    self.pool.submit(self._serve)
                    self._n_idle += 1
        self._n_posted[0] += 1

    def _withdraw(self, jobs: list[_Job]) -> list[_Job]:
        with self._lock:
            unclaimed = set(self._unclaimed).intersection(jobs)
            for job in unclaimed:
                self._unclaimed.remove(job)
        return [job for job in jobs if job not in unclaimed]

    def _serve(self) -> None:
        is_wanted = True
        while True:
            with self._lock:
                seen, job = self._n_posted.item(), self._unclaimed and self._unclaimed.popleft()
                self._n_idle -= bool(job or not is_wanted)
            if job:
                job.run()
                with self._lock:
                    self._n_idle += 1
                job.announce()
            elif not is_wanted:
                return
            is_wanted = await_change(self._n_posted, seen)


@functools.cache
def crew() -> Crew:
    return Crew()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=crew.cache_clear)
