"""The threads that share a caller's work.

Waking a thread takes about 0.1 ms on a virtual machine, and many shared steps are hardly longer. So
a thread that has finished stays awake for a moment, and so does a caller that waits for one.

Ctrl-C may stop a caller between any two statements here, which costs at most a spare thread later.
An executor would not do: an interrupt can leave its semaphore locked for good.
"""

import atexit
import contextlib
import os
import queue
import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from ..kernels.waiting import await_change

_NO_FLAGS = np.empty(0, np.int64)


class Job:
    """Work that is done once at most, by whichever thread claims it first."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.unclaimed, self.is_posted = [work], False
        self.running, self.n_ended = threading.Lock(), np.zeros(1, np.int64)
        self.error: BaseException | None = None


class Crew:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._free: list[None] = []  # an item for each thread that no job has spoken for
        self._unsettled: set[Job] = set()
        self._n_posted = np.zeros(1, np.int64)

    def together(self, work: Callable[[int], None], n_threads: int) -> None:
        """Call `work(0)`, and `work(1)` and so on in those threads that start before it ends."""
        jobs = [Job(partial(work, worker)) for worker in range(1, n_threads)]
        try:
            for job in jobs:
                self.post(job)
            work(0)
        finally:
            for job in jobs:
                self.settle(job)
        for job in jobs:
            if job.error is not None:
                raise job.error

    def post(self, job: Job) -> None:
        with contextlib.suppress(RuntimeError):  # With no thread to be had, it stays unclaimed.
            try:
                self._free.pop()
            except IndexError:
                await_change(self._n_posted, -1, _NO_FLAGS)  # Or it might be loading at a fork.
                threading.Thread(target=self._serve, name="fleetmeans", daemon=True).start()
            self._unsettled.add(job)
            self._queue.put(job)
            job.is_posted = True
            self._n_posted[0] += 1

    def settle(self, job: Job) -> Callable[[], None] | None:
        """Wait for a job that a thread has claimed, or else take its work back."""
        if job.running.locked():
            await_change(job.n_ended, 0, _NO_FLAGS)
        with job.running:
            work = job.unclaimed.pop() if job.unclaimed else None
        self._unsettled.discard(job)
        if work and job.is_posted:
            self._free.append(None)
        return work

    def finish(self, job: Job) -> None:
        if work := self.settle(job):
            work()
        if job.error is not None:
            raise job.error

    def drain(self) -> None:
        for job in list(self._unsettled):
            self.settle(job)

    def _serve(self) -> None:
        while True:
            job = self._queue.get()
            self._run(job)
            seen = self._n_posted.item() if self._queue.empty() else -1
            await_change(self._n_posted, seen, job.n_ended)
            del job  # Its error may hold the caller's arrays.

    def _run(self, job: Job) -> None:
        with job.running:
            if not job.unclaimed:
                return
            try:
                job.unclaimed.pop()()
            except BaseException as error:
                job.error = error
            self._free.append(None)


CREW = Crew()
atexit.register(CREW.drain)  # Python would stop these threads in the middle of their work.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(Crew.__init__, CREW))
