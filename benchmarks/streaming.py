"""Files beyond memory, Dask, and prediction from file to file."""

import json
import subprocess
import sys
from functools import partial

import numpy as np

from . import datasets
from .case import US, Case
from .dense import ITERATIONS, faiss_centers, library, model_inertia
from .processes import fleetmeans, process

_K, _PASSES, _LARGE_ROWS = 1024, 10, 15_625_000

# A child's peak starts from its parent's, so the parent must be small.
_PEAK_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PREDICT_SCRIPT = """
import sys
import faiss, numpy as np, pyarrow as pa, pyarrow.parquet as pq
centers = np.load(sys.argv[1])["attributes.cluster_centers_"]
index = faiss.IndexFlatL2(centers.shape[1])
index.add(centers)
table = pq.read_table(sys.argv[2])
rows = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
squares, labels = index.search(rows, 1)
found = {"id": table["id"], "cluster": labels[:, 0], "distance": np.sqrt(squares[:, 0])}
pq.write_table(pa.table(found), "labels.parquet")
"""


def _noisy_sift(n_rows):
    """sift, again and again with fresh noise."""
    sift, random = datasets.load("sift"), np.random.default_rng(0)
    for start in range(0, n_rows, len(sift)):
        rows = sift[: n_rows - start]
        yield rows + 8 * random.standard_normal(rows.shape, np.float32)


def tiled(n_rows):
    from fleetmeans.io.npy import write_in_pieces

    return datasets.cached(
        f"tiled-{n_rows}.npy", lambda file: write_in_pieces(file, _noisy_sift(n_rows))
    )


def _start():
    return datasets.cached("tiled-start.npy", lambda file: np.save(file, next(_noisy_sift(_K))))


def _command(path, limit, *flags):
    """Returns the summary of `fleetmeans fit`, with the process's peak resident bytes."""
    words = ["fit", path, "-k", _K, "--memory-limit", limit, "--json", *flags]
    line = [
        sys.executable,
        "-c",
        _PEAK_SCRIPT,
        sys.executable,
        "-m",
        "fleetmeans",
        *map(str, words),
    ]
    summary, peak = subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return json.loads(summary) | {"peak": int(peak) * (1 if sys.platform == "darwin" else 1024)}


def _ten_passes(path):
    return _command(path, "1GB", "--init", _start(), "--max-iter", _PASSES, "--tol", 0)


def _in_memory(path):
    X = np.load(path)
    model = library(US).KMeans(_K, init=X[:_K], max_iter=_PASSES, tol=0, memory_limit="64GB")
    model.fit(X)  # As the streamed fit has a warm-up.
    return lambda _: {"inertia": model.fit(X).inertia_}


def _faiss(path):
    X = np.load(path)
    return lambda seed: faiss_centers(X, _K, _PASSES, seed)


def _audit(path, summary):
    tenth = _ten_passes(tiled(_LARGE_ROWS // 10))
    seeded = _command(path, "1GB", "--max-iter", 1, "--seed", 0)
    return (
        f"peak {summary['peak'] / 1e9:.2f} GB, or {seeded['peak'] / 1e9:.2f} GB with k-means++; "
        f"{summary['bytes_read'] / 1e9:.0f} GB of rows read in {_PASSES + 1} passes; "
        f"{summary['seconds'] / tenth['seconds']:.1f} times as long as a tenth of the rows, "
        f"whose peak is {tenth['peak'] / 1e9:.2f} GB"
    )


def _on_cluster(X):
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    client = Client(cluster)
    wait(rows := da.from_array(X, (-(-len(X) // 4), -1)).persist())
    return client, rows


def _dask(kind, X):
    client, rows = _on_cluster(X)
    model = kind()(_K, init=X[:_K], max_iter=ITERATIONS, tol=0)

    def job(_):
        from distributed import wait

        wait(client.persist(model.fit(rows).labels_))
        return model

    return job


def _dask_ml():
    from dask_ml.cluster import KMeans

    return KMeans


def _threads(X):
    model = library(US).KMeans(_K, init=X[:_K], max_iter=ITERATIONS, tol=0, n_threads=2)
    return lambda _: model.fit(X)


def _parquet():
    import pyarrow as pa
    import pyarrow.parquet as pq

    def write_rows(file):
        rows = np.concatenate(list(_noisy_sift(2_000_000)))
        vectors = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
        ids = pa.array([f"doc-{number:09}" for number in range(len(rows))])
        pq.write_table(pa.table({"id": ids, "vector": vectors}), file, row_group_size=100_000)

    model = datasets.CACHE / "tiled-model.npz"
    library(US).KMeans(_K, max_iter=5, random_state=0).fit(next(_noisy_sift(100_000))).save(model)
    return model, datasets.cached("tiled.parquet", write_rows)


SUITES = {
    "streaming": [
        Case(
            "stream-8gb",
            f"An 8 GB file, k={_K:,}, {_PASSES} iterations, `--memory-limit 1GB`",
            partial(tiled, _LARGE_ROWS),
            {
                US: lambda path: lambda _: _ten_passes(path),
                "FAISS in memory": _faiss,
                "fleetmeans in memory": _in_memory,
            },
            approximate=("fleetmeans in memory",),
            audit=_audit,
        ),
        Case(
            "dask-sift",
            f"Two Dask workers on sift, k={_K:,}, {ITERATIONS} iterations",
            partial(datasets.load, "sift"),
            {
                US: partial(_dask, lambda: library(US).KMeans),
                "dask-ml": partial(_dask, _dask_ml),
                "fleetmeans on two threads": _threads,
            },
            model_inertia,
            approximate=("fleetmeans on two threads",),
        ),
        Case(
            "predict-parquet",
            f"`fleetmeans predict`, Parquet to Parquet, 2 million rows, k={_K:,}",
            _parquet,
            {
                US: lambda paths: fleetmeans("predict", *paths, "--labels", "labels.parquet"),
                "PyArrow and FAISS": lambda paths: process(
                    sys.executable, "-c", _PREDICT_SCRIPT, *paths
                ),
            },
        ),
    ]
}
