"""Exact k-means on dense rows."""

import importlib
import tracemalloc
from functools import partial
from types import SimpleNamespace

from . import datasets
from .case import US, Case
from .objective import inertia, wrong_labels

MODULES = {US: "fleetmeans", "scikit-learn": "sklearn.cluster", "intelex": "sklearnex.cluster"}
REAL_SETS = {"fashion": 256, "sift": 1024, "xlmr": 1024, "pixels": 64}
ITERATIONS = 25
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+f16c,+popcnt,+lzcnt",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
}


def library(name):
    return importlib.import_module(MODULES[name])


def model_inertia(X, model):
    return inertia(X, model.cluster_centers_)


def audit_labels(X, model):
    if wrong := wrong_labels(X, model.cluster_centers_, model.labels_):
        raise SystemExit(f"{wrong} labels differ from the float64 reference.")
    return f"{model.n_iter_} iterations, {model.skipped_share_:.0%} skipped"


def audit_fit(X, model):
    """Also measure the memory beyond the input, with no table of bounds."""
    remark = audit_labels(X, model)
    tracemalloc.start()
    type(model)(model.n_clusters, max_iter=3, memory_limit=0, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{remark}; {peak / 1e6:.0f} MB beside {X.nbytes / 1e6:.0f} MB of input"


def _from_start(name, k, X, **options):
    KMeans = library(name).KMeans
    return lambda _: KMeans(k, init=X[:k], n_init=1, max_iter=ITERATIONS, tol=0, **options).fit(X)


def faiss_centers(X, k, iterations, seed):
    import faiss

    model = faiss.Kmeans(X.shape[1], k, niter=iterations, max_points_per_centroid=len(X), seed=seed)
    model.train(X, init_centroids=X[:k])
    return model.centroids


def superkmeans_centers(X, k, iterations, seed):
    from superkmeans import SuperKMeans

    model = SuperKMeans(
        k, X.shape[1], iters=iterations, sampling_fraction=1.0, max_points_per_cluster=len(X),
        hierarchical=False, early_termination=False, seed=seed,
    )  # fmt: skip
    return model.train(X)


def _training(train, k, X):
    return lambda seed: SimpleNamespace(cluster_centers_=train(X, k, ITERATIONS, seed))


def _lloyd(data, k, suffix="", title="", **options):
    contenders = {name: partial(_from_start, name, k) for name in MODULES}
    contenders["Elkan"] = partial(_from_start, "scikit-learn", k, algorithm="elkan")
    contenders["FAISS"] = partial(_training, faiss_centers, k)
    if data in ("fashion", "sift", "xlmr") and not suffix:
        contenders["SuperKMeans"] = partial(_training, superkmeans_centers, k)
    load = partial(datasets.load, data)
    if suffix:
        del contenders["intelex"]  # It has no switch that holds it to AVX2.
    return Case(
        f"lloyd-{data}{suffix}", f"{data}, k={k:,}{title}", load, contenders,
        model_inertia, approximate=("SuperKMeans",), audit=audit_labels, **options,
    )  # fmt: skip


def _defaults(name, k, X):
    KMeans = library(name).KMeans
    return lambda seed: KMeans(k, random_state=seed).fit(X)


def _default_fit(data, k, names=(US, "scikit-learn"), **options):
    contenders = {name: partial(_defaults, name, k) for name in names}
    title = f"`KMeans({k}).fit` on {data}" + (
        f", {options['seeds']} seeds" if "seeds" in options else ""
    )
    load = partial(datasets.load, data)
    return Case(f"default-{data}", title, load, contenders, model_inertia, **options)


def _seeding(name, X):
    plusplus = library(name).kmeans_plusplus
    return lambda seed: plusplus(X, 1024, random_state=seed)[0]


def _inertia_after_lloyd(X, seeds):
    return model_inertia(X, library(US).KMeans(len(seeds), init=seeds).fit(X))


def _predicting(name, n_rows, X):
    model = library(name).KMeans(1024, init=X[:1024], n_init=1, max_iter=2).fit(X[-50_000:])
    return lambda _: model.predict(X[:n_rows])


def _faiss_predicting(n_rows, X):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X[:1024])
    return lambda _: index.search(X[:n_rows], 1)


def _predict(n_rows):
    contenders = {name: partial(_predicting, name, n_rows) for name in MODULES}
    contenders["FAISS index"] = partial(_faiss_predicting, n_rows)
    title = f"`predict` at k=1,024 on {n_rows:,} of sift's rows"
    return Case(f"predict-{n_rows}", title, partial(datasets.load, "sift"), contenders, quick=True)


SUITES = {
    "lloyd": [
        *(_lloyd(data, k, quick=data != "xlmr") for data, k in REAL_SETS.items()),
        _lloyd("sift", 1024, "-avx2", ", all held to AVX2", environment=AVX2_ONLY),
        _lloyd("noise", 256, quick=True),
        _lloyd("scaled_noise", 256, quick=True),
    ],
    "defaults": [
        _default_fit("fashion", 256, audit=audit_fit),
        _default_fit("sift", 1024, audit=audit_fit),
        _default_fit("xlmr", 1024, audit=audit_fit),
        _default_fit("pixels", 64, audit=audit_fit, seeds=5),
        Case(
            "seeding-sift",
            "`kmeans_plusplus` on sift, k=1,024, 5 seeds; objective after Lloyd",
            partial(datasets.load, "sift"),
            {name: partial(_seeding, name) for name in (US, "scikit-learn")},
            _inertia_after_lloyd,
            seeds=5,
        ),
    ],
    "small": [
        _predict(100_000),
        _predict(1),
        _default_fit("iris", 8, MODULES, seeds=100, quick=True),
        _default_fit("blobs", 8, MODULES, seeds=100, quick=True),
    ],
}
