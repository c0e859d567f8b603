"""Times fleetmeans on a GPU beside Flash-KMeans, plain PyTorch, FAISS and cuML.

The rows are made on the GPU, and scored there in float64, so this stands apart from the CPU's
cases. Every contender takes 25 iterations from one start, on rows that are already where it wants
them. A peer that is absent or fails is named, with its reason.
"""

import argparse
import statistics
import time
from typing import NamedTuple
from unittest import mock

import numpy as np
import torch
import triton

from fleetmeans import KMeans, MiniBatchKMeans
from fleetmeans.data.gpu import placing
from fleetmeans.data.gpu.names import gpu_named
from fleetmeans.kernels.gpu.launch import INTERPRETED

from .case import US

FLASH = "Flash-KMeans, float16"
_SCORES_AT_ONCE = 1 << 27


class Problem(NamedTuple):
    kind: str
    n_rows: int
    width: int
    k: int

    def __str__(self):
        return f"{self.n_rows:,} × {self.width} {self.kind}, k={self.k:,}"


PROBLEMS = [
    Problem("clustered", 1_000_000, 96, 16_384),
    Problem("clustered", 10_000_000, 128, 1000),
    Problem("clustered", 1_000_000, 768, 4096),
    Problem("islands", 1_000_000, 96, 1024),
    Problem("noise", 10_000_000, 128, 1000),
]
TINY = [Problem("clustered", 300, 16, 6)]


