"""Sparse rows: mini-batch steps, exact iterations, and the sofia-kmeans command."""

import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from . import corpora
from .case import US, Case, SelfTimed, Unavailable
from .dense import library
from .objective import inertia
from .processes import fleetmeans, process

BATCH = 1000


def test_inertia(corpus, model):
    return inertia(corpus.test, model if isinstance(model, np.ndarray) else model.cluster_centers_)


def _our_steps(k, steps, radius, epsilon, corpus):
    MiniBatchKMeans = library(US).MiniBatchKMeans
    return lambda seed: MiniBatchKMeans(
        k, init="random", n_init=1, schedule="count", batch_size=BATCH, max_steps=steps,
        reassignment_ratio=0, compute_labels=False, l1_radius=radius, l1_epsilon=epsilon,
        random_state=seed,
    ).fit(corpus.train)  # fmt: skip


def _sklearn_steps(k, steps, corpus):
    """By `partial_fit`, because `fit` would first read every row."""
    MiniBatchKMeans, X = library("scikit-learn").MiniBatchKMeans, corpus.train

    def job(seed):
        model = MiniBatchKMeans(
            k, init="random", reassignment_ratio=0, compute_labels=False, random_state=seed
        )
        for rows in np.random.default_rng(seed).integers(X.shape[0], size=(steps, BATCH)):
            model.partial_fit(X[rows])
        return model

    return job


def _sofia_program():
    if not (program := shutil.which("sofia-kmeans")):
        raise Unavailable("there is no sofia-kmeans on PATH")
    return program


def _sofia_flags(name, k, steps):
    return [
        "--training_file", corpora.svmlight_path(name), "--k", k, "--iterations", steps,
        "--mini_batch_size", BATCH, "--dimensionality", corpora.RCV1_WIDTH + 1,
        "--model_out", "model",
    ]  # fmt: skip


def _sofia_steps(k, steps, radius, epsilon, corpus):
    """Only the time that it reports for seeding and optimising, without reading the file."""
    command = [_sofia_program(), *_sofia_flags(corpus.name, k, steps)]
    command += ["--L1_lambda", radius, "--L1_epsilon", epsilon] if radius else []

    def job(seed):
        with tempfile.TemporaryDirectory() as folder:
            words = list(map(str, [*command, "--random_seed", seed + 1]))
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
            times = re.findall(
                r"Time to (?:initialize|optimize).*: *(\S+)", done.stdout + done.stderr
            )
            assert len(times) == 2, done.stdout
            return SelfTimed(
                sum(map(float, times)), np.loadtxt(Path(folder, "model"), np.float32)[:, 1:]
            )

    return job


def _steps(data, k, steps, radius=None, epsilon=0.0, seeds=10):
    contenders = {US: partial(_our_steps, k, steps, radius, epsilon)}
    if not radius:
        contenders["scikit-learn"] = partial(_sklearn_steps, k, steps)
    contenders["sofia-kmeans"] = partial(_sofia_steps, k, steps, radius, epsilon)
    name, title = f"steps-{data}", f"{data}, k={k:,}, {steps} batches"
    if radius:
        name, title = f"{name}-{radius}-{epsilon}", f"{title}, L1 radius {radius}, ε={epsilon:g}"
    return Case(name, title, partial(corpora.load, data), contenders, test_inertia, seeds)


def _iterating(name, k, corpus, **options):
    KMeans, X = library(name).KMeans, corpus.train
    # Means of a few rows: single documents are at equal distances, so rounding would pick labels.
    start = sum(X[part * k : (part + 1) * k] for part in range(8)).toarray() / 8
    return lambda _: KMeans(k, init=start, n_init=1, max_iter=10, tol=0, **options).fit(X)


def _exact(data, k):
    contenders = {name: partial(_iterating, name, k) for name in (US, "scikit-learn")}
    contenders["Elkan"] = partial(_iterating, "scikit-learn", k, algorithm="elkan")
    return Case(
        f"exact-{data}-{k}", f"{data}, k={k:,}, 10 exact iterations", partial(corpora.load, data),
        contenders, lambda corpus, model: inertia(corpus.train, model.cluster_centers_),
        audit=lambda _, model: f"{model.n_iter_} iterations, {model.skipped_share_:.0%} skipped",
    )  # fmt: skip


def _one_document(name, corpus):
    model, document = _our_steps(1000, 20, 5, 0.0, corpus)(0), corpus.test[:1]
    if name != US:
        centers = model.cluster_centers_
        model = library(name).KMeans(1000, init=centers, max_iter=1).fit(corpus.train[:1000])
        model.cluster_centers_ = centers
    return lambda _: model.predict(document)


SUITES = {
    "steps": [
        _steps("rcv1_shaped", 10, 16),
        *(
            _steps("rcv1_shaped", 10, 16, radius, epsilon, seeds=3)
            for radius in (5, 1)
            for epsilon in (0, 0.01)
        ),
        _steps("gcide", 1000, 100),
    ],
    "text": [
        _exact("gcide", 100),
        _exact("gcide", 1000),
        _exact("rcv1_shaped", 50),
        Case(
            "one-document",
            "`predict` of one gcide document, k=1,000, L1 radius 5",
            partial(corpora.load, "gcide"),
            {name: partial(_one_document, name) for name in (US, "scikit-learn")},
        ),
        Case(
            "sofia-command",
            "`fleetmeans sofia` on rcv1_shaped as text, k=10, 16 batches, whole process",
            partial(_sofia_flags, "rcv1_shaped", 10, 16),
            {
                US: lambda flags: fleetmeans("sofia", *flags),
                "sofia-kmeans": lambda flags: process(_sofia_program(), *flags),
            },
        ),
    ],
}
