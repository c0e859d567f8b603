"""The decay schedule, annealing, sampling, many problems at once, and inner products."""

import numpy as np
import pytest
from reference import squared_distances
from samples import documents, sample
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fleetmeans import KMeans, MiniBatchKMeans, fit_many


def planted(n_blobs, width, seed, each=100):
    """Blobs far apart, stored one after another."""
    random = np.random.default_rng(seed)
    middles = 8 * random.permutation(
        np.eye(n_blobs, width)
        if width >= n_blobs
        else np.indices((10, 10)).reshape(2, -1).T[:n_blobs]
    )
    blobs = np.arange(n_blobs).repeat(each)
    return middles[blobs] + random.normal(0, 1 / np.sqrt(width), (len(blobs), width)), blobs


def finds(labels, blobs):
    return len(set(zip(labels, blobs, strict=True))) == len(set(labels)) == len(set(blobs))


@pytest.mark.parametrize("width", [2, 50])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_relocation_finds_every_blob_from_a_poor_start_in_sorted_rows(width, form, seed):
    X, blobs = planted(40, width, seed)
    start = X[np.random.default_rng(seed).permutation(len(X))[:40]]
    assert not finds(KMeans(40, init=start).fit_predict(X), blobs)
    model = MiniBatchKMeans(40, init=start, random_state=seed).fit(form(X))
    assert model.schedule_ == "decay" and finds(model.labels_, blobs)
    assert model.cluster_weights_.sum() == pytest.approx(len(X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_annealing_beats_restarts_and_ends_in_exact_lloyd(metric, weighted, kind):
    X = (
        sample("blobs", 6000, 8, dtype=np.float64)
        if kind == "dense"
        else documents(3000, 300, 40)[0]
    )
    weights = np.arange(X.shape[0]) % 3 * 1e-3 if weighted else None
    annealed, restarted = (
        KMeans(60, metric=metric, tol=0, random_state=0, **options).fit(X, sample_weight=weights)
        for options in ({"init": "anneal"}, {"n_init": 3})
    )
    assert annealed.inertia_ < restarted.inertia_
    again = KMeans(60, init=annealed.cluster_centers_, metric=metric).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(again.labels_, annealed.labels_)


@pytest.mark.parametrize("kind", ["blobs", "bytes", "one huge column", "far out", "outliers"])
def test_large_k_is_trained_by_routes_and_labelled_exactly(kind):
    X = sample(kind, 30_000, 16)
    one, four = (MiniBatchKMeans(1100, random_state=0, n_threads=n).fit(X) for n in (1, 4))
    np.testing.assert_array_equal(one.cluster_centers_, four.cluster_centers_)
    expected = squared_distances(X[:1500], one.cluster_centers_).argmin(axis=1)
    np.testing.assert_array_equal(one.labels_[:1500], expected)
    assert len(set(one.labels_)) == 1100
    assert one.inertia_ < 1.05 * KMeans(1100, init=X[:1100], max_iter=25).fit(X).inertia_


@pytest.mark.parametrize(
    ("parameters", "schedule"),
    [
        ({}, "decay"), ({"batch_size": 100, "max_iter": 1}, "decay"), ({"max_steps": 5}, "count"),
        ({"tol": 0.1}, "count"), ({"max_no_improvement": 3}, "count"), ({"batch_size": 1}, "count"),
        ({"l1_radius": 9}, "count"),
        ({"schedule": "decay", "max_steps": 5, "l1_radius": 9}, "decay"),
    ],
)  # fmt: skip
def test_explicit_parameters_keep_their_meaning(parameters, schedule):
    model = MiniBatchKMeans(4, random_state=0, **parameters).fit(sample("blobs", 2000, 3))
    assert model.schedule_ == schedule
    assert model.batch_size_ == parameters.get("batch_size", model.batch_size_)
    assert model.n_steps_ == parameters.get("max_steps", model.n_steps_)
    assert model.n_iter_ <= model.max_iter


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_long_runs_do_not_overflow(form):
    X, blobs = planted(5, 2, 0, each=40)
    model = MiniBatchKMeans(5, n_passes=2000, max_iter=2000, random_state=0).fit(form(X))
    assert finds(model.labels_, blobs)
    assert model.inertia_ == pytest.approx(KMeans(5, init=X[::40]).fit(X).inertia_, rel=1e-3)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_sampling_on_request_still_labels_and_checks_every_row(kind):
    X, seen = sample("blobs", 5000, 4), []
    model = kind(
        5,
        init=lambda rows, k, random_state: seen.append(len(rows)) or rows[:k],
        n_init=1,
        max_rows_per_cluster=20,
        random_state=0,
    )
    np.testing.assert_array_equal(model.fit_predict(X), model.predict(X))
    assert seen == [100] and model.inertia_ == pytest.approx(-model.score(X))
    X[4321, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 4321, column 1"):
        model.fit(X)


def test_fit_many_equals_separate_fits():
    X = sample("blobs", 20_000, 24).reshape(-1, 3, 8).swapaxes(0, 1)
    fits = fit_many(X, 30, init=X[:, :30], max_iter=9, n_threads=2)
    for problem, centers, labels, inertia in zip(X, *fits, strict=True):
        alone = KMeans(30, init=problem[:30], max_iter=9).fit(problem)
        np.testing.assert_equal(
            (centers, labels, inertia), (alone.cluster_centers_, alone.labels_, alone.inertia_)
        )
    one, three = (fit_many(X, 30, minibatch=True, random_state=0, n_threads=n) for n in (1, 3))
    np.testing.assert_equal(tuple(one), tuple(three))
    assert (one.inertias < 1.02 * fits.inertias).all()


def test_fit_many_names_the_problem_at_fault():
    X = sample("blobs", 30, 2).reshape(3, 10, 2)
    with pytest.raises(ValueError, match=r"\(problems, rows, columns\)"):
        fit_many(X[0], 2)
    X[1] = 0
    with pytest.warns(ConvergenceWarning, match="Problem 1"):
        fit_many(X, 2)
    X[2, 4, 1] = np.inf
    with pytest.raises(ValueError, match="Problem 2: X contains infinity at row 4, column 1"):
        fit_many(X, 2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_assignment_by_inner_product(form):
    X, centers = np.split(sample("noise", 560, 30, dtype=np.float64), [500])
    X *= 10.0 ** np.linspace(-20, 20, 500)[:, None]
    X[7] = 0
    labels, products = KMeans.from_centers(centers).assign(form(X), 3, by="inner_product")
    np.testing.assert_array_equal(labels, (-X @ centers.T).argsort(kind="stable")[:, :3])
    np.testing.assert_allclose(products, np.take_along_axis(X @ centers.T, labels, 1))
    tied = KMeans.from_centers([[1, 0], [1, 1], [1, 2], [0, 3]]).assign(
        form([[1, 0]]), 4, by="inner_product"
    )
    assert [part.tolist() for part in tied] == [[[0, 1, 2, 3]], [[1, 1, 1, 0]]]
    of_sparse = KMeans.from_centers(sparse.csr_array(centers)).assign(
        form(X), 3, by="inner_product"
    )
    np.testing.assert_array_equal(of_sparse[0], labels)
