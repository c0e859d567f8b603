"""Every algorithm and kernel follows the float64 reference. `test_processors` reruns this file."""

import numpy as np
import pytest
from reference import lloyd, squared_distances, unit_rows
from samples import KINDS, sample

from fleetmeans import KMeans, kmeans_plusplus
from fleetmeans.data.dense import panels
from fleetmeans.data.dense.rows import DenseRows
from fleetmeans.data.dense.searches import NO_MOVES
from fleetmeans.data.dense.tile_search import TileSearch
from fleetmeans.data.workers import Workers

ALGORITHMS = ("auto", "lloyd", "elkan", "hamerly", "yinyang")


def assert_follows_reference(
    X, init, weights=None, metric="euclidean", algorithms=ALGORITHMS, **parameters
):
    centers, labels, history = lloyd(X, init, 8, weights, metric == "cosine")
    for algorithm in algorithms:
        model = KMeans(len(init), init=init, max_iter=8, tol=0, algorithm=algorithm, metric=metric)
        model.set_params(**parameters).fit(X, sample_weight=weights)
        np.testing.assert_array_equal(model.labels_, labels, err_msg=algorithm)
        tolerance = 1e-9 * np.median(np.abs(centers))
        np.testing.assert_allclose(model.cluster_centers_, centers, rtol=2e-7, atol=tolerance)
        np.testing.assert_allclose(model.inertia_history_, history, rtol=1e-6)
    rows = unit_rows(X) if metric == "cosine" else X
    squares = squared_distances(rows, model.cluster_centers_).min(axis=1)
    assert model.inertia_ == pytest.approx(np.sum(squares * (1 if weights is None else weights)))
    np.testing.assert_array_equal(model.predict(X), labels)


def test_worked_by_hand():
    X = np.array([[0.0], [2], [7], [12]])
    model = KMeans(2, init=[[0], [2]], tol=0).fit(X)
    # Centres go from 0 and 2, to 0 and 7, to 1 and 9.5.
    assert model.cluster_centers_.tolist() == [[1], [9.5]]
    assert model.labels_.tolist() == [0, 0, 1, 1]
    assert model.inertia_history_.tolist() == pytest.approx([125, 29, 14.5])
    assert (model.inertia_, model.n_iter_, model.converged_) == (14.5, 3, True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("width", "k"), [(3, 37), (7, 260), (21, 5), (45, 100)])
def test_every_kind_of_value(kind, width, k):
    X = sample(kind, 2100, width)
    assert_follows_reference(X, X[:k])


@pytest.mark.parametrize("seed", range(30))
def test_drawn_cases(seed):
    random = np.random.default_rng(seed)
    width, k = random.choice([2, 5, 12, 13, 16, 31, 64, 130]), random.integers(1, 140)
    kind, dtype = random.choice(list(KINDS)), random.choice([np.float32, np.float64])
    X = sample(kind, random.integers(3 * k, 3000), width, seed, dtype)
    weights = random.integers(0, 4, len(X)) * 0.75 if random.random() < 0.5 else None
    cosine = random.random() < 0.3 and kind not in ("offset", "far out")
    assert_follows_reference(
        X,
        X[:k].astype(np.float64),
        weights,
        "cosine" if cosine else "euclidean",
        n_threads=random.integers(1, 5),
        memory_limit=random.choice([0, 30_000, 10**9]),
    )


@pytest.mark.parametrize("width", [2, 24])
def test_empty_clusters_take_the_farthest_rows(width):
    X = sample("blobs", 1500, width)
    assert_follows_reference(X, np.r_[X[:30], X[:4], X[:6] + 1000])


@pytest.mark.parametrize("width", [4, 16])
def test_ties_go_to_the_lowest_index(width):
    X = np.random.default_rng(0).integers(0, 3, (3000, width)).astype(np.float32)
    model = KMeans.from_centers(np.r_[X[:200], X[:200]])
    squares = squared_distances(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.predict(X), squares.argmin(axis=1))
    np.testing.assert_array_equal(model.assign(X, 5)[0], squares.argsort(kind="stable")[:, :5])


@pytest.mark.parametrize("width", [3, 40])
def test_rows_a_hair_from_a_boundary(width):
    random = np.random.default_rng(0)
    centers = random.normal(size=(70, width))
    gaps = squared_distances(centers, centers) + 1e9 * np.eye(70)
    first = random.integers(70, size=4000)
    share = 0.5 + random.normal(size=(4000, 1)) * 10.0 ** random.integers(-12, -2, (4000, 1))
    X = centers[first] * share + centers[gaps.argmin(axis=1)[first]] * (1 - share)
    expected = squared_distances(X, centers).argmin(axis=1)
    np.testing.assert_array_equal(KMeans.from_centers(centers).predict(X), expected)


def test_rounding_errors_that_all_point_one_way():
    """Each row's error is parallel to the line between two centres, where the bound is tight."""
    random = np.random.default_rng(0)
    signs = random.choice([-1.0, 1], 64)
    signs[0] = 0
    X = random.integers(-2, 3, (4000, 64)) + random.choice([-0.499, 0.499], (4000, 1)) * signs
    X[:, 0] = 127
    centers = np.r_[[signs, -signs], np.eye(64)[1:31] * 90, np.eye(64)[1:31] * -90]
    expected = squared_distances(X, centers).argmin(axis=1)
    assert (squared_distances(X.round(), centers).argmin(axis=1) != expected).mean() > 0.3
    np.testing.assert_array_equal(KMeans.from_centers(centers).predict(X), expected)


