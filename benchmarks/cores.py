"""What would hold back a machine with many cores: serial work, and memory for each thread."""

import sys
import time
import tracemalloc
from unittest import mock

import numpy as np

import fleetmeans
from fleetmeans.algorithms.progress import PrintedProgress
from fleetmeans.data.crew import Crew
from fleetmeans.data.workers import Workers
from fleetmeans.kernels.jit import Kernel

from . import datasets, report

_MANY = 64


def stage_times(X, k, n_threads):
    """Each stage's time, and that outside kernels that threads share. All run on this thread."""
    run, call, shared, marks, sharing = Workers.run, Kernel.__call__, [0.0], [], []

    def watched(self, task, count, cost, multiple=1):
        sharing.append(self.worth_sharing(count * cost) and count > multiple)
        results = run(self, task, count, cost, multiple)
        sharing.pop()
        return results

    def timed(*arguments):
        began = time.perf_counter()
        result = call(*arguments)
        shared[0] += (time.perf_counter() - began) * any(sharing)
        return result

    def mark(*_):
        marks.append((time.perf_counter(), shared[0]))

    stages = {"run_began": mark, "iterated": lambda *_: None, "run_ended": mark}
    stages["seeded"] = lambda _, done, count: done == count and mark()
    with (
        mock.patch.object(Workers, "run", watched),
        mock.patch.object(Kernel, "__call__", timed),
        mock.patch.multiple(PrintedProgress, **stages),
        mock.patch.object(Crew, "together", lambda _, work, n_threads: work(0)),
    ):
        fleetmeans.KMeans(
            k, max_iter=25, tol=0, n_threads=n_threads, verbose=1, random_state=0
        ).fit(X)
    return [(total, total - part) for total, part in np.diff(marks, axis=0)]


def bytes_a_thread(work):
    peaks = []
    for n_threads in (1, _MANY):
        tracemalloc.start()
        work(n_threads)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return (peaks[1] - peaks[0]) / (_MANY - 1)


def main():
    X = datasets.load("sift")
    stage_times(X, 1024, 1)
    times = zip(stage_times(X, 1024, 1), stage_times(X, 1024, _MANY), strict=True)
    lines = ["| Work on sift | Measured |", "|---|---|"]
    for stage, ((total, _), (_, serial)) in zip(("k-means++", "25 iterations"), times, strict=True):
        found = f"{report.duration(serial)} of {report.duration(total)}, or {serial / total:.1%}"
        lines.append(f"| {stage}, k=1,024: time that threads cannot share | {found} |")
    first, rows = X[:65_536], X[:140_000]
    for name, work in {
        "An exact fit": lambda n: fleetmeans.KMeans(
            65_536, init=first, max_iter=2, n_threads=n
        ).fit(rows),
        "A mini-batch fit": lambda n: fleetmeans.MiniBatchKMeans(
            65_536, init=first, n_passes=1, compute_labels=False, n_threads=n
        ).fit(rows),
        "`assign(top=3)`": lambda n: fleetmeans.KMeans.from_centers(first, n_threads=n).assign(
            X[-20_000:], 3
        ),
    }.items():
        lines.append(
            f"| {name}, k=65,536, {_MANY} threads | {bytes_a_thread(work) / 1e6:.1f} MB a thread |"
        )
    return "\n".join(lines)


if __name__ == "__main__":
    print(text := main())
    if "--write" in sys.argv:
        report.write_section("cores", text)
