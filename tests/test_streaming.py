"""Rows that do not fit in memory give what they would if they did."""

import errno
import os
import tracemalloc

import numpy as np
import pytest
from reference import lloyd
from samples import KINDS, sample
from scipy import sparse

from fleetmeans import Dataset, KMeans, MiniBatchKMeans
from fleetmeans.algorithms import reserve

TIGHT = "600KB"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shards_of(X, cuts=(700, 700, 2500)):
    for number, (start, stop) in enumerate(zip((0, *cuts), (*cuts, None), strict=True)):
        save = sparse.save_npz if sparse.issparse(X) else np.save
        save(f"part-{number + 8}", X[start:stop])
    return "part-*"


def assert_same(streamed, held):
    np.testing.assert_array_equal(streamed.labels_, held.labels_)
    scale = np.abs(held.cluster_centers_).max()
    np.testing.assert_allclose(streamed.cluster_centers_, held.cluster_centers_, 1e-6, 1e-9 * scale)
    assert streamed.cluster_centers_.dtype == held.cluster_centers_.dtype
    assert streamed.inertia_ == pytest.approx(held.inertia_, 1e-6)
    assert streamed.n_iter_ == held.n_iter_


@pytest.mark.parametrize("seed", range(24))
def test_streamed_fits_follow_the_reference(seed):
    random = np.random.default_rng(seed)
    width, k = random.choice([2, 20, 70]), random.choice([3, 40, 100])
    X = sample(list(KINDS)[seed % len(KINDS)], 4000, width, seed)
    weights = random.integers(0, 4, len(X)) * random.random(len(X)) if seed % 3 == 0 else None
    init = X[random.choice(len(X), k, replace=False)] + random.random((k, width)) / 1000
    algorithm = random.choice(["auto", "yinyang", "lloyd", "elkan"])
    model = KMeans(k, init=init, tol=0, max_iter=6, algorithm=algorithm, memory_limit=TIGHT)
    model.fit(shards_of(X), sample_weight=weights)
    _, labels, history = lloyd(X, init, 6, weights)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.inertia_history_, history, 1e-6)


def rows_of(layout):
    X = sample("blobs", 4000, 24)
    X[::97] = 0
    return sparse.csr_array(X * (np.abs(X) > 2)) if layout == "sparse" else X


@pytest.mark.parametrize("layout", ["dense", "sparse"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        KMeans(40),
        KMeans(40, init="k-means||", metric="cosine"),
        KMeans(9, init="random", n_init=3),
        KMeans(9, init="anneal"),
        KMeans(9, max_rows_per_cluster=50, metric="cosine"),
        KMeans(9, max_cluster_size=480),
        KMeans(4, init=np.arange(1, 5)[:, None] * np.full(24, 1000)),
        MiniBatchKMeans(40),
        MiniBatchKMeans(9, schedule="count", batch_size=100, tol=1e-4, metric="cosine"),
    ],
    ids=lambda model: str(model)[:50],
)
def test_one_seed_gives_one_result_wherever_the_rows_are(model, layout, weighted):
    X, parameters = rows_of(layout), model.get_params() | {"random_state": 3}
    weights = np.random.default_rng(0).integers(0, 4, X.shape[0]) if weighted else None
    held = type(model)(**parameters).fit(X, sample_weight=weights)
    streamed = type(model)(**parameters | {"memory_limit": TIGHT})
    assert_same(streamed.fit(shards_of(X), sample_weight=weights), held)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_seeding_from_reserves_does_not_depend_on_the_parts(layout, monkeypatch):
    monkeypatch.setattr(reserve, "_FEW_VALUES", 0)
    monkeypatch.setattr(reserve, "_reserve_size", lambda *_: 300)
    X = rows_of(layout)
    streamed = KMeans(40, random_state=0, memory_limit=TIGHT).fit(shards_of(X))
    assert_same(streamed, KMeans(40, random_state=0).fit(X))


def test_a_huge_row_that_leaves_takes_its_weight_along():
    X = np.r_[1e20, np.tile([1.0, 2, 3], 2000), 1.2e20, 1.3e20][:, None]
    model = KMeans(2, init=[[0], [2.1e20]], tol=0, memory_limit="100KB").fit(shards_of(X))
    assert model.cluster_centers_[0, 0] == 2


