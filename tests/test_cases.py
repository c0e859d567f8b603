"""Faults that libraries have had, for each algorithm, on narrow, wide and sparse rows."""

import multiprocessing
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
from samples import sample
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fleetmeans import KMeans, MiniBatchKMeans


@pytest.fixture(params=["auto", "lloyd", "elkan", "hamerly", "yinyang"])
def algorithm(request):
    return request.param


@pytest.fixture(params=[1, 20, "sparse"])
def column(request):
    """Makes rows of one varying column, alone or beside columns of zeros."""

    def make(values, dtype=np.float64):
        rows = np.zeros((len(values), 20 if request.param == 20 else 1), dtype)
        rows[:, 0] = values
        return sparse.csr_array(rows) if request.param == "sparse" and dtype != np.float16 else rows

    return make


@pytest.fixture
def fit(algorithm):
    def run(X, k, weights=None, **parameters):
        model = KMeans(k, algorithm=algorithm, random_state=0, **parameters)
        model.fit(X, sample_weight=weights)
        np.testing.assert_array_equal(model.labels_, model.predict(X))
        return model

    return run


def centers_of(model):
    return sorted(model.cluster_centers_[:, 0].tolist())


def test_large_offset(fit, column):
    X = column(1e6 + np.array([0, 1, 10, 11]), np.float32)
    assert centers_of(fit(X, 2)) == [1e6 + 0.5, 1e6 + 10.5]


def test_cancellation(fit, column):
    model = fit(column([-8193, -8192, 8192, 8193], np.float32), 2)
    assert model.inertia_ == 1
    assert model.inertia_history_[0] == pytest.approx(2)


@pytest.mark.parametrize("huge", [1e20, -3e38, 1e90])
def test_a_huge_row_leaves(fit, column, huge):
    # It starts beside 1, 2 and 3, and leaves when their mean has been drawn a quarter of the way.
    model = fit(column([1, 2, 3, huge, 1.5 * huge]), 2, init=column([0, 2.5 * huge]), tol=0)
    assert model.cluster_centers_[:, 0].tolist() == [2, pytest.approx(1.25 * huge)]


def test_a_huge_row_leaves_for_an_empty_cluster(fit, column):
    model = fit(column([1, 2, 3, 1e20]), 2, init=column([0, -1e21]), max_iter=1)
    assert centers_of(model) == [2, 1e20]


def test_a_huge_weight_leaves_for_an_empty_cluster(fit, column):
    model = fit(column([1, 2, 3, 10]), 2, [1, 1, 1, 1e20], init=column([0, -99]), max_iter=1)
    assert centers_of(model) == [2, 10]


def test_long_sums():
    X = np.tile(np.float32([[1], [-1]]), (2**24, 1))
    assert KMeans(1).fit(X).inertia_ == 2**25


def test_narrow_types(fit, column):
    model = fit(column([300] * 300, np.float16), 1)
    assert (centers_of(model), model.inertia_) == ([300], 0)


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "random"])
@pytest.mark.parametrize(("width", "k"), [(2, 3), (40, 90)])
def test_threads_change_no_bit(init, width, k):
    X = sample("blobs", 40_000, width, dtype=np.float64)
    one, eight = (
        KMeans(k, init=init, n_init=3, max_iter=10, random_state=1, n_threads=n).fit(X)
        for n in (1, 8)
    )
    np.testing.assert_array_equal(one.labels_, eight.labels_)
    np.testing.assert_array_equal(one.cluster_centers_, eight.cluster_centers_)
    assert one.inertia_ == eight.inertia_


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "random"])
@pytest.mark.parametrize(
    ("values", "k"), [([0, 0, 5, 9], 4), ([7] * 3, 2), ([0.1] * 3 + [0.7] * 7, 5)]
)
def test_duplicates(fit, column, init, values, k):
    with pytest.warns(ConvergenceWarning, match=rf"distinct clusters \({len(set(values))}\)"):
        model = fit(column(values), k, init=init, tol=0)
    assert model.n_iter_ <= 4
    assert model.inertia_ < 1e-30
    assert np.isfinite(model.cluster_centers_).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_many_duplicates_whose_mean_rounds(fit, metric):
    X = np.array([[0.1, 0.3], [0.7, 0.2]])[np.arange(20_000) % 2]
    with pytest.warns(ConvergenceWarning):
        assert fit(X, 3, init=[[0, 1], [1, 0], [-5, -5]], tol=0, metric=metric).n_iter_ <= 4


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("constant", [1e12 + 0.1, 1.7e18])
def test_a_huge_constant_column_changes_nothing(kind, constant):
    X = sample("blobs", 20_000, 2, dtype=np.float64)
    plain, stamped = (
        kind(4, random_state=0).fit(np.c_[X, np.full(len(X), c)]) for c in (0, constant)
    )
    np.testing.assert_array_equal(stamped.labels_, plain.labels_)
    assert stamped.inertia_ == pytest.approx(plain.inertia_)


