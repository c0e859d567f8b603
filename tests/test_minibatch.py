"""`MiniBatchKMeans` with the paper's schedule, and `partial_fit`."""

import pickle

import numpy as np
import pytest
import sklearn.cluster
from reference import squared_distances, unit_rows
from samples import documents, sample
from scipy import sparse
from sklearn.exceptions import NotFittedError

import fleetmeans
from fleetmeans import KMeans, MiniBatchKMeans, project_l1
from fleetmeans.algorithms.draws import own_stream

DOCUMENTS = documents(1500, 300)[0]


@pytest.fixture(params=["dense", "sparse"])
def form(request):
    return (
        sparse.csr_array if request.param == "sparse" else lambda X: sparse.csr_array(X).toarray()
    )


def start(k):
    return 0.2 * DOCUMENTS[:k].toarray() + 0.001 * np.random.default_rng(0).random((k, 300))


def sculley(batches, centers, radius=None, cosine=False):
    """The paper's loop, one row at a time."""
    means, counts = unit_rows(centers) if cosine else centers.copy(), np.zeros(len(centers))
    for batch in batches:
        labels = squared_distances(batch, unit_rows(means) if cosine else means).argmin(axis=1)
        for row, label in zip(batch, labels, strict=True):
            counts[label] += 1
            means[label] += (row - means[label]) / counts[label]
        if radius:
            means = np.array([project_l1(mean, radius) for mean in means])
    return unit_rows(means) if cosine else means


@pytest.mark.parametrize(
    ("k", "size", "steps"), [(5, 1, 300), (5, 200, 6), (90, 7, 60), (90, 400, 5)]
)
@pytest.mark.parametrize(
    ("radius", "metric"),
    [(None, "euclidean"), (2.5, "euclidean"), (None, "cosine"), (2.5, "cosine")],
)
def test_count_schedule_is_the_papers(form, k, size, steps, radius, metric):
    model = MiniBatchKMeans(
        k, init=start(k), schedule="count", batch_size=size, max_steps=steps, reassignment_ratio=0,
        l1_radius=radius, metric=metric, random_state=0,
    ).fit(form(DOCUMENTS))  # fmt: skip
    drawn = own_stream(np.random.default_rng(0)).integers(1500, size=(steps, size))
    expected = sculley(DOCUMENTS.toarray()[drawn], start(k), radius, metric == "cosine")
    np.testing.assert_allclose(model.cluster_centers_, expected, atol=1e-10)
    np.testing.assert_array_equal(model.labels_, model.predict(form(DOCUMENTS)))
    assert model.inertia_ == pytest.approx(-model.score(form(DOCUMENTS)))
    assert (model.n_steps_, model.cluster_weights_.sum()) == (steps, steps * size)