def test_sorted_shards_do_not_mislead_mini_batches():
    planted = np.arange(20).repeat(1000)
    X = 100 * np.eye(20)[planted] + sample("noise", len(planted), 20)
    paths = shards_of(X, range(1000, len(X), 1000))
    labels = MiniBatchKMeans(20, random_state=0, memory_limit=TIGHT).fit_predict(paths)
    assert len(set(zip(labels, planted, strict=True))) == len(set(labels)) == 20


def test_later_passes_read_few_rows():
    X = sample("noise", 20_000, 64)
    model = KMeans(100, init=X[:100], tol=0, max_iter=30, memory_limit="4MB").fit(shards_of(X))
    assert 2 * X.nbytes <= model.bytes_read_ < 0.4 * model.n_iter_ * X.nbytes


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_memory_stays_within_the_limit_and_scratch_leaves_nothing(kind):
    def batches():
        return (sample("noise", 5000, 32, seed) for seed in range(100))

    os.mkdir("scratch")
    model = kind(
        64, init="random", n_init=1, max_iter=3, memory_limit="12MB", scratch_dir="scratch"
    )
    kind(64, max_iter=2, memory_limit=TIGHT).fit(lambda: [sample("noise", 5000, 32)])
    tracemalloc.start()
    model.fit(batches)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6
    assert isinstance(model.labels_, np.memmap) and os.listdir("scratch") == []
    np.testing.assert_array_equal(model.labels_, model.predict(batches))


def test_an_array_is_streamed_when_its_codes_and_bounds_do_not_fit():
    X = sample("noise", 700_000, 32)
    model = KMeans(40, init=X[:40], max_iter=2, memory_limit="20MB")
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert_same(model, KMeans(40, init=X[:40], max_iter=2).fit(X))


def test_queries_take_every_source():
    X = sample("blobs", 4000, 5)
    model, paths = KMeans(7, random_state=0, memory_limit="50KB").fit(X), shards_of(X)
    for source in (paths, Dataset(paths), ".", [X[:9], X[9:]], lambda: iter(np.split(X, 4))):
        np.testing.assert_array_equal(model.predict(source), model.labels_)
        np.testing.assert_equal(model.assign(source, 2), model.assign(X, 2))
        np.testing.assert_array_equal(model.transform(source), model.transform(X))
        assert model.score(source) == pytest.approx(model.score(X))


def test_a_function_may_refill_one_buffer():
    X, buffer = sample("blobs", 400, 5), np.empty((100, 5), np.float32)

    def batches():
        for run in np.split(X, 4):
            buffer[:] = run
            yield buffer

    assert_same(KMeans(3, random_state=0).fit(batches), KMeans(3, random_state=0).fit(X))


@pytest.mark.parametrize("limit", [None, TIGHT])
@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_a_bad_value_is_placed_in_its_shard(kind, limit):
    X = sample("blobs", 9000, 24)
    X[8123, 5] = np.nan
    with pytest.raises(ValueError, match=r"^part-11.npy: X contains NaN at row 5623, column 5"):
        kind(3, memory_limit=limit).fit(shards_of(X))


def test_a_file_that_changes_during_the_fit_is_refused():
    np.save("X.npy", X := sample("blobs", 9000, 24))

    def init(rows, k, random_state):
        first = rows[:k]
        np.save("X.npy", X[:100])
        return first

    with pytest.raises(ValueError, match="X.npy has changed"):
        KMeans(3, init=init, memory_limit=TIGHT).fit("X.npy")


def test_a_full_scratch_disk_is_a_clear_error(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    X = sample("blobs", 4000, 24)
    model = KMeans(200, memory_limit=TIGHT, scratch_dir=".").fit(X)
    before = model.cluster_centers_.copy()
    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    with pytest.raises(OSError, match="scratch folder: No space left"):
        model.fit(shards_of(X))
    np.testing.assert_array_equal(model.cluster_centers_, before)