def test_a_huge_constant_column_hides_no_far_row(fit):
    X = np.c_[[0, 1, 2, 3], np.full(4, 2.0**50)]
    assert centers_of(fit(X, 2, init=[[0, 2.0**50], [99, 2.0**50]])) == [1, 3]


def test_a_thread_can_fit_after_the_main_thread_has_ended():
    code = """
import threading, numpy, fleetmeans
model, X = fleetmeans.KMeans(50, n_threads=2, max_iter=2), numpy.random.rand(20_000, 32)
model.fit(X)
late = lambda: (threading.main_thread().join(), print(model.fit(X).n_iter_))
threading.Thread(target=late).start()
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout == b"2\n"


def test_empty_clusters(fit, column):
    assert centers_of(fit(column([2, 2, 7, 8]), 3, init=column([20, 30, 40]), tol=0)) == [2, 7, 8]


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "random"])
def test_rows_of_no_weight_place_no_centre(fit, column, init):
    assert centers_of(fit(column([0, 4, 1e6]), 2, [1, 1, 0], init=init)) == [0, 4]


def test_weights_count_in_inertia(fit, column):
    assert fit(column([0, 2]), 1, [3, 3]).inertia_ == 6


def test_too_few_rows(fit, column):
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        fit(column([0, 1]), 3)


def test_missing_values(fit, column):
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        fit(column([0, 1, np.nan, 9]), 2)


def test_big_offsets():
    X = np.zeros((2**21 + 1, 1024), np.uint8)  # Untouched pages take no memory.
    X[-1] = 200
    model = KMeans(2, random_state=0, algorithm="yinyang").fit(X)
    assert np.flatnonzero(model.labels_ == model.labels_[-1]).tolist() == [len(X) - 1]
    assert model.inertia_ == 0


def extra_memory(model, X):
    KMeans(2).fit(X[:100])
    tracemalloc.start()
    try:
        model.fit(X)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_bound_table_is_far_below_rows_times_clusters():
    X = sample("noise", 100_000, 2)
    assert extra_memory(KMeans(5000, max_iter=3, random_state=0), X) < 4 * len(X) * 5000 / 50


@pytest.mark.parametrize("dtype", [np.float16, np.int8, np.uint8, np.float32, np.float64])
@pytest.mark.parametrize(("width", "order"), [(3, "C"), (12, "C"), (16, "F"), (128, "C")])
def test_extra_memory(dtype, width, order):
    X = np.asarray(sample("bytes", 200_000, width) // 2, dtype, order=order)
    model = KMeans(200, max_iter=3, random_state=0, memory_limit="2MB", n_threads=2)
    reserve = 32_768 * X[0].nbytes  # The rows on which k-means++ judges its trials.
    assert extra_memory(model, X) < 2 * X.size + 64 * len(X) + reserve + 2e6


@pytest.mark.parametrize("init", ["k-means++", "k-means||"])
@pytest.mark.parametrize("width", [4, 12, 13])
def test_extra_memory_of_seeding_narrow_rows(init, width):
    X = sample("noise", 600_000, width)
    model = KMeans(300, init=init, max_iter=2, memory_limit=0, n_threads=1, random_state=0)
    assert extra_memory(model, X) < 2 * X.size + 64 * len(X) + 1e6


def test_bounds_get_coarser_to_fit_the_limit():
    X = sample("blobs", 10_240, 30)
    limits = {"1GiB": "elkan", "1 mb": "yinyang", 41_000: "hamerly", 0: "lloyd"}
    models = [KMeans(100, algorithm="elkan", memory_limit=m, random_state=0).fit(X) for m in limits]
    assert [model.algorithm_ for model in models] == list(limits.values())
    skipped = [model.skipped_share_ for model in models]
    assert skipped == sorted(set(skipped), reverse=True)
    assert skipped[-1] == 0


def _labels(seed):
    return KMeans(50, random_state=seed, n_threads=2).fit(sample("blobs", 20_000, 60)).labels_


def test_fork():
    before = _labels(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on forking with threads
        with multiprocessing.get_context("fork").Pool(1) as pool:
            np.testing.assert_array_equal(pool.apply_async(_labels, [0]).get(60), before)
