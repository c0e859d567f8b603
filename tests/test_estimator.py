"""The estimator's surface, and its agreement with scikit-learn."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from reference import squared_distances, unit_rows
from samples import sample
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from fleetmeans import KMeans, MiniBatchKMeans, k_means

X = sample("blobs", 600, 5, dtype=np.float64)
SEEDS_DIFFER = "Repeating a row changes which seeds are drawn, as it does in scikit-learn."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": SEEDS_DIFFER,
    "check_sample_weight_equivalence_on_sparse_data": SEEDS_DIFFER,
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(
    [KMeans(3), KMeans(3, algorithm="yinyang", init="k-means||"), MiniBatchKMeans(3)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
    ],
)
def test_data_frame_checks(check):
    check("KMeans", KMeans(3))
    check("MiniBatchKMeans", MiniBatchKMeans(3))


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_same_results_as_scikit_learn(tol, weighted):
    weights = np.linspace(0.5, 3, len(X)) if weighted else None
    init = np.r_[X[:19], [[99] * 5]]  # The last centre starts empty.
    ours, theirs = (
        kind(20, init=init, tol=tol).fit(X, sample_weight=weights)
        for kind in (KMeans, sklearn.cluster.KMeans)
    )
    assert (ours.n_iter_, ours.labels_.dtype) == (theirs.n_iter_, theirs.labels_.dtype)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X, None, weights) == pytest.approx(theirs.score(X, None, weights))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_takes_all_of_scikit_learns_parameters():
    theirs = sklearn.cluster.KMeans().get_params() | {"algorithm": "auto"}
    assert theirs.items() <= KMeans().get_params().items()


def test_integer_weights_equal_repeated_rows():
    weights = np.arange(len(X)) % 4
    weighted = KMeans(9, init=X[:9], tol=0).fit(X, sample_weight=weights)
    repeated = KMeans(9, init=X[:9], tol=0).fit(X.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_allclose(weighted.inertia_history_, repeated.inertia_history_)


def test_pipelines_searches_clones_and_pickles():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 12]}, cv=2).fit(X)
    assert search.best_params_ == {"kmeans__n_clusters": 12}
    labels = search.predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), labels)
    np.testing.assert_array_equal(clone(search.best_estimator_).fit_predict(X), labels)


@pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame])
def test_data_frames(frame_of):
    frame = frame_of(dict(zip("abcde", X.T, strict=True)))
    model = KMeans(4, random_state=0).fit(frame)
    np.testing.assert_array_equal(model.labels_, KMeans(4, random_state=0).fit_predict(X))
    assert list(model.feature_names_in_) == list("abcde")
    assert list(model.set_output(transform="pandas").fit_transform(frame))[-1] == "kmeans3"
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("edcba")])
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_k_means_function():
    centers, labels, inertia, n_iter = k_means(X, 4, random_state=0, return_n_iter=True)
    model = KMeans(4, random_state=0).fit(X)
    np.testing.assert_array_equal(centers, model.cluster_centers_)
    np.testing.assert_array_equal(labels, model.labels_)
    assert (inertia, n_iter) == (model.inertia_, model.n_iter_)
    assert len(k_means(X, 4)) == 3


def test_centres_can_be_given_assigned_and_edited():
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    model = KMeans.from_centers([[0], [10]])
    assert model.predict([[4], [6]]).tolist() == [0, 1]
    model.cluster_centers_[0] = 5
    assert model.predict([[4], [6]]).tolist() == [0, 0]
    model.cluster_centers_ = np.array([[9], [7], [3]])
    assert model.predict([[4], [6]]).tolist() == [2, 1]
    assert model.fit([[1], [2], [8]]).cluster_centers_.tolist() == [[1.5], [8]]


@pytest.mark.parametrize("hold", [lambda c: c, lambda c: c[:], lambda c: np.asarray(memoryview(c))])
def test_edits_through_a_kept_reference_are_seen(hold):
    model = KMeans(2, init=[[0], [10]]).fit([[0], [10]])
    kept = hold(model.cluster_centers_)
    assert [model.predict([[4]])[0] for _ in range(2)] == [0, 0]
    kept[1] = 5
    del kept
    assert [model.predict([[4]])[0] for _ in range(2)] == [1, 1]


def test_threads_share_a_model():
    rows = sample("blobs", 3000, 40)
    model = KMeans(100, random_state=0).fit(rows)
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(model.predict, np.split(rows, [*range(1, 500), *range(500, 3000, 100)]))
    np.testing.assert_array_equal(np.concatenate(list(parts)), model.labels_)


def test_verbose(capsys):
    model = KMeans(4, random_state=0, verbose=1).fit(X)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == model.n_iter_ + 2
    assert lines[1].startswith(f"Iteration 0, inertia {model.inertia_history_[0]}")
    KMeans(4).fit(X)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("width", "k"), [(4, 6), (40, 80)])
def test_cosine_ignores_length(width, k):
    rows = sample("blobs", 2000, width, dtype=np.float64)
    scaled = rows * 2.0 ** np.random.default_rng(0).integers(-900, 900, (len(rows), 1))
    plain, model = (KMeans(k, metric="cosine", random_state=0).fit(x) for x in (rows, scaled))
    np.testing.assert_array_equal(model.labels_, plain.labels_)
    np.testing.assert_array_equal(model.predict(rows), plain.labels_)
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    expected = squared_distances(unit_rows(rows), model.cluster_centers_)
    np.testing.assert_allclose(model.transform(rows) ** 2, expected, atol=1e-12)


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan", "hamerly", "yinyang"])
@pytest.mark.parametrize(("width", "k"), [(4, 6), (40, 80)])
def test_cosine_zero_rows_move_no_centre_and_take_label_zero(algorithm, width, k):
    rows = sample("blobs", 2000, width)
    padded = np.insert(rows, np.arange(0, 2000, 4), 0, axis=0)
    zero = ~padded.any(axis=1)
    plain, model = (
        KMeans(k, init=rows[:k], tol=0, metric="cosine", algorithm=algorithm).fit(x)
        for x in (rows, padded)
    )
    np.testing.assert_array_equal(model.labels_[~zero], plain.labels_)
    assert not model.labels_[zero].any()
    assert model.inertia_ == pytest.approx(plain.inertia_ + 500) == -model.score(padded)
    np.testing.assert_allclose(model.inertia_history_, plain.inertia_history_ + 500)
    np.testing.assert_array_equal(model.predict(padded), model.labels_)
    assert [part.tolist() for part in model.assign(padded[:1], 2)] == [[[0, 1]], [[1, 1]]]


def test_cosine_centre_whose_rows_cancel_stays():
    model = KMeans(1, init=[[0, 2]], metric="cosine").fit([[1, 0], [-1, 0]])
    assert model.cluster_centers_.tolist() == [[0, 1]]


def test_the_warning_of_too_few_clusters_points_at_the_caller():
    with pytest.warns(match="distinct clusters") as caught:
        KMeans(2).fit(np.ones((3, 1)))
    assert caught[0].filename == __file__