@pytest.mark.parametrize("width", [2, 20])
@pytest.mark.parametrize("k", [8, 600])
def test_values_that_overflow_float32_arithmetic(width, k):
    X = sample("blobs", 3000, width, dtype=np.float64)
    X[[1, 2, 700, 701, 702], 0] = 1e40, -3e38, 3e38, 1.1e40, 1e17
    model = KMeans(k, init=X[:k], max_iter=5, tol=0).fit(X)
    expected = lloyd(X, X[:k], 5)[1]
    np.testing.assert_array_equal(model.labels_, expected)
    np.testing.assert_array_equal(model.predict(X), expected)
    np.testing.assert_array_equal(model.assign(X, 2)[0][:, 0], expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n_rows", "width", "top"), [(1, 9, 2), (1, 30, 90), (3, 9, 90), (1500, 5, 3), (1100, 50, 7)]
)
def test_nearest_centres_and_distances(kind, n_rows, width, top):
    X, centers = np.split(sample(kind, n_rows + 90, width), [n_rows])
    model, expected = KMeans.from_centers(centers), squared_distances(X, centers)
    labels, squares = model.assign(X, top=top)
    np.testing.assert_array_equal(labels, expected.argsort(kind="stable")[:, :top])
    np.testing.assert_allclose(squares, np.sort(expected)[:, :top], rtol=1e-13)
    np.testing.assert_allclose(model.transform(X), np.sqrt(expected), rtol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [3, 40])
def test_screening_does_not_change_the_seeds(kind, width, monkeypatch):
    X = sample(kind, 9000, width)
    weights = np.random.default_rng(0).integers(0, 3, len(X)) * 1e-3 if width == 40 else None
    screened = kmeans_plusplus(X, 150, sample_weight=weights, random_state=0)[1]
    monkeypatch.setattr("fleetmeans.data.workers._LEAST_WORK", np.inf)
    measured = kmeans_plusplus(X, 150, sample_weight=weights, random_state=0)[1]
    np.testing.assert_array_equal(screened, measured)


@pytest.mark.parametrize("kind", ["blobs", "noise", "heavy tails", "far out", "outliers"])
@pytest.mark.parametrize("width", [2, 14])
def test_bounds_of_every_age(kind, width):
    X = sample(kind, 8500, width, dtype=np.float64)
    labels = lloyd(X, X[:66], 24)[1]
    model = KMeans(66, init=X[:66], max_iter=24, tol=0, algorithm="yinyang").fit(X)
    np.testing.assert_array_equal(model.labels_, labels)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("width", "k"), [(1, 330), (3, 40)])
def test_rows_in_boxes(kind, width, k):
    X = sample(kind, 4200, width, dtype=np.float64)
    init = np.random.default_rng(0).permutation(np.unique(X, axis=0))[:k]
    assert_follows_reference(X, init, algorithms=["auto"])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int16])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_boxes_of_several_spans(dtype, metric):
    X = (sample("blobs", 140_001, 3) * 900).astype(dtype)
    X[1000:60_000] = X[0]
    model = KMeans(400, init=X[-400:], max_iter=3, metric=metric).fit(X)
    assert model.skipped_share_ > 0.9
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    some = unit_rows(X[::20]) if metric == "cosine" else X[::20]
    expected = squared_distances(some, model.cluster_centers_).argmin(axis=1)
    np.testing.assert_array_equal(model.labels_[::20], expected)


def test_ties_in_one_column_go_to_the_lowest_index():
    centers = np.random.default_rng(0).permutation(np.arange(600) // 2 * 2.0)[:, None]
    model = KMeans(1).fit(centers)
    model.cluster_centers_ = centers
    X = np.r_[np.arange(-3.0, 603, 1 / 8), 1e17, -1e17, 1e30, -1e30][:, None]
    np.testing.assert_array_equal(model.predict(X), squared_distances(X, centers).argmin(axis=1))
    X[77] = np.nan
    with pytest.raises(ValueError, match="row 77"):
        model.predict(X)


@pytest.mark.parametrize("spread", [1, 1e-7])
@pytest.mark.parametrize(("width", "k"), [(5, 9), (21, 9), (3, 400)])
def test_cosine_rows_of_any_length(spread, width, k):
    random = np.random.default_rng(0)
    directions = 1 + spread * random.normal(size=(4200, width))
    model = KMeans(k, metric="cosine", random_state=0).fit(directions)
    X = directions * 2.0 ** random.choice([-900, -520, -470, 0, 300], (4200, 1))
    expected = squared_distances(unit_rows(directions), model.cluster_centers_).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_centre_that_goes_and_comes_back_while_rivals_overflow(monkeypatch):
    """Its group's bound was set before it had aged, and was then refunded a loss it never had."""
    monkeypatch.setattr(panels, "grouped_order", lambda centers, *_: np.arange(len(centers)))
    rows, centers = DenseRows(np.zeros((1024, 1)), None, False, Workers(1)), np.zeros((321, 1))
    search = TileSearch(rows.matrix, panels.PackedCenters(centers), 11, keeps_trail=True)
    for crowd, lone, nearest in [(1.1, 1, 320), (0.9, 1.5, 0), (1.2, 1, 320)]:
        before = centers.copy()
        centers[:320], centers[320] = -crowd, lone
        search.follow(np.abs(centers - before)[:, 0])
        search.run(NO_MOVES, 0, 0, 1024)
        assert (search.labels == nearest).all()