def rows_of(problem, gpu):
    """Values that float16 holds exactly, so that every contender has the same rows."""
    options = {"generator": torch.Generator(gpu.place).manual_seed(0), "device": gpu.place}
    rows = torch.randn(problem.n_rows, problem.width, **options)
    if problem.kind == "clustered":
        middles = torch.randn(max(problem.k // 2, 2), problem.width, **options)
        rows += middles[torch.randint(len(middles), (len(rows),), **options)]
    if problem.kind == "islands":  # Far apart, so that codes cannot tell an island's centres apart.
        middles = 6 * torch.randn(16, problem.width, **options)
        rows += middles[torch.randint(len(middles), (len(rows),), **options)]
    return rows.half()


def scored(X, centers):
    """Blocks of rows, with their squared distances to the centres less their squared lengths."""
    squares = centers.square().sum(1)
    for rows in X.split(max(_SCORES_AT_ONCE // len(centers), 1)):
        rows = rows.to(centers.dtype)
        yield rows, torch.addmm(squares, rows, centers.T, alpha=-2)


def inertia(X, centers):
    centers = torch.as_tensor(centers, device=X.device).double()
    return float(sum(part.amin(1).sum() + rows.square().sum() for rows, part in scored(X, centers)))


def ours(X, k, iterations):
    start = np.asarray(torch.as_tensor(X[:k]).float().cpu())
    model = KMeans(k, init=start, max_iter=iterations, tol=0, device="cuda")
    return lambda: model.fit(X).cluster_centers_


def flash(X, k, iterations):
    from flash_kmeans import batch_kmeans_Euclid

    start = X[None, :k].clone()
    return lambda: batch_kmeans_Euclid(X[None], k, iterations, 0.0, start)[1][0]


def plain_torch(X, k, iterations):
    X = X.float()

    def job():
        centers = X[:k].clone()
        for _ in range(iterations):
            labels = torch.cat([part.argmin(1) for _, part in scored(X, centers)])
            counts = labels.bincount(minlength=k)[:, None]
            sums = torch.zeros_like(centers).index_add_(0, labels, X)
            centers = torch.where(counts > 0, sums / counts, centers)
        return centers

    return job


def faiss_gpu(X, k, iterations):
    """Its k-means takes rows only from the host, so its time includes their copy."""
    import faiss

    if not faiss.get_num_gpus():
        raise ImportError("this FAISS has no GPU")
    rows = X.float().cpu().numpy()

    def job():
        model = faiss.Kmeans(X.shape[1], k, niter=iterations, max_points_per_centroid=len(X), gpu=1)
        model.train(rows, init_centroids=rows[:k])
        return model.centroids

    return job


def cuml(X, k, iterations):
    from cuml.cluster import KMeans

    X = X.float()
    options = {"init": X[:k].cpu().numpy(), "n_init": 1, "max_iter": iterations, "tol": 1e-30}
    return lambda: KMeans(n_clusters=k, output_type="numpy", **options).fit(X).cluster_centers_


CONTENDERS = {
    US: ours,
    FLASH: flash,
    "PyTorch, TF32": plain_torch,
    "FAISS": faiss_gpu,
    "cuML": cuml,
}


def timed(job):
    """The median of up to five runs in about a second, and the last result."""
    times = []
    while not times or (sum(times) < 1 and len(times) < 5 and not INTERPRETED):
        began = time.perf_counter()
        result = job()
        if not INTERPRETED:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


def show(work, name, seconds, remark):
    print(f"| {work} | {name} | {seconds:.3f} | {remark} |", flush=True)


def race(problem, X, iterations):
    """Return each contender's seconds and inertia."""
    results = {}
    for name, contender in CONTENDERS.items():
        try:
            timed(contender(X, problem.k, 2))  # Compiles.
            seconds, centers = timed(contender(X, problem.k, iterations))
        except Exception as error:
            if name == US:
                raise
            print(f"| {problem} | {name} | | not run: {error!r:.90} |", flush=True)
            continue
        results[name] = seconds, inertia(X, centers)
        ratio = f"; {seconds / results[US][0]:.2f}× our time" if name != US else ""
        show(problem, name, seconds, f"inertia {results[name][1]:.7g}{ratio}")
        torch.cuda.empty_cache()  # FAISS and cuML have allocators of their own.
    return results


def mini_batches(problem, X, results, passes):
    """The time of the fewest passes that reach the peer's inertia."""
    peer = FLASH if FLASH in results else US
    their_seconds, target = results[peer]
    for n_passes in passes:
        options = {"n_passes": n_passes, "compute_labels": False, "random_state": 0}
        model = MiniBatchKMeans(problem.k, device="cuda", **options)
        if n_passes == passes[0]:
            model.fit(X)  # Compiles.
        seconds, _ = timed(lambda model=model: model.fit(X))
        if (reached := inertia(X, model.cluster_centers_)) <= target:
            break
    verdict = f"{their_seconds / seconds:.2f}× as fast as" if reached <= target else "short of"
    show(problem, f"mini-batches, {n_passes} passes", seconds, f"{reached:.7g}; {verdict} {peer}")


def streaming(problem, X, gpu, iterations):
    """The rate of the passes that more iterations add, when no rows may stay on the GPU."""
    rows = X.float().cpu().numpy()
    pinned = gpu.pinned((min(rows.size, 1 << 28),), torch.float32).zero_()
    copy_rate = pinned.nbytes / timed(lambda: pinned.to(gpu.place, copy=True))[0]
    with mock.patch.object(placing, "_ROWS_SHARE", 0):
        ours(rows, problem.k, 2)()  # Compiles.
        short, long = (timed(ours(rows, problem.k, 1 + more))[0] for more in (0, iterations))
    rate = iterations * rows.nbytes / (long - short)
    remark = f"{rate / 1e9:.1f} GB/s, {rate / copy_rate:.0%} of the pinned copy rate"
    show(problem, f"{iterations} streamed passes", long - short, remark)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    is_tiny = parser.parse_args().tiny
    try:
        gpu = gpu_named("cuda")
    except ValueError as error:
        parser.exit(1, f"{error}\n")
    machine = (
        "The interpreter (times mean nothing)" if INTERPRETED else torch.cuda.get_device_name()
    )
    print(f"{machine}, PyTorch {torch.__version__}, Triton {triton.__version__}\n")
    print("| Work | Contender | Seconds | Result |\n|---|---|---|---|")
    torch.set_float32_matmul_precision("high")
    problems = TINY if is_tiny else PROBLEMS
    for problem in problems:
        X = rows_of(problem, gpu)
        results = race(problem, X, 2 if is_tiny else 25)
        if problem is problems[0]:
            mini_batches(problem, X, results, [1] if is_tiny else [0.5, 1, 2, 3, 5, 8])
        if problem is problems[-1]:
            streaming(problem, X, gpu, 2 if is_tiny else 5)


if __name__ == "__main__":
    main()
