"""Choosing k, k-medoids and k-medians."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from . import datasets
from .case import US, Case
from .dense import library
from .objective import inertia

KS, SILHOUETTE_ROWS = range(2, 31), 3000
MEDIAN_STEPS = 10


def _our_sweep(X):
    def job(seed):
        return library(US).choose_k(X, KS, sample_size=SILHOUETTE_ROWS, random_state=seed).centers

    return job


def _loop(X):
    from sklearn import metrics

    def job(seed):
        centers = {}
        for k in KS:
            model = library("scikit-learn").KMeans(k, random_state=seed).fit(X)
            labels, centers[k] = model.labels_, model.cluster_centers_
            metrics.silhouette_score(X, labels, sample_size=SILHOUETTE_ROWS, random_state=seed)
            metrics.calinski_harabasz_score(X, labels)
            metrics.davies_bouldin_score(X, labels)
        return centers

    return job


def _inertias(X, centers):
    return np.array([inertia(X, centers[k]) for k in KS])


def _audit_inertias(X, centers):
    """Compare each k with scikit-learn's fit, which is made once and cached."""
    path = datasets.cached(
        "fashion-sweep-inertias.npy", lambda file: np.save(file, _inertias(X, _loop(X)(0)))
    )
    excess = _inertias(X, centers) / np.load(path) - 1
    return f"each inertia is {excess.min():+.2%} to {excess.max():+.2%} of the loop's"


def _loss(metric, X, centers):
    return float(cdist(X, centers, metric).min(axis=1).sum())


def _our_medoids(k, X):
    return lambda seed: library(US).KMedoids(k, random_state=seed).fit(X).cluster_centers_


def _product_distances(X):
    """The fastest table that NumPy gives: one symmetric float32 product, finished in place."""
    table = X @ X.T
    squares = table.diagonal().copy()
    for start in range(0, len(X), 16):
        rows = table[start : start + 16]
        rows *= -2
        rows += squares
        rows += squares[start : start + 16, None]
        np.sqrt(np.maximum(rows, 0, out=rows), out=rows)
    return table


def _library_distances(X):
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(X)


def _fasterpam(distances, k, X, **options):
    from kmedoids import fasterpam

    return lambda seed: X[fasterpam(distances(X), k, random_state=seed, **options).medoids]


def _first_rows(data, n_rows):
    return np.array(datasets.load(data)[:n_rows])


def _medoids(data, k):
    contenders = {
        US: partial(_our_medoids, k),
        "kmedoids on a BLAS table": partial(_fasterpam, _product_distances, k),
        "kmedoids with `n_cpu=1` on a BLAS table": partial(
            _fasterpam, _product_distances, k, n_cpu=1
        ),
        "kmedoids on `pairwise_distances`": partial(_fasterpam, _library_distances, k),
    }
    title = f"`KMedoids({k})` on 10,000 rows of {data}, distances included, 3 seeds"
    load, loss = partial(_first_rows, data, 10_000), partial(_loss, "euclidean")
    return Case(f"medoids-{data}", title, load, contenders, loss, seeds=3)


def _our_medians(k, X):
    model = library(US).KMedians(k, init=X[:k], max_iter=MEDIAN_STEPS)
    return lambda _: model.fit(X).cluster_centers_


def _plain_medians(k, X):
    def job(_):
        centers = X[:k]
        for _ in range(MEDIAN_STEPS):
            labels = cdist(X, centers, "cityblock").argmin(axis=1)
            centers = np.array([np.median(X[labels == each], axis=0) for each in range(k)])
        return centers

    return job


SUITES = {
    "robust": [
        Case(
            "choose-k",
            "`choose_k` over 2 to 30 on fashion; objective summed over k",
            partial(datasets.load, "fashion"),
            {US: _our_sweep, "scikit-learn loop": _loop},
            lambda X, centers: float(_inertias(X, centers).sum()),
            audit=_audit_inertias,
        ),
        _medoids("fashion", 10),
        _medoids("xlmr", 10),
        _medoids("sift", 100),
        Case(
            "medians-fashion",
            f"`KMedians(10)` on fashion, {MEDIAN_STEPS} iterations",
            partial(datasets.load, "fashion"),
            {US: partial(_our_medians, 10), "SciPy and NumPy loop": partial(_plain_medians, 10)},
            partial(_loss, "cityblock"),
        ),
    ]
}
