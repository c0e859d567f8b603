"""Sparse rows give the results of the same rows held dense."""

import pickle
import tracemalloc

import numpy as np
import pytest
from reference import lloyd, squared_distances, unit_rows
from samples import documents
from scipy import sparse

import fleetmeans
from fleetmeans import KMeans, MiniBatchKMeans, kmeans_plusplus


def smooth_start(X, k):
    """Means of a few rows each. Single documents would tie, and the reference knows no ties."""
    return X[: 3 * k].toarray().reshape(k, 3, -1).mean(axis=1) * np.linspace(0.8, 1, k)[:, None]


@pytest.mark.parametrize("k", [1, 7, 90])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("variant", ["plain", "signed", "weighted", "tiny", "huge", "float32"])
def test_exact_fits_follow_the_reference(k, metric, variant):
    X = documents(900, 400, seed=k)[0] * {"tiny": 1e-60, "huge": 1e60}.get(variant, 1)
    if variant == "signed":
        X.data *= np.random.default_rng(0).choice([-1, 1], X.nnz)
    X = X.astype(np.float32) if variant == "float32" else X
    weights = np.arange(900) % 4 * 0.75 if variant == "weighted" else None
    init = smooth_start(X, k).astype(np.float64) + 1e-3 * X.data.max() * np.random.default_rng(
        1
    ).random((k, 400))
    centers, labels, history = lloyd(X.toarray(), init, 6, weights, metric == "cosine")
    for algorithm in ("auto", "lloyd"):
        model = KMeans(k, init=init, max_iter=6, tol=0, metric=metric, algorithm=algorithm)
        model.fit(X, sample_weight=weights)
        np.testing.assert_array_equal(model.labels_, labels)
        np.testing.assert_array_equal(model.predict(X), labels)
        np.testing.assert_allclose(model.inertia_history_, history, rtol=1e-9)
        np.testing.assert_allclose(model.cluster_centers_, centers, rtol=2e-7)
        assert model.cluster_centers_.dtype == X.dtype
    assert model.inertia_ == pytest.approx(-model.score(X, sample_weight=weights))


@pytest.mark.parametrize("k", [5, 200])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_queries(k, metric):
    X = documents(700, 300)[0]
    model = KMeans.from_centers(sparse.csr_array(smooth_start(X, k)), metric=metric)
    rows = unit_rows(X.toarray()) if metric == "cosine" else X.toarray()
    expected = squared_distances(rows, model.cluster_centers_)
    np.testing.assert_allclose(model.transform(X) ** 2, expected, atol=1e-12)
    labels, squares = model.assign(X, top=4)
    np.testing.assert_allclose(squares, np.sort(expected)[:, :4], atol=1e-11)
    np.testing.assert_allclose(np.take_along_axis(expected, labels, 1), squares, atol=1e-11)
    np.testing.assert_array_equal(model.predict(X), labels[:, 0])
    assert all(len(set(row)) == 4 for row in labels)


def test_ties_go_to_the_lowest_index():
    centers = sparse.csr_array(unit_rows(np.triu(np.ones((100, 101)), 1)))
    unrelated = sparse.csr_array(np.eye(101)[:1])
    model = KMeans.from_centers(centers)
    assert (model.predict(unrelated)[0], model.assign(unrelated, 3)[0].tolist()) == (0, [[0, 1, 2]])


def _wide_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def _split_and_shuffled(X):
    """Each value stored as two halves, in no order."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)).repeat(2)
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    return sparse.csr_array(
        ((X.data / 2).repeat(2)[order], X.indices.repeat(2)[order], 2 * X.indptr), X.shape
    )


FORMS = [
    _wide_indices, _split_and_shuffled, sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix,
    sparse.lil_array, sparse.dok_matrix, sparse.bsr_array,
    lambda X: X.astype(np.uint8), lambda X: X.astype(np.int64),
]  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_formats_and_index_types(form, kind):
    X = (documents(300, 200)[0] * 20).ceil()
    other = form(X)
    before = pickle.dumps(other)
    expected, model = (kind(5, random_state=0).fit(rows) for rows in (X, other))
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    np.testing.assert_allclose(model.transform(other), expected.transform(X))
    if other.format == "csr":
        assert pickle.dumps(other) == before


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "random"])
def test_threads_change_no_bit(init):
    X = documents(6000, 3000)[0]
    one, eight = (
        KMeans(80, init=init, n_init=1, max_iter=5, random_state=0, n_threads=n).fit(X)
        for n in (1, 8)
    )
    np.testing.assert_array_equal(one.cluster_centers_, eight.cluster_centers_)
    assert one.inertia_ == eight.inertia_


def test_tol_means_what_it_does_for_dense_rows():
    X = documents(900, 100)[0]
    models = [
        KMeans(9, init=smooth_start(X, 9), tol=tol).fit(rows)
        for tol in (1, 0)
        for rows in (X, X.toarray())
    ]
    assert models[0].n_iter_ == models[1].n_iter_ < models[2].n_iter_ == models[3].n_iter_


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_hashed_text(kind, tmp_path):
    terms = np.random.default_rng(0).integers(2**24, size=1000)
    X = sparse.csr_array((np.ones(1000), terms, np.arange(0, 1001, 5)), (200, 2**24))
    tracemalloc.start()
    model = kind(100, random_state=0).fit(X)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(fleetmeans.load(tmp_path / "model").predict(X), model.labels_)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6 and (tmp_path / "model").stat().st_size < 1e6


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lone_documents_take_no_centre(kind, metric):
    topics = [documents(100, 60, n_topics=1, seed=seed)[0] for seed in (0, 1)]
    X = sparse.block_diag([*topics, sparse.eye_array(5)], "csr")
    for seed in range(40):
        labels = kind(2, metric=metric, random_state=seed).fit_predict(X)
        assert set(labels[:100]) == {1 - labels[100]} and set(labels[100:200]) == {labels[100]}, (
            seed
        )


def test_empty_documents():
    X = sparse.vstack([sparse.csr_array((50, 200)), documents(200, 200)[0]], "csr")
    assert kmeans_plusplus(X, 20, random_state=0)[1].min() >= 50
    model = KMeans(4, metric="cosine", random_state=0).fit(X)
    assert not model.labels_[:50].any()
    assert model.inertia_ == pytest.approx(50 - model.score(X[50:]))


def test_edits_to_the_dense_centres_are_seen():
    X = sparse.csr_array([[0.0, 1], [5, 0]])
    model = KMeans(2, init=X).fit(X)
    model.cluster_centers_[:] = [[5, 1], [0, 2]]
    assert model.predict(X).tolist() == [1, 0]
    assert model.sparse_centers_.toarray().tolist() == [[5, 1], [0, 2]]


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("data", np.nan, "NaN at row 0, column"),
        ("data", 1e200, "beyond the limit"),
        ("indices", 200, "malformed.*row 0, column 200"),
        ("indices", -1, "malformed.*row 0, column -1"),
        ("indptr", 10**6, "malformed.*out of order at row [01]"),
    ],
)
def test_bad_values_are_located(part, value, message):
    X = documents(50, 200)[0]
    model = KMeans(3).fit(X)
    getattr(X, part)[1] = value
    batches = MiniBatchKMeans(3, init=model.cluster_centers_, compute_labels=False, max_steps=500)
    for method in (model.fit, model.predict, model.transform, batches.fit, batches.partial_fit):
        with pytest.raises(ValueError, match=message):
            method(X)
