"""K-medians, k-medoids and the farthest rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import unit_rows
from samples import KINDS, documents, sample
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils import estimator_checks

import fleetmeans
from fleetmeans import Dataset, KMeans, KMedians, KMedoids, MiniBatchKMeans
from fleetmeans.algorithms.robust import medoids
from fleetmeans.data.farthest import FarthestRows

X = sample("blobs", 601, 5, dtype=np.float64)
BOTH = pytest.mark.parametrize("kind", [KMedians, KMedoids])


def distances(rows, centers, metric):
    if metric == "cosine":
        return cdist(unit_rows(rows.astype(float)), unit_rows(centers.astype(float)))
    return cdist(rows, centers, "cityblock" if metric == "manhattan" else metric)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks([KMedians(3), KMedoids(3)])
def test_common_checks(estimator, check):
    check(estimator)


def test_cases_worked_by_hand():
    rows = np.array([[0.0], [1], [5], [20], [21], [22], [29]])
    medians, real = (kind(2, init=[[0], [30]]).fit(rows) for kind in (KMedians, KMedoids))
    assert (medians.cluster_centers_.ravel().tolist(), medians.inertia_) == ([1, 21.5], 15)
    assert (real.medoid_indices_[0], real.inertia_) == (1, 15)
    heavy = KMedians(1).fit(rows, sample_weight=[0, 1, 1, 0, 0, 0, 3])
    assert (heavy.cluster_centers_.item(), heavy.inertia_) == (29, 52)
    assert KMedians.from_centers([[0, 0], [3, 3]]).assign([[0, 3]], top=2)[0].tolist() == [[0, 1]]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.int16, np.int64])
@pytest.mark.parametrize("width", [1, 19])
def test_medians_follow_a_plain_loop(dtype, width):
    rows = np.asfortranarray((sample("blobs", 333, width) * 100).astype(dtype))
    centers, given = rows[:6].astype(float), rows.copy()
    model = KMedians(6, init=centers, max_iter=4).fit(rows)
    for _ in range(4):
        labels = distances(rows, centers, "manhattan").argmin(axis=1)
        centers = np.array([np.median(rows[labels == c].astype(float), axis=0) for c in range(6)])
        centers = centers.astype(model.cluster_centers_.dtype)
    np.testing.assert_array_equal(model.cluster_centers_, centers)
    np.testing.assert_array_equal(rows, given)


@pytest.mark.parametrize("n_rows", [1000, 4097])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_medians_of_large_clusters_are_exact(n_rows, dtype):
    random, place = np.random.default_rng(0), np.arange(n_rows)[:, None]
    noise = random.normal(0, 300, (n_rows, 70))
    # Periodic columns mislead an evenly spaced sample, in either direction.
    periodic = noise[:, :20] + (place % np.arange(2, 22) == 0) * np.resize([5000, -5000], 20)
    wide = noise[:, :20] * np.where(place % np.arange(2, 22) == 0, 20, 0.1)
    rows = np.c_[noise, noise.clip(0), noise // 400, periodic, wide, place, place % 2].astype(dtype)
    centers = KMedians(1).fit(rows).cluster_centers_
    np.testing.assert_array_equal(
        centers[0], np.median(rows.astype(float), 0).astype(centers.dtype)
    )


@BOTH
@pytest.mark.parametrize("unit", [1, 0.1])
def test_whole_weights_equal_repeated_rows(kind, unit):
    rows, counts = X[:150], np.random.default_rng(0).integers(4, size=150)
    start = rows[counts > 0][: 4 if kind is KMedians else 1]
    weighted = kind(len(start), init=start).fit(rows, sample_weight=counts * unit)
    repeated = kind(len(start), init=start).fit(rows.repeat(counts, axis=0))
    np.testing.assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_ * unit)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("character", KINDS)
def test_no_swap_improves_the_medoids(character, metric):
    rows, weights = sample(character, 700, 21), np.linspace(0.5, 2, 700)
    model = KMedoids(5, metric=metric, max_outliers=0, random_state=0)
    chosen = model.fit(rows, sample_weight=weights).medoid_indices_
    table = distances(rows, rows, metric)
    np.testing.assert_array_equal(model.cluster_centers_, rows[chosen])
    assert model.inertia_ == pytest.approx(weights @ table[:, chosen].min(axis=1), rel=1e-4)
    loss = weights @ table[:, chosen].min(axis=1)
    for place in range(5):
        rest = table[:, np.delete(chosen, place)].min(axis=1, keepdims=True)
        assert (weights @ np.minimum(table, rest)).min() >= loss * (1 - 1e-9)


@BOTH
@pytest.mark.parametrize("how_far", [1e2, 1e4, 1e12])
@pytest.mark.parametrize("together", [False, True])
def test_outliers_do_not_take_the_planted_centres(kind, how_far, together):
    random = np.random.default_rng(1)
    planted = 10 * np.eye(6)
    rows = planted[random.integers(6, size=1500)] + random.normal(size=(1500, 6))
    rows[:15] += 10 * how_far * random.normal(size=(1 if together else 15, 6))

    def worst_miss(model):
        return cdist(planted, model.fit(rows).cluster_centers_).min(axis=1).max()

    assert worst_miss(KMeans(6, init=planted)) > 5
    for model in kind(6, init=planted), *(kind(6, random_state=seed) for seed in range(3)):
        assert worst_miss(model) < (0.5 if kind is KMedians else 2)
        assert model.n_remote_ == 15


@BOTH
def test_a_small_far_cluster_gets_a_centre_when_asked(kind):
    rows = np.r_[X[:200], X[:4] + 1000]
    for model in kind(2, max_outliers=0, random_state=0), kind(2, init=rows[[0, -1]]):
        assert sorted(np.bincount(model.fit(rows).labels_)) == [4, 200]


@pytest.mark.parametrize(
    "model",
    [KMedians(7), *(KMedoids(7, metric=metric) for metric in ("euclidean", "manhattan", "cosine"))],
    ids=repr,
)
def test_answers_from_arrays_files_and_a_saved_model(model, tmp_path):
    model.set_params(random_state=0).fit(X).save(tmp_path / "model")
    np.save(tmp_path / "X.npy", X)
    table, loaded = (
        distances(X, model.cluster_centers_, model.metric),
        fleetmeans.load(tmp_path / "model"),
    )
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    np.testing.assert_array_equal(model.labels_, table.argmin(axis=1))
    for rows in X, sparse.csr_array(X), tmp_path / "X.npy", [X[:99], X[99:]]:
        labels, found = loaded.assign(rows, top=3)
        np.testing.assert_array_equal(labels, table.argsort(axis=1)[:, :3])
        np.testing.assert_allclose(found, np.sort(table)[:, :3], atol=1e-6)
        np.testing.assert_allclose(loaded.transform(rows), table, atol=1e-6)
        np.testing.assert_array_equal(loaded.predict(rows), model.labels_)
        assert loaded.score(rows) == pytest.approx(-model.inertia_)
        assert loaded.score(rows, sample_weight=np.full(601, 2)) == pytest.approx(
            -2 * model.inertia_
        )
        again = type(model)(**model.get_params() | {"n_threads": 3}).fit(rows)
        np.testing.assert_array_equal(again.cluster_centers_, model.cluster_centers_)


@BOTH
@pytest.mark.parametrize("rows", [[0, 0, 5, 9], [7, 7, 7, 7]])
def test_duplicates(kind, rows):
    with pytest.warns(match="distinct clusters"):
        assert kind(4, random_state=0).fit(np.c_[rows]).inertia_ == 0


def test_an_empty_median_cluster_is_moved():
    assert KMedians(3, init=[[0], [1e3], [2e3]]).fit(np.c_[[1, 1, 5, 9.0]]).inertia_ == 0


def test_medoids_of_documents_are_never_empty_ones():
    rows = sparse.vstack([sparse.csr_array((30, 500)), documents(200, 500)[0]], "csr")
    model = KMedoids(8, metric="cosine", random_state=0).fit(rows)
    assert model.medoid_indices_.min() >= 30
    assert (model.sparse_centers_ != rows[model.medoid_indices_]).nnz == 0
    assert model.score(rows) == pytest.approx(-model.inertia_)


def test_manhattan_distances_of_wide_sparse_rows():
    rows = documents(150, 3000)[0]
    hashed = sparse.csr_array((rows.data, rows.indices * 5000, rows.indptr), (150, 2**24))
    model = KMedoids(4, metric="manhattan", random_state=0).fit(hashed)
    same = KMedians.from_centers(rows[model.medoid_indices_])
    np.testing.assert_array_equal(model.transform(hashed), same.transform(rows.toarray()))


def test_sampling_is_announced_and_streams(monkeypatch, tmp_path):
    rows = sample("blobs", 40_000, 20)
    np.save(tmp_path / "X.npy", rows)
    monkeypatch.setattr(medoids, "AUTO_SAMPLE", 500)
    with pytest.warns(match="random sample of 500 rows"):
        held = KMedoids(12, random_state=0).fit(rows)
    streamed = KMedoids(12, sample_size=500, memory_limit="3MB", random_state=0)
    streamed.fit(tmp_path / "X.npy")
    assert held.n_sampled_ == streamed.n_sampled_ == 500
    np.testing.assert_array_equal(streamed.cluster_centers_, rows[held.medoid_indices_])
    np.testing.assert_array_equal(streamed.labels_, held.predict(rows))
    assert streamed.inertia_ == pytest.approx(-held.score(rows))
    with pytest.raises(ValueError, match=r"40,000 rows .* leaves 1 MB.*lower sample_size"):
        streamed.set_params(sample_size=None).fit(tmp_path / "X.npy")
    with pytest.raises(ValueError, match=r"every row in memory.*Raise memory_limit"):
        KMedians(3, memory_limit="3MB").fit(tmp_path / "X.npy")


@BOTH
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_bad_values_are_placed(kind, bad):
    rows = X.copy()
    rows[77, 3] = bad
    model = kind(3).fit(X)
    for method in kind(3).fit, model.predict, model.transform, model.farthest:
        with pytest.raises(ValueError, match="row 77, column 3"):
            method(rows)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (KMedians, "metric", "cosine"),
        (KMedians, "init", "anneal"),
        (KMedoids, "metric", "precomputed"),
        (KMedoids, "sample_size", 2),
        (KMedoids, "max_outliers", 0.9),
        (KMeans, "metric", "manhattan"),
    ],
)
def test_bad_parameters(kind, name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter"):
        kind(3, **{name: value}).fit(X)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, KMedians, KMedoids])
def test_farthest_rows(kind, tmp_path):
    model = kind(4, random_state=0).fit(X)
    table = distances(X, model.cluster_centers_, model.metric)
    order = np.argsort(-table.min(axis=1))
    pd.DataFrame(X, columns=list("abcde")).assign(name=[f"r{n}" for n in range(601)]).to_parquet(
        tmp_path / "X.parquet"
    )
    named = Dataset(tmp_path / "X.parquet", id_column="name")
    for rows in X, sparse.csr_array(X), np.array_split(X, 40), named:
        found = model.farthest(rows, 7)
        np.testing.assert_array_equal(found.rows, order[:7])
        np.testing.assert_array_equal(found.labels, model.labels_[order[:7]])
        np.testing.assert_allclose(found.distances, table.min(axis=1)[order[:7]])
    assert found.ids == [f"r{row}" for row in order[:7]]
    np.testing.assert_array_equal(model.farthest(X, 10_000).rows[:500], order[:500])
    with pytest.raises(ValueError, match="'count' parameter"):
        model.farthest(X, 0)


def test_equally_far_rows_keep_their_order():
    far, kept = np.random.default_rng(0).integers(4, size=500) * 1.0, FarthestRows(30)
    for run in np.array_split(far, 9):
        kept.add(None, np.zeros(len(run), np.int32), run)
    np.testing.assert_array_equal(kept.found().rows, np.argsort(-far, kind="stable")[:30])


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--method kmedians", KMedians(6)),
        ("--method kmedoids --sample-size all", KMedoids(6)),
        ("--method kmedoids --metric manhattan", KMedoids(6, metric="manhattan")),
        ("--method kmedoids --sample-size 99", KMedoids(6, sample_size=99)),
        ("", KMeans(6)),
    ],
)
def test_command_line(command, flags, model):
    np.save("X.npy", X)
    far = model.set_params(random_state=2).fit(X).farthest(X, 3)
    for line in f"fit X.npy -k 6 --seed 2 --model M {flags}", "predict M X.npy":
        summary = json.loads(command(f"{line} --labels L.csv --farthest 3 --json").out)
        assert summary["inertia"] == pytest.approx(model.inertia_)
        assert [each["row"] for each in summary["farthest"]] == far.rows.tolist()
        written = pd.read_csv("L.csv")
        np.testing.assert_array_equal(written["cluster"], model.labels_)
        np.testing.assert_allclose(written["distance"], model.transform(X).min(axis=1), atol=1e-9)
    assert type(fleetmeans.load("M")) is type(model)


def test_the_command_line_tells_of_samples_and_keeps_ids_inert(command):
    rows = [{"name": f"n{n}", "x": n % 7} for n in range(99)] + [{"name": "\x1b[2J", "x": 999}]
    Path("X.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = command("fit X.jsonl -k 2 --method kmedians --id-column name --farthest 1").out
    assert "1 remote rows" in out and "'\\x1b[2J'" in out and "\x1b" not in out
    assert "sample of 50 rows" in command("fit X.jsonl -k 2 --method kmedoids --sample-size 50").out


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--method pam", "--method"),
        ("--method kmedians --minibatch", "--minibatch"),
        ("--method kmedians --balance 1", "--balance"),
        ("--method kmedians --sample-size 9", "--sample-size"),
        ("--method kmedians --metric cosine", "--metric"),
        ("--method kmedoids --sample-size some", "--sample-size"),
        ("--max-outliers 0.1", "--max-outliers"),
        ("--metric manhattan", "--metric"),
    ],
)
def test_flags_that_clash(command, flags, named):
    done = command(f"fit X.npy -k 2 {flags}")
    assert done.failed and f"Invalid value for {named}" in done.err
