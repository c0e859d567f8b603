"""Near-duplicates among sift descriptors with planted copies."""

from functools import partial

import numpy as np

from . import datasets
from .case import US, Case

_N_COPIES, _N_AUDITED, _LEAST_RECALL = 40_000, 20_000, 0.99
_RUN = 256  # rows of a cluster that FAISS searches at once


def unit(X):
    return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-30)


def with_copies(name, threshold):
    """The copies' cosines to their originals are spread evenly from the threshold to 1."""
    X, random = datasets.load(name), np.random.default_rng(0)
    originals = X[random.integers(len(X), size=_N_COPIES)]
    along, noise = unit(originals), random.standard_normal(originals.shape, np.float32)
    across = unit(noise - (noise * along).sum(axis=1, keepdims=True) * along)
    cosines = random.uniform(threshold, 1, (_N_COPIES, 1))
    lengths = np.linalg.norm(originals, axis=1, keepdims=True)
    copies = (cosines * along + np.sqrt(1 - cosines**2) * across) * lengths
    return random.permutation(np.concatenate([X, copies.astype(np.float32)]))


def true_pairs(name, threshold, X):
    """For some of the rows, every pair of one with an earlier row that matches, by brute force."""
    rows = np.linspace(0, len(X) - 1, _N_AUDITED).astype(np.int64)

    def write(file):
        points, pairs = unit(X), []
        for some in np.array_split(rows, _N_AUDITED // 200):
            for first in range(0, some[-1], 4096):
                products = points[some] @ points[first : first + 4096].T
                places, earlier = np.divmod(
                    np.flatnonzero(products >= threshold), products.shape[1]
                )
                pairs.append(np.stack([some[places], first + earlier]))
        later, earlier = np.concatenate(pairs, axis=1)
        np.save(file, np.stack([later, earlier])[:, earlier < later])

    return np.load(datasets.cached(f"{name}-pairs-{threshold}.npy", write))


def recall(name, threshold, X, keep):
    """Of the rows that match an earlier kept row, planted or not, the share that were dropped."""
    later, earlier = true_pairs(name, threshold, X)
    return 1 - keep[np.unique(later[keep[earlier]])].mean()


def ours(threshold, X, **options):
    from fleetmeans import dedup

    return lambda _: dedup(X, threshold, **options).keep


def _greedy():
    """Compiled, so that the peer's time is not spent in a Python loop."""
    import numba

    @numba.njit
    def keep_first(n_rows, later, earlier):
        keep = np.ones(n_rows, np.bool_)
        for pair in np.argsort(later):
            keep[later[pair]] &= not keep[earlier[pair]]
        return keep

    keep_first(1, np.empty(0, np.int64), np.empty(0, np.int64))
    return keep_first


def _faiss_centers(X, n_cells):
    import faiss

    points = X.copy()
    faiss.normalize_L2(points)
    options = {"max_points_per_centroid": 24, "min_points_per_centroid": 1, "spherical": True}
    model = faiss.Kmeans(X.shape[1], n_cells, niter=4, **options)
    model.train(points)
    return points, model.centroids


def faiss_ivf(threshold, n_cells, probes, X):
    """The usual way. Rows are added in runs, so that each is compared with few later ones."""
    import faiss

    greedy, width = _greedy(), X.shape[1]

    def job(_):
        points, centers = _faiss_centers(X, n_cells)
        quantizer = faiss.IndexFlatIP(width)
        quantizer.add(centers)
        index = faiss.IndexIVFFlat(quantizer, width, n_cells, faiss.METRIC_INNER_PRODUCT)
        index.nprobe, pairs = probes, []
        scores, cells = quantizer.search(points, probes)
        for first in range(0, len(X), 16_384):
            run = slice(first, first + 16_384)
            own, homes = points[run], cells[run, 0].copy()
            index.add_core(len(own), faiss.swig_ptr(own), None, faiss.swig_ptr(homes))
            ends, _, earlier = index.range_search_preassigned(
                own, threshold, cells[run], scores[run]
            )
            later = np.arange(first, first + len(own)).repeat(np.diff(ends).astype(np.int64))
            pairs.append(np.stack([later, earlier])[:, earlier < later])
        return greedy(len(X), *np.concatenate(pairs, axis=1))

    return job


def faiss_by_cell(threshold, n_cells, probes, X):
    """A flat range search of each cluster by its visitors, which uses matrix products."""
    from concurrent.futures import ThreadPoolExecutor

    import faiss
    from threadpoolctl import threadpool_limits

    greedy, n_threads = _greedy(), faiss.omp_get_max_threads()
    faiss.cvar.distance_compute_blas_threshold = 20

    def members(cells):
        order = cells.ravel().astype(np.uint16).argsort(kind="stable") // cells.shape[1]
        return np.split(order, np.bincount(cells.ravel(), minlength=n_cells).cumsum()[:-1])

    def search(points, own, visitors):
        faiss.omp_set_num_threads(1)
        pairs, queries = [np.empty((2, 0), np.int64)], points[visitors]
        for run in filter(len, np.array_split(own, len(own) // _RUN + 1)):
            index, skipped = faiss.IndexFlatIP(X.shape[1]), visitors.searchsorted(run[0])
            index.add(points[run])
            ends, _, found = index.range_search(queries[skipped:], threshold)
            later, earlier = visitors[skipped:].repeat(np.diff(ends).astype(np.int64)), run[found]
            pairs.append(np.stack([later, earlier])[:, earlier < later])
        return np.concatenate(pairs, axis=1)

    def job(_):
        points, centers = _faiss_centers(X, n_cells)
        cells = faiss.knn(points, centers, probes, faiss.METRIC_INNER_PRODUCT)[1]
        with threadpool_limits(1), ThreadPoolExecutor(n_threads) as pool:
            pairs = list(pool.map(partial(search, points), members(cells[:, :1]), members(cells)))
        return greedy(len(X), *np.concatenate(pairs, axis=1))

    return job


def _audit(name, threshold, X, keep):
    if (found := recall(name, threshold, X, keep)) < _LEAST_RECALL:
        raise SystemExit(f"The recall is only {found:.2%}.")
    return f"recall {found:.2%}, {np.count_nonzero(~keep):,} dropped; the objective is recall"


def _case(name, threshold, probes, n_cells, faiss_probes):
    """The peers have the fastest settings that were found to reach a recall of 99%."""
    contenders = {
        US: partial(ours, threshold, probes=probes),
        "FAISS by cluster": partial(faiss_by_cell, threshold, n_cells, faiss_probes),
        "FAISS IVF": partial(faiss_ivf, threshold, n_cells, faiss_probes),
    }
    return Case(
        f"dedup-{name}-{threshold}",
        f"`dedup` on {name} with {_N_COPIES:,} planted copies, T={threshold}, {probes} probes",
        partial(with_copies, name, threshold),
        contenders,
        objective=partial(recall, name, threshold),
        audit=partial(_audit, name, threshold),
    )


SUITES = {"duplicates": [_case("sift", 0.95, 5, 768, 5), _case("sift", 0.98, 4, 768, 4)]}
