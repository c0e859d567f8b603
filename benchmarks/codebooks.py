"""Codebooks: default mini-batches, large k, better optima, product quantisers and IVF indexes."""

import functools
import time
import tracemalloc
from functools import partial
from typing import NamedTuple

import numpy as np

from . import datasets
from .case import US, Case
from .dense import ITERATIONS, faiss_centers, library, model_inertia
from .objective import inertia

SETS = (("sift", 1024), ("sift", 8192), ("xlmr", 1024), ("fashion", 256))


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@functools.cache
def split(name):
    X = datasets.load(name)
    return Split(X[: -len(X) // 10], X[-len(X) // 10 :])


def held_out_inertia(rows, model):
    return inertia(rows.test, getattr(model, "cluster_centers_", model))


def lloyds_objective(rows, k):
    """Of 25 iterations from random rows, which the first are."""
    model = library(US).KMeans(k, init=rows.train[:k], max_iter=ITERATIONS, tol=0)
    return held_out_inertia(rows, model.fit(rows.train))


def _defaults(name, k, rows):
    MiniBatchKMeans = library(name).MiniBatchKMeans
    return lambda seed: MiniBatchKMeans(k, random_state=seed).fit(rows.train)


def _against_lloyd(rows, model):
    excess = held_out_inertia(rows, model) / lloyds_objective(rows, model.n_clusters) - 1
    return f"{excess:+.3%} against 25 Lloyd iterations"


def _default_fit(data, k):
    return Case(
        f"minibatch-{data}-{k}", f"`MiniBatchKMeans({k}).fit` on {data}", partial(split, data),
        {name: partial(_defaults, name, k) for name in (US, "scikit-learn")},
        held_out_inertia, audit=_against_lloyd,
    )  # fmt: skip


def _million():
    """sift, repeated with noise."""
    rows = np.resize(datasets.load("sift"), (1_000_000, 128))
    return rows + 8 * np.random.default_rng(0).standard_normal(rows.shape, np.float32)


def _one_pass(k, X):
    model = library(US).MiniBatchKMeans(k, n_passes=1, compute_labels=False)
    return lambda seed: model.set_params(random_state=seed).fit(X)


def _against_smaller_k(X, _):
    times = {}
    for k in (8192, 65_536) * 3:
        began = time.perf_counter()
        _one_pass(k, X)(0)
        times.setdefault(k, []).append(time.perf_counter() - began)
    return f"{np.median(times[65_536]) / np.median(times[8192]):.1f} times as long as k=8,192"


def _largest(X):
    def job(seed):
        tracemalloc.start()
        model = library(US).MiniBatchKMeans(131_072, random_state=seed).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        n_empty = 131_072 - len(np.unique(model.labels_))
        return f"{peak / 1e9:.2f} GB beyond the input, {n_empty} empty clusters"

    return job


def _parts():
    return np.ascontiguousarray(datasets.load("sift")[:65_536].reshape(-1, 16, 8).swapaxes(0, 1))


def _faiss_quantiser(parts):
    import faiss

    rows = np.ascontiguousarray(parts.swapaxes(0, 1)).reshape(-1, 128)

    def job(seed):
        quantiser = faiss.ProductQuantizer(128, 16, 8)
        quantiser.cp.seed = seed
        quantiser.train(rows)
        return faiss.vector_to_array(quantiser.centroids).reshape(16, 256, 8)

    return job


def _our_quantiser(parts):
    fit_many = library(US).fit_many
    return lambda seed: (
        fit_many(
            parts, 256, minibatch=True, n_passes=2, compute_labels=False, random_state=seed
        ).centers
    )


def _recall(rows, centers, n_scanned=5000):
    """Recall@10 of an IVF index, interpolated to a mean number of vectors scanned for a query."""
    import faiss

    queries, quantiser = rows.test[:20_000], faiss.IndexFlatL2(128)
    quantiser.add(centers)
    index = faiss.IndexIVFFlat(quantiser, 128, len(centers))
    index.add(rows.train)
    tenth, points = faiss.knn(queries, rows.train, 10)[0][:, -1:], []
    for index.nprobe in range(10, 16):
        faiss.cvar.indexIVF_stats.reset()
        found = index.search(queries, 10)[0] <= tenth * (1 + 1e-5)
        points.append((faiss.cvar.indexIVF_stats.ndis / len(queries), found.mean()))
    assert points[0][0] <= n_scanned <= points[-1][0]
    return float(np.interp(n_scanned, *zip(*points, strict=True)))


def _both_recalls(rows, model):
    import faiss

    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(128), 128, 1024)
    index.train(rows.train)
    longer = faiss_centers(rows.train, 1024, ITERATIONS, 0)
    codebooks = model.cluster_centers_, index.quantizer.reconstruct_n(), longer
    return (
        "recall@10 at 5,000 vectors scanned: {:.4f}; {:.4f} as FAISS trains the index; "
        "{:.4f} after 25 of its iterations on all rows"
    ).format(*(_recall(rows, centers) for centers in codebooks))


SUITES = {
    "codebooks": [
        *(_default_fit(data, k) for data, k in SETS),
        Case(
            "quantiser",
            "`fit_many(minibatch=True, n_passes=2)`: sift as 16 problems of 65,536 × 8, k=256",
            _parts,
            {US: _our_quantiser, "FAISS": _faiss_quantiser},
            lambda parts, centers: sum(map(inertia, parts, centers)),
        ),
        Case(
            "ivf",
            "An IVF index of sift, k=1,024",
            partial(split, "sift"),
            {US: partial(_defaults, US, 1024)},
            audit=_both_recalls,
        ),
        Case(
            "one-pass",
            "One training pass on a million rows, k=65,536",
            _million,
            {US: partial(_one_pass, 65_536)},
            audit=_against_smaller_k,
        ),
        Case(
            "largest",
            "`MiniBatchKMeans(131072).fit` on a million rows",
            _million,
            {US: _largest},
            audit=lambda _, remark: remark,
        ),
    ],
    "anneal": [
        Case(
            "anneal-fashion",
            '`init="anneal"` against `n_init=10`, on fashion, k=256',
            partial(datasets.load, "fashion"),
            {
                US: lambda X: (
                    lambda seed: library(US).KMeans(256, init="anneal", random_state=seed).fit(X)
                ),
                "scikit-learn": lambda X: (
                    lambda seed: (
                        library("scikit-learn").KMeans(256, n_init=10, random_state=seed).fit(X)
                    )
                ),
            },
            model_inertia,
        ),
    ],
}
