"""What each contender runs for a cell. Run as a module, it times one contender on many cells."""

import functools
import json
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from ..case import US
from ..dense import library
from ..processes import fleetmeans, process
from .cells import BATCHES, Cell, rows_of

_SCRIPT = """
import sys
import numpy as np
from sklearn.cluster import KMeans
model = KMeans(int(sys.argv[2]), max_iter=int(sys.argv[3]), tol=0, random_state=0)
np.save("labels.npy", model.fit_predict(np.load(sys.argv[1])))
"""
_SECONDS = 0.25


def contenders_for(cell):
    if cell.interface in ("Dask", "command"):
        return [US, "dask-ml" if cell.interface == "Dask" else "scikit-learn"]
    names, is_dense = [US, "scikit-learn"], cell.layout != "sparse"
    # It has no mini-batches, and ignores centres that are assigned to it.
    names += ["intelex"] * (is_dense and cell.method != "partial_fit" and cell.k <= cell.n_rows)
    # FAISS works in float32 alone, so it does another job on float64 rows.
    is_single = cell.layout in ("float32", "float16", "uint8", "Fortran")
    return names + ["FAISS"] * (is_single and cell.method in ("fit", "predict", "score"))


def _estimator_job(name, cell, X, first, weights):
    options = {"metric": "cosine"} if cell.cosine and name == US else {}
    prepared = normalize if cell.cosine and name != US else lambda rows: rows
    given = {} if weights is None else {"sample_weight": weights}
    start = {"init": prepared(first), "n_init": 1}
    if cell.method == "partial_fit":
        step = cell.n_rows // BATCHES
        runs = [slice(at * step, (at + 1) * step) for at in range(BATCHES)]
        batches = [(X[run], {key: value[run] for key, value in given.items()}) for run in runs]

        def learn():
            model = library(name).MiniBatchKMeans(cell.k, random_state=0, **start, **options)
            for batch, more in batches:
                model.partial_fit(prepared(batch), **more)

        return learn
    KMeans = functools.partial(library(name).KMeans, cell.k, tol=0, **options)
    if cell.method in ("fit", "seeded fit"):
        start = start if cell.method == "fit" else {"random_state": 0}
        return lambda: KMeans(max_iter=cell.iterations, **start).fit(prepared(X), **given)
    if cell.n_rows < cell.k:  # Fitting so many centres would take far longer than the query.
        model = library(name).KMeans(2, max_iter=1).fit(X[:100])
        model.set_params(n_clusters=cell.k).cluster_centers_ = first
    else:
        model = KMeans(max_iter=1, **start).fit(prepared(X[: max(4 * cell.k, 1000)]))
    return lambda: getattr(model, cell.method)(prepared(X), **given)


def _faiss_job(cell, X, first, weights):
    import faiss

    def prepared(rows):
        rows = np.ascontiguousarray(rows, np.float32)
        return normalize(rows) if cell.cosine else rows

    if cell.method == "fit":

        def fit():
            rows = prepared(X)
            model = faiss.Kmeans(
                cell.width, cell.k, niter=cell.iterations, spherical=cell.cosine,
                min_points_per_centroid=1, max_points_per_centroid=len(X),
            )  # fmt: skip
            model.train(rows, weights, prepared(first))
            return model.assign(rows)

        return fit
    index = faiss.IndexFlatL2(cell.width)
    index.add(prepared(first))
    return lambda: index.search(prepared(X), 1)


@functools.cache
def _client():
    from distributed import Client

    return Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def _dask_job(name, cell, X, first):
    import dask.array as da
    from dask_ml.cluster import KMeans
    from distributed import wait

    wait(rows := _client().persist(da.from_array(X, (-(-len(X) // 4), -1))))
    kind = library(US).KMeans if name == US else KMeans
    model = kind(cell.k, init=first, max_iter=cell.iterations, tol=0)
    return lambda: wait(_client().persist(model.fit(rows).labels_))


def job_for(name, cell, folder):
    X, first, weights = rows_of(cell)
    if cell.interface == "Dask":
        return _dask_job(name, cell, X, first)
    if cell.interface == "estimator":
        job = _faiss_job if name == "FAISS" else functools.partial(_estimator_job, name)
        return job(cell, X, first, weights)
    np.save(path := folder / "rows.npy", X)
    if cell.interface == "command":
        flags = "--max-iter", cell.iterations, "--tol", 0, "--seed", 0, "--labels", "labels.npy"
        ours = fleetmeans("fit", path, "-k", cell.k, *flags)
        theirs = process(sys.executable, "-c", _SCRIPT, path, cell.k, cell.iterations)
        return functools.partial(ours if name == US else theirs, 0)
    if name == US:  # With a limit that the rows do not fit in. The peers load them whole.
        options = {"max_iter": cell.iterations, "tol": 0, "memory_limit": 3 * X.nbytes}
        return lambda: library(US).KMeans(cell.k, init=first, **options).fit(path)
    job = _faiss_job if name == "FAISS" else functools.partial(_estimator_job, name)
    return lambda: job(cell, np.load(path), first, None)()


def seconds_for(job, warms_up):
    times = []
    while sum(times[1:]) < _SECONDS and len(times) < 300:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
        if times[0] > 1 and not warms_up:
            return times[0]
    return statistics.median(times[1:])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name = sys.argv[1]
    for cell in (Cell(*fields) for fields in json.load(sys.stdin)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                seconds = seconds_for(job_for(name, cell, Path(folder)), name == US)
            except Exception as error:
                if name == US:
                    raise
                print(f"{name} cannot run {cell}: {error}", file=sys.stderr)
                seconds = None
        print(f"\nseconds {json.dumps(seconds)}", flush=True)
    if _client.cache_info().currsize:
        _client().shutdown()
