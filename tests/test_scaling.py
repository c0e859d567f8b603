"""Scaling and filling, against scikit-learn's scalers and NumPy."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from samples import sample
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import fleetmeans
from fleetmeans import Dataset, KMeans, MiniBatchKMeans

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}
X = sample("blobs", 3001, 4, dtype=np.float64) * [1, 1000, 0.01, 5] + [0, 5e4, -3, 1e6]
START = X[:5]
each_scale = pytest.mark.parametrize("scale", SCALERS)
close = np.testing.assert_allclose
same = np.testing.assert_array_equal


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(rows, scale, **more):
    return KMeans(5, init=START, tol=0, scale=scale, **more).fit(rows)


@each_scale
def test_equals_a_scaler_in_front(scale):
    scaler, before = SCALERS[scale]().fit(X), X.copy()
    plain = KMeans(5, init=scaler.transform(START), tol=0).fit(scaler.transform(X))
    model = fitted(X, scale)
    same(model.labels_, plain.labels_)
    same(model.predict(X), plain.labels_)
    close(model.cluster_centers_, scaler.inverse_transform(plain.cluster_centers_))
    close(model.sparse_centers_.toarray(), model.cluster_centers_)
    close(model.transform(X), plain.transform(scaler.transform(X)), atol=1e-8)
    close([model.inertia_, -model.score(X)], plain.inertia_)
    same(X, before)


@each_scale
@pytest.mark.parametrize("source", ["array", "npy", "csv", "parquet", "iterator", "dask"])
def test_beyond_memory(scale, source):
    frame, rows = pd.DataFrame(X, columns=list("abcd")), f"X.{source}"
    if source == "dask":
        import dask.array as da

        rows = da.from_array(X, (700, -1))
    else:
        np.save("X.npy", X), frame.to_parquet("X.parquet"), frame.to_csv("X.csv", index=False)
        rows = {"array": X, "iterator": iter(np.array_split(X, 7))}.get(source, rows)
    model, whole = fitted(rows, scale, memory_limit="300kB"), fitted(X, scale)
    close(model.preparation_.scaling.scales, whole.preparation_.scaling.scales, 1e-9)
    close(model.cluster_centers_, whole.cluster_centers_)
    same(model.labels_, whole.labels_)
    same(np.asarray(model.predict(X if source == "iterator" else rows)), whole.labels_)


@pytest.mark.parametrize("limit", [None, "200kB"])
def test_quartiles_are_exact(limit):
    random = np.random.default_rng(0)
    columns = [
        random.standard_cauchy(5002),
        10 ** random.uniform(-200, 90, 5002),
        random.integers(-2, 3, 5002) * random.choice([-1.0, 1], 5002),
        1e15 + random.integers(0, 1000, 5002),
    ]
    rows = np.column_stack(columns)
    rows[random.random(rows.shape) < 0.1] = np.nan
    model = KMeans(1, scale="robust", fill="median", memory_limit=limit).fit(rows)
    low, median, high = np.nanpercentile(rows, [25, 50, 75], axis=0)
    scaling = model.preparation_.scaling
    close([scaling.offsets, scaling.fills, scaling.scales], [median, median, high - low], 1e-15)


@each_scale
@pytest.mark.parametrize("limit", [None, "200kB"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_weights_count_as_repeats(scale, limit, kind):
    weights, rows = np.random.default_rng(0).integers(0, 4, len(X)), X * (np.median(X, 0) < X)
    model = KMeans(1, scale=scale, memory_limit=limit).fit(kind(rows), sample_weight=weights)
    repeated = KMeans(1, scale=scale).fit(rows.repeat(weights, 0))
    close(model.preparation_.scaling.scales, repeated.preparation_.scaling.scales)


@each_scale
def test_sparse_rows_give_what_dense_ones_do(scale):
    random = np.random.default_rng(0)
    rows = random.normal(1, 3, (900, 6)) * (random.random((900, 6)) < [1, 0.8, 0.4, 0.2, 0.02, 0])
    options = {"init": rows[:4], "tol": 0, "scale": scale}
    dense, model = (KMeans(4, **options).fit(each) for each in (rows, sparse.csr_array(rows)))
    same(model.labels_, dense.labels_)
    close(model.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    same(model.predict(rows), dense.labels_)
    same(dense.predict(sparse.csr_matrix(rows)), dense.labels_)


@each_scale
def test_sparse_rows_stay_sparse(scale):
    rows = sparse.random_array((2000, 200_000), density=2e-5, format="csr", rng=0)
    KMeans(3, scale=scale, random_state=0).fit(rows[:50])
    tracemalloc.start()
    model = KMeans(3, scale=scale, random_state=0).fit(rows)
    labels, peak = model.predict(rows), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    same(labels, model.labels_)
    assert peak < 50e6


def test_svmlight_of_another_width(tmp_path):
    (tmp_path / "a.svm").write_text("1 0:1 1:100\n1 0:2 1:100\n1 0:9 2:1\n1 0:10 2:1\n")
    (tmp_path / "narrow.svm").write_text("1 0:1 1:90\n")
    (tmp_path / "wide.svm").write_text("1 0:9 2:1 7:1\n")
    model = KMeans(2, scale="standard", random_state=0).fit("a.svm")
    assert model.predict("narrow.svm") == model.labels_[0] != model.labels_[3]
    assert model.predict("wide.svm") == model.labels_[3]


@each_scale
def test_a_constant_column_changes_nothing(scale):
    rows = np.column_stack([X, np.full(len(X), 0.1)])
    model = KMeans(5, init=rows[:5], tol=0, scale=scale).fit(rows)
    same(model.labels_, fitted(X, scale).labels_)
    assert (model.cluster_centers_[:, -1] == 0.1).all()
    assert model.preparation_.scaling.scales[-1] == 1


def test_robust_falls_back_to_the_deviation():
    rows = np.array([[0.0]] * 9 + [[1000]])
    assert KMeans(2, scale="robust").fit(rows).preparation_.scaling.scales == [300]


def test_threads_change_nothing():
    rows = sample("noise", 60_000, 7)
    one, many = (
        KMeans(3, scale="standard", n_threads=count, max_iter=2, random_state=0).fit(rows)
        for count in (1, 5)
    )
    same(one.cluster_centers_, many.cluster_centers_)


def test_centres_are_edited_in_the_users_units():
    model = fitted(X, "standard")
    model.cluster_centers_[3] = X[77]
    assert model.transform(X[[77]])[0, 3] == 0
    assert pickle.loads(pickle.dumps(model)).transform(X[[77]])[0, 3] == 0
    model.cluster_centers_ = X[10:15].copy()
    same(model.predict(X[10:15]), range(5))
    model.save("model")
    close(fleetmeans.load("model").cluster_centers_, X[10:15])


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_round_trip_keeps_every_distance(kind):
    rows = X.astype(np.float32)
    model = kind(5, scale="robust", random_state=0).fit(rows)
    model.save("model")
    loaded = fleetmeans.load("model")
    same(loaded.transform(rows), model.transform(rows))
    same(loaded.predict(rows), model.labels_)
    same(np.load("model")["attributes.cluster_centers_"], model.cluster_centers_)
    assert loaded.set_params(scale=None).fit(rows).preparation_ is None


def test_what_cannot_learn_a_scale_refuses():
    with pytest.raises(ValueError, match="'scale'.*call fit before partial_fit"):
        MiniBatchKMeans(2, scale="standard").partial_fit(X)
    with pytest.raises(ValueError, match="'scale'.*from_centers"):
        KMeans.from_centers(START, scale="standard")
    with pytest.raises(ValueError, match="'fill'.*not for many"):
        fleetmeans.fit_many(X[None], 2, fill=0)
    with pytest.raises(ValueError, match="'scale'.*'standard', 'minmax', 'robust'"):
        KMeans(2, scale="z").fit(X)


def test_partial_fit_goes_on_in_the_learned_scale():
    model = MiniBatchKMeans(1, scale="standard", schedule="count", random_state=0).fit(X)
    weight, center = model.cluster_weights_[0], model.cluster_centers_[0].copy()
    model.partial_fit(X[:9] * 2)
    close(model.cluster_centers_[0], (weight * center + 2 * X[:9].sum(0)) / (weight + 9))


@pytest.mark.parametrize(("fill", "value"), [("mean", 4), ("median", 2), (-1, -1)])
@pytest.mark.parametrize("source", ["array", "sparse", "frame", "t.csv", "t.parquet", "t.npy"])
def test_filling(fill, value, source):
    frame = pd.DataFrame({"a": pd.array([1, None, 2, 9], "Int64"), "b": [0.5, 0.5, 0.5, 0.5]})
    rows = frame.to_numpy(float, na_value=np.nan)
    frame.to_csv("t.csv", index=False), frame.to_parquet("t.parquet"), np.save("t.npy", rows)
    given = {"array": rows, "sparse": sparse.csr_array(rows), "frame": frame}.get(source, source)
    KMeans(1, fill=fill).fit(given).save("model")
    model = fleetmeans.load("model")
    close(model.cluster_centers_, [[(12 + value) / 4, 0.5]])
    close(model.transform(given)[1], abs(value - (12 + value) / 4), atol=1e-7)
    with pytest.raises(ValueError, match="(row 1|line 3), column (0|'a')"):
        KMeans(1, scale="standard").fit(given)


def test_bad_values_are_placed():
    rows = np.tile(X, (12, 1))
    model = fitted(rows, "standard", fill="mean")
    rows[33_333, 2] = np.inf
    for call in (model.predict, model.fit):
        with pytest.raises(ValueError, match="infinity at row 33333, column 2"):
            call(rows)
    with pytest.raises(ValueError, match="Column 'b' has no value at all"):
        KMeans(1, fill="mean").fit(pd.DataFrame({"a": [1, 2], "b": np.nan}))


def test_a_dominant_column_is_named(command):
    frame = pd.DataFrame(X, columns=["age", "income", "rate", "visits"])
    with pytest.warns(UserWarning, match=r"'income' accounts for 99.9% .*scale='standard'"):
        KMeans(3).fit(frame)
    frame.to_csv("t.csv", index=False)
    assert "'income' accounts for" in command("fit t.csv -k 3").err
    assert command("fit t.csv -k 3 --scale standard").err == ""


def test_command_line(command):
    pd.DataFrame(X, columns=list("abcd")).to_csv("t.csv", index=False)
    pd.DataFrame(START, columns=list("abcd"))[list("dcba")].to_csv("start.csv", index=False)
    flags = "--scale robust --init start.csv --tol 0 --model M --centers C.csv --labels L.npy"
    assert not command(f"fit t.csv -k 5 {flags}").failed
    assert not command("predict M t.csv --labels P.npy").failed
    model = fitted(X, "robust")
    close(pd.read_csv("C.csv"), model.cluster_centers_)
    same([np.load("L.npy"), np.load("P.npy")], [model.labels_] * 2)
    assert "--fill" in command("fit t.csv -k 5 --fill zero").err


PEOPLE = pd.DataFrame(
    {"age": [20, 22, None, 60, 62, 64], "city": ["Oslo", "Oslo", " Oslo", "Rome", None, "Rome"]}
)


@pytest.mark.parametrize("source", ["frame", "t.csv", "t.parquet", "t.jsonl"])
def test_categories(source):
    people = PEOPLE.assign(age=PEOPLE.age.fillna(21)) if source == "t.csv" else PEOPLE
    people.to_csv("t.csv", index=False), people.to_parquet("t.parquet")
    people.to_json("t.jsonl", orient="records", lines=True)
    rows = Dataset(
        people.astype({"city": "category"}) if source == "frame" else source, one_hot="city"
    )
    start = [[20, 0, 1, 0], [60, 0, 0, 1]]
    KMeans(2, init=start, scale="minmax", fill=21).fit(rows).save("model")
    model = fleetmeans.load("model")
    assert model.preparation_.names == ["age", "city=", "city=Oslo", "city=Rome"]
    assert model.feature_names_in_.tolist() == ["age", "city"]
    close(model.cluster_centers_, [[21, 0, 1, 0], [62, 1 / 3, 0, 2 / 3]])
    unseen = pd.DataFrame({"city": ["Lima"], "age": [21]})
    with pytest.warns(UserWarning, match="1 row has a category that the fit did not see"):
        close(model.transform(unseen)[0, 0], 1)
    same(model.predict(rows.source), [0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="no column 'city'"):
        model.predict(people[["age"]])


@pytest.mark.parametrize("limit", [None, "300kB"])
def test_many_categories_equal_dummies(limit):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(0, 1, 6000), "shop": random.integers(100, 300, 6000)})
    frame.to_csv("t.csv", index=False)
    dummies = pd.get_dummies(frame, columns=["shop"]).to_numpy(float)
    dummies[:, 0] = (dummies[:, 0] - frame.x.mean()) / frame.x.std(ddof=0)
    model = KMeans(3, scale="standard", memory_limit=limit, random_state=0)
    model.fit(Dataset("t.csv", one_hot=["shop"]))
    centers = model.preparation_.from_user_units(model.cluster_centers_)
    same(KMeans.from_centers(centers).predict(dummies), model.labels_)
    same(model.predict("t.csv"), model.labels_)


def test_only_categories(command):
    PEOPLE.to_csv("t.csv", index=False)
    assert not command("fit t.csv -k 3 --columns city --one-hot city --model M").failed
    assert not command("predict M t.csv --labels L.npy").failed
    assert len(set(np.load("L.npy"))) == 3 and len(set(np.load("L.npy")[:3])) == 1
    np.save("X.npy", X)
    assert "the model reads a table" in command("predict M X.npy").err
