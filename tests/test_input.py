"""Every dtype and layout gives one result, and bad input is named."""

import re

import numpy as np
import pandas as pd
import pytest
from samples import sample

from fleetmeans import KMeans, kmeans_plusplus

SHAPES = [(3, 5), (37, 70)]
DTYPES = [
    "?",
    "i1",
    "u1",
    "i2",
    "u2",
    "i4",
    "u4",
    "i8",
    "u8",
    "f2",
    "f4",
    "f8",
    "g",
    ">f4",
    ">i2",
    "O",
]


def fitted(X, k):
    model = KMeans(k, max_iter=5, random_state=0).fit(X)
    return model, (model.labels_, model.predict(X), model.assign(X, 2)[0], model.predict(X[:2]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("width", "k"), SHAPES)
def test_dtypes(dtype, width, k):
    values = sample("signed bytes", 1500, width).astype(np.int64)
    X = (values > 0 if dtype == "?" else values).astype(dtype)  # Unsigned types wrap.
    (model, answers), (wide, expected) = fitted(X, k), fitted(X.astype(np.float64), k)
    assert model.cluster_centers_.dtype == (np.float32 if "f4" in dtype else np.float64)
    np.testing.assert_allclose(model.cluster_centers_, wide.cluster_centers_, rtol=1e-7)
    np.testing.assert_equal(answers, expected)


def test_every_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    row = values[np.isfinite(values)][None]
    np.testing.assert_array_equal(KMeans(1).fit(row).cluster_centers_, row)


def _mapped(X, folder):
    np.save(folder / "rows.npy", X)
    return np.load(folder / "rows.npy", mmap_mode="r")


def _unaligned(X, _):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X, _: X[::-1, ::-1].copy()[::-1, ::-1],
    "mapped": _mapped,
    "unaligned and read-only": _unaligned,
    "frame": lambda X, _: pd.DataFrame(X),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("width", "k"), SHAPES)
def test_layouts(layout, width, k, tmp_path):
    X = sample("blobs", 1500, width)
    arranged = LAYOUTS[layout](X.copy(), tmp_path)
    np.testing.assert_equal(fitted(arranged, k)[1], fitted(X, k)[1])
    np.testing.assert_array_equal(arranged, X)


def test_init_and_weights_are_not_changed():
    X, weights = sample("blobs", 100, 3, dtype=np.float64), np.ones(100)
    X[5] = 0
    init = X[:4].copy()
    KMeans(4, init=init, metric="cosine", copy_x=False).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(init, X[:4])
    assert weights.all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("width", "k"), SHAPES)
@pytest.mark.parametrize(
    ("dtype", "value", "fault"),
    [
        ("f2", np.nan, "NaN"),
        ("f4", -np.inf, "infinity"),
        ("f8", np.nan, "NaN"),
        ("f8", np.inf, "infinity"),
    ],
)
def test_bad_values_are_located(metric, width, k, dtype, value, fault):
    X = sample("blobs", 3000, width, dtype=dtype)
    model = KMeans(k, metric=metric, max_iter=1).fit(X)
    centers = model.cluster_centers_
    X[2345, 2] = value
    for method in (
        model.fit,
        model.predict,
        model.transform,
        model.score,
        lambda X: model.assign(X, 2),
    ):
        with pytest.raises(ValueError, match=f"{fault} at row 2345, column 2"):
            method(X)
        with pytest.raises(ValueError, match=f"{fault} at row 0, column 2"):
            method(X[2345 : 2345 + (k if method == model.fit else 1)])
    assert model.cluster_centers_ is centers


X = sample("blobs", 20, 2, dtype=np.float64)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.r_[X, [[0, 1e200]]], r"beyond the limit of 1e\+100 \(1e\+200\) at row 20, column 1"),
        (np.ma.masked_equal(X, X[3, 1]), "masked value at row 3, column 1"),
        (X[:, 0], "Expected 2D array"),
        (X[:0], "0 sample"),
        (X + 1j, "Complex"),
        (pd.DataFrame({"a": [1, 2, 3], "b": ["1", "2", "x"]}), "'x'.* row 2, column 'b'"),
        (pd.DataFrame({"a": pd.array([1, None, 3], "Int64")}), "NaN at row 1, column 0"),
    ],
)
def test_bad_rows(rows, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit(rows)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 19, r"shape \(19,\), but X has 20 rows"),
        ([1] * 19 + [-1], "-1.0 at row 19"),
        ([np.nan] * 20, "nan at row 0"),
        ([0] * 20, "non-zero"),
        (["a"] * 20, "real numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        KMeans(2).fit(X, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0), ("n_clusters", 2.0), ("init", "kmeans++"), ("init", None), ("n_init", 0),
        ("max_iter", 0), ("tol", -1), ("tol", np.nan), ("verbose", "yes"), ("random_state", -1),
        ("copy_x", 1), ("algorithm", "full"), ("metric", "l1"), ("n_threads", 0),
        ("memory_limit", "lots"),
    ],
)  # fmt: skip
def test_bad_parameters(name, value):
    with pytest.raises(
        ValueError, match=f"The '{name}' parameter must be .* Got {re.escape(repr(value))}"
    ):
        KMeans(**{name: value}).fit(X)


def test_narrow_numpy_parameters():
    assert len(kmeans_plusplus(np.tile(X, (30, 1)), np.int8(9), n_local_trials=np.int8(3))[1]) == 9
    assert KMeans(np.int8(9), max_cluster_size=np.int8(99)).fit(X).cluster_centers_.shape == (9, 2)


def test_bad_centres():
    with pytest.raises(ValueError, match="beyond the range of float32"):
        KMeans(2, init=[[0], [1e60]]).fit(np.float32([[0], [1]]))
    with pytest.raises(ValueError, match="n_clusters=3, but there are 2"):
        KMeans.from_centers(X[:2], n_clusters=3)
    for init, message in [
        (X[:3], "number of clusters 2"),
        (X[:2, :1], "number of features of the data 2"),
        ([[0, 0], [0, np.nan]], "init contains NaN at row 1, column 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            KMeans(2, init=init).fit(X)
    with pytest.raises(ValueError, match="Row 1 of centers is zero"):
        KMeans.from_centers([[1, 0], [0, 0]], metric="cosine")
    with pytest.raises(ValueError, match="top=3 is more than the 2 centres"):
        KMeans(2).fit(X).assign(X, 3)
    with pytest.raises(ValueError, match="n_samples=20 should be >= n_clusters=21"):
        kmeans_plusplus(X, 21)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_centre_still_finds_a_bad_row(metric, bad):
    X = np.ones((100, 3))
    X[57, 1] = bad
    with pytest.raises(ValueError, match="row 57, column 1"):
        KMeans.from_centers(X[:1], metric=metric).assign(X)