def test_partial_fit_equals_scikit_learns(form):
    ours, theirs = (
        kind(6, init=start(6), reassignment_ratio=0)
        for kind in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    for first in range(0, 1500, 300):
        batch, weights = DOCUMENTS[first : first + 300].toarray(), np.linspace(0.5, 2, 300)
        ours.partial_fit(form(batch), sample_weight=weights)
        theirs.partial_fit(batch, sample_weight=weights)
        if first == 600:
            ours.cluster_centers_[0] = theirs.cluster_centers_[0] = start(6)[0]
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert (ours.n_steps_, ours.inertia_) == (5, pytest.approx(theirs.inertia_))


def test_takes_all_of_scikit_learns_parameters():
    theirs = sklearn.cluster.MiniBatchKMeans().get_params() | {"batch_size": "auto", "init": "auto"}
    assert theirs.items() <= MiniBatchKMeans().get_params().items()


def test_partial_fit_goes_on_after_pickling_or_saving(form, tmp_path):
    first, second = form(DOCUMENTS[:700]), form(DOCUMENTS[700:])
    model = MiniBatchKMeans(6, init=start(6), reassignment_ratio=0).partial_fit(first)
    model.save(tmp_path / "model")
    copies = pickle.loads(pickle.dumps(model)), fleetmeans.load(tmp_path / "model")
    model.partial_fit(second)
    for copy in copies:
        np.testing.assert_allclose(
            copy.partial_fit(second).cluster_centers_, model.cluster_centers_
        )


def test_a_refused_batch_leaves_the_model_intact(form):
    X = sample("blobs", 8, 3, dtype=np.float64)
    model, twin = (MiniBatchKMeans(2, random_state=0).partial_fit(form(X[:4])) for _ in range(2))
    with pytest.raises(ValueError, match="has 2 features.* expecting 3"):
        model.partial_fit(form(X[4:, :2]))
    with pytest.raises(ValueError, match="NaN at row 4, column 1"):
        model.partial_fit(form(np.r_[X[4:], [[0, np.nan, 0]]]))
    np.testing.assert_array_equal(
        *(m.partial_fit(form(X[4:])).cluster_centers_ for m in (model, twin))
    )


def test_rows_are_held_until_there_are_enough(form):
    X = sample("blobs", 10, 2)
    model = MiniBatchKMeans(3, random_state=0, reassignment_ratio=0).partial_fit(form(X[:2]))
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert len(model.partial_fit(form(X[2:])).labels_) == 8
    assert model.cluster_weights_.sum() == 10


@pytest.mark.parametrize("schedule", ["auto", "count"])
def test_every_label_is_used(form, schedule):
    X = form(np.arange(12.0)[:, None])
    for seed in range(20):
        model = MiniBatchKMeans(10, schedule=schedule, random_state=seed).fit(X)
        assert len(set(model.labels_)) == 10
        np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_starved_centres_are_reseeded_unless_the_ratio_is_zero(form):
    X = sample("blobs", 500, 2)
    for ratio, stays in ((0.01, False), (0, True)):
        model = MiniBatchKMeans(
            3,
            init=[[0, 0], [1, 1], [99, 99]],
            schedule="count",
            reassignment_ratio=ratio,
            compute_labels=False,
        )
        assert (model.fit(form(X)).cluster_centers_[2, 0] == 99) == stays


def test_reseeding_keeps_text_out_of_one_giant_cluster():
    X = documents(20_000, 5000, n_topics=40)[0]
    model = MiniBatchKMeans(40, schedule="count", max_steps=60, random_state=0).fit(X)
    assert np.bincount(model.labels_).min() > 20


@pytest.mark.parametrize("schedule", ["decay", "count"])
def test_empty_documents_take_no_cosine_centre(form, schedule):
    X = form(sparse.random_array((2000, 100), density=0.02, rng=0))
    model = MiniBatchKMeans(500, metric="cosine", schedule=schedule, max_steps=16, random_state=0)
    assert len(set(model.fit_predict(X))) == 500
    rare = form(np.r_[np.zeros((20_000, 2)), [[1, 0], [0, 1], [0, 2]]])
    for each in (
        model.set_params(n_clusters=2),
        KMeans(2, metric="cosine", max_rows_per_cluster=1, random_state=0),
    ):
        assert np.linalg.norm(each.fit(rare).cluster_centers_, axis=1) == pytest.approx(1)


@pytest.mark.parametrize("radius", [None, 1])
def test_cosine_means_keep_their_length_through_pickling(form, radius):
    model = MiniBatchKMeans(3, metric="cosine", l1_radius=radius, random_state=0).partial_fit(
        form(DOCUMENTS)
    )
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(
        *(m.partial_fit(form(DOCUMENTS[:9])).cluster_centers_ for m in (model, copy)), atol=1e-12
    )


def test_cosine_rows_that_cancel_leave_a_unit_centre(form):
    model = MiniBatchKMeans(1, metric="cosine").partial_fit(form([[0.0, 1], [0, -1]]))
    assert (np.linalg.norm(model.cluster_centers_), model.inertia_) == (1, 4)


def test_one_very_heavy_row_counts_in_full():
    X, weights = np.zeros((100_000, 1)), np.ones(100_000)
    X[5], weights[5] = 100, 1e5
    for model in (
        MiniBatchKMeans(1),
        MiniBatchKMeans(1, max_rows_per_cluster=5000),
        KMeans(1, max_rows_per_cluster=5000),
    ):
        model.set_params(random_state=0).fit(X, sample_weight=weights)
        assert model.cluster_centers_[0, 0] == pytest.approx(50, abs=2) and model.converged_
        assert np.sum(getattr(model, "cluster_weights_", 2e5)) == pytest.approx(2e5, rel=0.05)


def test_a_wider_batch_widens_the_centres():
    model = MiniBatchKMeans(1).partial_fit(np.float32([[1]])).partial_fit([[1e60]])
    assert model.cluster_centers_.tolist() == [[5e59]]


def test_stopping_rules():
    X = sample("blobs", 3000, 4)

    def steps(**parameters):
        return (
            MiniBatchKMeans(
                12, batch_size=500, max_iter=50, schedule="count", random_state=0, **parameters
            )
            .fit(X)
            .n_steps_
        )

    assert steps(max_no_improvement=None) == 300 > steps() > steps(max_no_improvement=1)
    assert steps(max_no_improvement=None, tol=0.01) < 100
    assert steps(max_steps=777, tol=0.01) == 777


@pytest.mark.parametrize("schedule", ["auto", "count"])
def test_weights(form, schedule):
    X = form([[0.0], [4], [10], [1e6]])
    model = MiniBatchKMeans(
        2, schedule=schedule, max_no_improvement=None if schedule == "count" else 10, random_state=0
    )
    model.fit(X, sample_weight=[3, 1, 50, 0])
    assert sorted(model.cluster_centers_[:, 0]) == [pytest.approx(1, abs=0.7), pytest.approx(10)]


@pytest.mark.parametrize("size", [3, 500])
def test_only_drawn_rows_are_read_and_those_are_checked(form, size):
    X = sample("blobs", 50_000, 40)
    model = MiniBatchKMeans(
        60,
        init=X[:60],
        schedule="count",
        batch_size=size,
        max_steps=2,
        compute_labels=False,
        random_state=0,
    )
    drawn = own_stream(np.random.default_rng(0)).integers(len(X), size=(2, size))
    X[np.setdiff1d(np.arange(len(X)), drawn)] = np.nan
    X[:60] = np.nan_to_num(X[:60], nan=1)
    assert not hasattr(model.set_params(reassignment_ratio=0).fit(form(X)), "labels_")
    assert np.isfinite(model.inertia_)
    X[drawn[1, 1], 5] = np.inf
    with pytest.raises(ValueError, match=f"infinity at row {drawn[1, 1]}, column 5"):
        model.fit(form(X))


@pytest.mark.parametrize("epsilon", [0, 0.05])
def test_an_l1_model_is_sparse_everywhere(form, epsilon, tmp_path):
    X = form(documents(1500, 5000)[0])
    model = MiniBatchKMeans(8, l1_radius=1, l1_epsilon=epsilon, max_steps=9, random_state=0).fit(X)
    norms = abs(model.sparse_centers_).sum(axis=1)
    assert norms.min() >= 1 - 1e-9 and norms.max() <= 1 + epsilon + 1e-9
    model.save(tmp_path / "model")
    assert max(len(pickle.dumps(model)), (tmp_path / "model").stat().st_size) < 8 * 5000 * 8 / 10
    np.testing.assert_array_equal(fleetmeans.load(tmp_path / "model").predict(X), model.labels_)


@pytest.mark.parametrize("schedule", ["auto", "count"])
def test_objective_is_near_lloyds_and_threads_change_no_bit(form, schedule):
    X = form(sample("blobs", 20_000, 30))
    one, eight = (
        MiniBatchKMeans(100, schedule=schedule, random_state=0, n_threads=n).fit(X) for n in (1, 8)
    )
    np.testing.assert_array_equal(one.cluster_centers_, eight.cluster_centers_)
    assert one.inertia_ < 1.02 * KMeans(100, max_iter=25, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_partial_fit_labels_sparse_rows_as_predict_does(metric, dtype):
    X = sparse.random_array((900, 300), density=0.01, format="csr", dtype=dtype, random_state=0)
    model = MiniBatchKMeans(7, metric=metric, random_state=0)
    for batch in (X[:300], X[300:600], X[600:]):
        np.testing.assert_array_equal(model.partial_fit(batch).labels_, model.predict(batch))
        assert model.inertia_ == pytest.approx(-model.score(batch), rel=1e-12)
    assert not hasattr(model.set_params(compute_labels=False).partial_fit(X), "labels_")


def test_huge_sparse_rows_that_cancel_leave_a_centre_its_length():
    X = sparse.csr_array(np.array([[3.0, 0, 0], [0, 4, 0]]))
    model = MiniBatchKMeans(2, init=X, reassignment_ratio=0).partial_fit(X)
    model.partial_fit(sparse.csr_array(np.array([[0, 0, 1e9], [0, 0, -1e9]]))).partial_fit(X)
    assert model.cluster_centers_.tolist() == [[1.5, 0, 0], [0, 4, 0]]
    assert model.inertia_ == pytest.approx(2.25)
