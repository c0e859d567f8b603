"""The GPU's kernels against the CPU engine and the float64 reference."""

import numpy as np
import pytest
import torch
from reference import squared_distances
from samples import KINDS, sample
from sklearn.exceptions import ConvergenceWarning

from fleetmeans import KMeans
from fleetmeans.kernels.gpu import launch


def fit_both(X, k, weights=None, device="cuda", given=None, **parameters):
    """Fit on the GPU, which is `given` the rows in another form if any, and check by the CPU."""
    parameters = {"init": X[:k], "max_iter": 3, "tol": 0, "n_init": 1} | parameters
    expected = KMeans(k, **parameters).fit(X, sample_weight=weights)
    model = KMeans(k, device=device, **parameters)
    model.fit(X if given is None else given, sample_weight=weights)
    centers, size = expected.cluster_centers_, np.abs(expected.cluster_centers_).max()
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    np.testing.assert_allclose(model.cluster_centers_, centers, rtol=0, atol=2e-7 * size)
    np.testing.assert_allclose(model.inertia_history_, expected.inertia_history_, rtol=1e-6)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-7)
    assert (model.cluster_centers_.dtype, model.n_iter_) == (centers.dtype, expected.n_iter_)
    return model


@pytest.mark.parametrize("kind", KINDS)
def test_hard_rows_get_the_reference_labels(kind):
    X = sample(kind, 400, 20)
    centers = (X[:140] + X[140:280]) / 2
    labels, squares = KMeans.from_centers(centers, device="cuda").assign(X)
    expected = squared_distances(X, centers)
    np.testing.assert_array_equal(labels[:, 0], expected.argmin(axis=1))
    np.testing.assert_allclose(squares[:, 0], expected.min(axis=1), rtol=1e-13)


@pytest.mark.parametrize(("width", "k"), [(1, 5), (3, 20), (100, 9), (130, 4)])
def test_widths(width, k):
    fit_both(sample("blobs", 301, width), k, max_iter=2)


def test_bounds_skip_groups_across_segments():
    X = sample("blobs", 2100, 8, dtype=np.float64)
    model = fit_both(X, 300, np.arange(2100) % 3 + 0.5, max_iter=6)
    assert model.algorithm_ == "yinyang" and model.skipped_share_ > 0.3
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_ragged_edges_of_the_tiles_that_a_gpu_uses(monkeypatch):
    monkeypatch.setattr(launch, "TALL_TILES", False)
    fit_both(sample("blobs", 197, 33), 129, max_iter=1)


def test_ties_go_to_the_lowest_index():
    grid = np.stack(np.meshgrid(*[np.arange(12.0)] * 2), axis=-1).reshape(-1, 2)
    centers = np.random.default_rng(0).permutation(np.concatenate([grid, grid[:9]])) + 0.5
    labels = KMeans.from_centers(centers, device="cuda").predict(grid)
    np.testing.assert_array_equal(labels, squared_distances(grid, centers).argmin(axis=1))


def test_a_fused_multiply_and_add_would_break_these_ties():
    rows, centers = np.zeros((20, 64)), np.zeros((2, 64))
    for first, second in np.random.default_rng(0).random((4, 2)):
        centers[:, 0], centers[:, 32] = (first, second), (second, first)
        assert not KMeans.from_centers(centers, device="cuda").predict(rows).any()


def test_close_calls_far_out():
    fit_both(sample("far out", 2000, 16), 8)


def test_rows_and_centres_beyond_float32():
    X = sample("blobs", 200, 5, dtype=np.float64)
    X[[1, 50, 60]] *= np.array([1e60, 1e59, 1e-200])[:, None]
    fit_both(X, 6)


def test_a_huge_row_leaves():
    X = np.array([[1.0], [2], [3], [1e20], [1.6e20]])
    model = fit_both(X, 2, init=np.array([[2], [3e20]]), max_iter=4)
    assert model.cluster_centers_[0, 0] == 2


def test_empty_clusters_take_the_farthest_rows():
    fit_both(np.array([[2.0], [2], [7], [8], [90]]), 3, [1, 1, 1, 1, 0], init=[[20], [30], [400]])


def test_duplicates():
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        assert KMeans(4, device="cuda").fit([[0.0], [0], [5], [9]]).inertia_ == 0


def test_cosine_with_rows_of_zeros():
    X = sample("blobs", 300, 12)
    X[[40, 299]] = 0
    fit_both(X, 7, np.arange(300) % 4, metric="cosine")


def test_padding_never_wins_by_cosine():
    model = KMeans.from_centers([[1, 0.1], [1, 0], [1, 0.5]], metric="cosine", device="cuda")
    assert model.predict([[-1, -0.1], [0, 0], [-1, 0.1]]).tolist() == [2, 0, 2]


def test_one_seed_gives_identical_centres():
    X = sample("noise", 500, 6, dtype=np.float64)
    first, second = (KMeans(4, max_iter=2, random_state=0, device="cuda").fit(X) for _ in range(2))
    assert first.cluster_centers_.tobytes() == second.cluster_centers_.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int8", "uint8", "int64"])
def test_tensors(dtype, place):
    tensor = torch.from_numpy(sample("bytes", 10, 150) // 2).to(place, getattr(torch, dtype)).T
    rows = (tensor.float() if dtype == "bfloat16" else tensor).cpu().numpy()
    fit_both(rows, 3, given=tensor, max_iter=1)


def test_offsets_beyond_32_bits(place):
    rows = torch.empty(2**31 + 8, dtype=torch.uint8, device=place).as_strided((9, 4), (2**28, 1))
    rows[:-1], rows[-1] = 1, 200
    model = KMeans(2, init=[[0] * 4, [90] * 4], max_iter=1, device="cuda").fit(rows)
    assert model.labels_.tolist() == [0] * 8 + [1]
    assert model.cluster_centers_[:, 0].tolist() == [1, 200]
