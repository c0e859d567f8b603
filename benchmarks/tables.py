"""From raw documents and unscaled tables to clusters."""

from functools import partial

import numpy as np

from . import datasets
from .case import US, Case
from .corpora import gcide_entries
from .dense import library
from .objective import inertia


def _entries(count, least, most):
    entries = [entry for entry in gcide_entries() if least <= len(entry) <= most]
    return [entries[at] for at in np.random.default_rng(0).permutation(len(entries))[:count]]


def _vectoriser():
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(sublinear_tf=True, dtype=np.float32)


def _our_grouping(options, texts):
    fleetmeans = library(US)
    return lambda seed: (
        fleetmeans.KMeans(**options, random_state=seed).fit(fleetmeans.documents(texts)).labels_
    )


def _their_grouping(options, texts):
    KMeans = library("scikit-learn").KMeans
    return lambda seed: (
        KMeans(**options, random_state=seed).fit(_vectoriser().fit_transform(texts)).labels_
    )


def _grouping(name, title, load, seeds, **options):
    rows = []

    def scatter(texts, labels):
        """The inertia of the labels about their own means, among scikit-learn's rows."""
        rows[:] = rows or [_vectoriser().fit_transform(texts).astype(np.float64)]
        groups = (rows[0][labels == label] for label in np.unique(labels))
        explained = sum(np.square(group.sum(axis=0)).sum() / group.shape[0] for group in groups)
        return float(np.square(rows[0].data).sum() - explained)

    contenders = {
        US: partial(_our_grouping, options),
        "scikit-learn": partial(_their_grouping, options),
    }
    return Case(name, title, load, contenders, scatter, seeds)


def _our_scaled(scale, X):
    KMeans = library(US).KMeans
    return lambda _: (
        KMeans(64, init=X[:64], max_iter=10, tol=0, scale=scale).fit(X).cluster_centers_
    )


def _scaler(scale):
    from sklearn import preprocessing

    return {"standard": preprocessing.StandardScaler, "robust": preprocessing.RobustScaler}[scale]()


def _their_scaled(scale, X):
    KMeans = library("scikit-learn").KMeans

    def job(_):
        rows = (scaler := _scaler(scale)).fit_transform(X)
        model = KMeans(64, init=rows[:64], max_iter=10, tol=0, copy_x=False).fit(rows)
        return scaler.inverse_transform(model.cluster_centers_)

    return job


def _scaled(name, scale):
    def objective(X, centers):
        scaler = _scaler(scale).fit(X)
        return inertia(scaler.transform(X), scaler.transform(centers))

    return Case(
        f"scale-{scale}-{name}",
        f"{scale.capitalize()} scaling and 10 iterations, {name} k=64",
        partial(datasets.load, name),
        {US: partial(_our_scaled, scale), "scikit-learn": partial(_their_scaled, scale)},
        objective,
    )


SUITES = {
    "tables": [
        _grouping(
            "documents-short",
            "1,000 short documents from raw text, k=10",
            partial(_entries, 1000, 100, 400),
            seeds=10,
            n_clusters=10,
        ),
        _grouping(
            "documents-gcide",
            "All of gcide from raw text, 10 iterations, k=20",
            partial(_entries, None, 0, np.inf),
            seeds=1,
            n_clusters=20,
            max_iter=10,
        ),
        _scaled("sift", "standard"),
        _scaled("sift", "robust"),
        _scaled("pixels", "standard"),
    ]
}
