"""The experiments of Sculley's "Web-Scale K-Means Clustering": `python -m benchmarks.sculley`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from fleetmeans import KMeans, MiniBatchKMeans

from . import corpora, report
from .case import Unavailable
from .objective import inertia

KS, N_STARTS = (3, 10, 50), 10


def _batch(algorithm):
    return lambda start, budget: KMeans(
        start.shape[0], init=start, max_iter=budget, tol=0, algorithm=algorithm, n_threads=1
    )


def _steps(size, **options):
    return lambda start, budget: MiniBatchKMeans(
        start.shape[0], init=start, schedule="count", batch_size=size, max_steps=budget,
        reassignment_ratio=0, compute_labels=False, n_threads=1, **options,
    )  # fmt: skip


CURVES = {
    "batch": (_batch("lloyd"), (1, 2, 4, 8, 20)),
    "triangle-inequality batch": (_batch("hamerly"), (1, 2, 4, 8, 20)),
    "SGD": (_steps(1), (300, 1000, 4000, 16_000, 64_000, 256_000)),
    "mini-batch": (_steps(1000), (1, 2, 4, 16, 64, 256)),
}
TABLE = {
    "Full batch |": (_batch("lloyd"), 300),
    "Mini-batch |": (_steps(1000), 16),
    "LTL1P | 5": (_steps(1000, l1_radius=5), 16),
    "ε-L1 | 5": (_steps(1000, l1_radius=5, l1_epsilon=0.01), 16),
    "LTL1P | 1": (_steps(1000, l1_radius=1), 16),
    "ε-L1 | 1": (_steps(1000, l1_radius=1, l1_epsilon=0.01), 16),
}


def _run(corpus, make, budget, k, seed):
    """Every method gets the same random rows to start from, for one k and seed."""
    rows = np.random.default_rng(seed).choice(corpus.train.shape[0], k, replace=False)
    model = make(corpus.train[rows], budget).set_params(random_state=seed)
    began = time.process_time()
    model.fit(corpus.train)
    return time.process_time() - began, inertia(corpus.test, model.sparse_centers_), model


def _plot(corpus, panels):
    for k, panel in zip(KS, panels, strict=True):
        for name, (make, budgets) in CURVES.items():
            seconds, objectives = zip(
                *(_run(corpus, make, b, k, 0)[:2] for b in budgets), strict=True
            )
            panel.semilogx(
                seconds, np.divide(objectives, corpus.test.shape[0]), "o-", ms=3, label=name
            )
        panel.set(
            title=f"{corpus.name}, k={k}", xlabel="CPU seconds", ylabel="test objective a row"
        )


def _saved_size(model):
    with tempfile.TemporaryDirectory() as folder:
        model.set_params(init="random").save(Path(folder, "model"))
        return Path(folder, "model").stat().st_size


def _table(corpus):
    runs = {
        name: [_run(corpus, *method, 10, seed) for seed in range(N_STARTS)]
        for name, method in TABLE.items()
    }
    full = np.array([objective for _, objective, _ in runs["Full batch |"]])
    for name, results in runs.items():
        seconds, objectives, models = zip(*results, strict=True)
        errors = np.array(objectives) / full - 1
        reach = stats.t.ppf(0.975, N_STARTS - 1) * stats.sem(errors)
        yield (
            f"| {corpus.name} | {name} | {np.mean([m.sparse_centers_.nnz for m in models]):,.0f} "
            f"| {errors.mean():.4f} ({errors.mean() - reach:.4f} to {errors.mean() + reach:.4f}) "
            f"| {np.mean(seconds):.3f} | {np.mean([_saved_size(m) for m in models]):,.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=corpora.BUILDERS, default=corpora.BUILDERS)
    parser.add_argument("--write", action="store_true", help="put the table and plot in the docs")
    arguments = parser.parse_args()
    loaded = []
    for name in arguments.data:
        try:
            loaded.append(corpora.load(name))
        except Unavailable as error:
            print(f"Leaving out {name}. {error}")
    figure = Figure((11, 3.2 * len(loaded)), layout="constrained")
    grid = figure.subplots(len(loaded), len(KS), squeeze=False)
    lines = [
        "| Data | Method | λ | Non-zeros | Error (95% range) | CPU seconds | Model bytes |",
        "|---" * 7 + "|",
    ]
    for corpus, panels in zip(loaded, grid, strict=True):
        for make, _ in CURVES.values():
            _run(corpus, make, 1, 3, 0)  # Loads the kernels.
        _plot(corpus, panels)
        lines += _table(corpus)
    grid[0, 0].legend()
    report.publish("sculley", "\n".join(lines), figure, arguments.write)


if __name__ == "__main__":
    main()
