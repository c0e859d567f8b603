"""The time to reach Lloyd's objective on rows kept out of training: `python -m benchmarks.race`.

Each contender runs afresh with ever larger budgets, until it gets there or has taken longer than a
peer that did.
"""

import argparse
import os
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from matplotlib.figure import Figure

from . import report
from .case import US, peer_environment
from .codebooks import SETS, held_out_inertia, lloyds_objective, split
from .dense import faiss_centers, library, superkmeans_centers

PASSES, ITERATIONS = (0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7, 10), (2, 5, 10, 25, 50)


def _ours(X, k, budget, seed):
    model = library(US).MiniBatchKMeans(k, n_passes=budget, compute_labels=False, random_state=seed)
    return model.fit(X).cluster_centers_


def _e_means(X, k, budget, seed):
    from faiss.contrib.e_means import NumpyEmeans

    model = NumpyEmeans(X.shape[1], k, nepochs=budget, seed=seed)
    model.train(X)
    return model.centroids


def _lloyd(X, k, budget, seed):
    return (
        library("scikit-learn")
        .KMeans(k, init=X[:k], max_iter=budget, tol=0)
        .fit(X)
        .cluster_centers_
    )


def _minibatch(X, k, budget, seed):
    model = library("scikit-learn").MiniBatchKMeans(
        k, init="random", n_init=1, batch_size=max(4 * k, 4096), max_iter=budget,
        max_no_improvement=None, compute_labels=False, random_state=seed,
    )  # fmt: skip
    return model.fit(X).cluster_centers_


CONTENDERS = {
    US: (_ours, PASSES),
    "e-means": (_e_means, PASSES[2:]),
    "SuperKMeans": (superkmeans_centers, ITERATIONS),
    "FAISS": (faiss_centers, ITERATIONS),
    "scikit-learn": (_lloyd, ITERATIONS),
    "scikit-learn mini-batch": (_minibatch, (1, 2, 5, 10, 25)),
}


def climb(name, data, k, target, patience):
    """(seconds, objective over the target, budget) for each budget tried."""
    warnings.simplefilter("ignore")
    (train, budgets), rows, curve = CONTENDERS[name], split(data), []
    train(rows.train[:10_000], 64, budgets[0], 0)  # Loads its code.
    for budget in budgets:
        runs = []
        while not runs or (len(runs) < 3 and runs[0][0] < 1):
            began = time.perf_counter()
            centers = train(rows.train, k, budget, len(runs))
            runs.append((time.perf_counter() - began, held_out_inertia(rows, centers) / target))
        seconds, objective = map(statistics.median, zip(*runs, strict=True))
        curve.append((seconds, objective, budget))
        if objective <= 1 or seconds > patience:
            break
    return curve


def race(data, k, panel):
    target, patience, curves = lloyds_objective(split(data), k), float("inf"), {}
    for name in CONTENDERS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            curves[name] = curve = process.submit(climb, name, data, k, target, patience).result()
        if name != US and curve[-1][1] <= 1:
            patience = min(patience, curve[-1][0])
        panel.semilogx(
            [point[0] for point in curve],
            [100 * (point[1] - 1) for point in curve],
            "o-",
            ms=3,
            label=name,
        )
    panel.axhline(0, color="grey", lw=0.8)
    panel.set(title=f"{data}, k={k:,}", xlabel="seconds", ylabel="% above 25 Lloyd iterations")

    def told(name):
        seconds, objective, budget = curves[name][-1]
        ending = f"budget {budget:g}" if objective <= 1 else f"still {objective - 1:.2%} above"
        return f"{report.duration(seconds)} ({ending})"

    peers = [name for name in curves if name != US]
    best = min(peers, key=lambda name: (curves[name][-1][1] > 1, curves[name][-1][0]))
    ratio = f"**{curves[best][-1][0] / curves[US][-1][0]:.1f}×**" if curves[US][-1][1] <= 1 else ""
    others = ", ".join(f"{name} {told(name)}" for name in peers if name != best)
    return f"| {data}, k={k:,} | {told(US)} | {best} {told(best)} | {ratio} | {others} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="put the table and plot in the docs")
    arguments = parser.parse_args()
    environment = peer_environment()
    os.environ.clear()
    os.environ.update(environment)
    figure = Figure((10, 7), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    lines = ["| Work | fleetmeans | Fastest peer | Ratio | Other peers |", "|---" * 5 + "|"]
    for (data, k), panel in zip(SETS, panels, strict=True):
        lines.append(race(data, k, panel))
        print(lines[-1], flush=True)
    panels[0].legend()
    report.publish("race", "\n".join(lines), figure, arguments.write)


if __name__ == "__main__":
    main()
