"""Fits on a real cluster of worker processes."""

import os
import re
import signal
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import sample
from scipy import sparse

import fleetmeans
from fleetmeans import Dataset, KMeans, MiniBatchKMeans
from fleetmeans.algorithms import reserve
from fleetmeans.algorithms.progress import PrintedProgress
from fleetmeans.data.parts import cluster

X = sample("blobs", 6000, 20) + sample("noise", 6000, 20, 1)
SPARSE = sparse.csr_matrix(X * (X > 2))
CHUNKS = (1000, 0, 2000, 500, 2500)


def chunked(rows):
    if not sparse.issparse(rows):
        return da.from_array(rows, (CHUNKS, 7))
    return da.from_array(rows.toarray(), (CHUNKS, -1)).map_blocks(sparse.csr_matrix)


@pytest.mark.parametrize("rows", [X, SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "model",
    [
        KMeans(40, max_iter=8),
        KMeans(5, init="k-means||", metric="cosine", max_iter=4),
        KMeans(3, init=np.arange(1, 4)[:, None] * np.full(20, 1000), max_iter=3),
        MiniBatchKMeans(9),
    ],
    ids=lambda model: str(model)[:40],
)
def test_a_cluster_gives_what_memory_does(client, model, rows):
    weights = np.arange(6000) % 3
    held, spread = (type(model)(**model.get_params() | {"random_state": 0}) for _ in range(2))
    held.fit(rows, sample_weight=weights)
    spread.fit(chunked(rows), sample_weight=da.from_array(weights, 999))
    assert isinstance(spread.labels_, da.Array)
    np.testing.assert_array_equal(spread.labels_, held.labels_)
    np.testing.assert_array_equal(spread.predict(chunked(rows)).compute(), held.labels_)
    assert spread.inertia_ == pytest.approx(held.inertia_)


def test_empty_blocks_and_lazy_answers(client):
    rows = da.from_array(np.array([[0.0], [1], [8], [9]]), ((2, 0, 2), 1))
    model = KMeans(2, init=[[0], [9]]).fit(rows)
    assert (model.cluster_centers_.ravel().tolist(), model.inertia_) == ([0.5, 8.5], 1)
    assert model.score(rows) == -1
    np.testing.assert_array_equal(model.transform(rows)[:, 0].compute(), [0.5, 0.5, 7.5, 8.5])
    np.testing.assert_array_equal(model.assign(rows, 2)[0].compute()[:, 1], [1, 1, 0, 0])


def test_data_frames_are_matched_by_name(client):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(
        id=range(6000), w=np.arange(6000) % 2
    )
    with pytest.warns(UserWarning, match="'id' .looks like an id"):
        model = KMeans(4, random_state=0).fit(Dataset(dd.from_pandas(frame, 3), weight_column="w"))
    held = KMeans(4, random_state=0).fit(X[:, :3], sample_weight=frame.w)
    np.testing.assert_array_equal(model.labels_, held.labels_)
    reordered = dd.from_pandas(frame[list("cab")], 4)
    np.testing.assert_array_equal(model.predict(reordered).compute(), held.labels_)


def test_workers_read_shards_and_sums_merge_in_a_tree(client, command, monkeypatch):
    for number, rows in enumerate(np.split(X, [100, 100])):
        frame = pd.DataFrame({"id": [f"{number}-{n}" for n in range(len(rows))], "v": list(rows)})
        frame.to_parquet(f"part-{number}.parquet", row_group_size=500)
    np.save("X.npy", X)
    held, address = KMeans(9, random_state=0).fit(X), client.scheduler.address
    model = KMeans(9, random_state=0, scheduler=address, memory_limit="900KB").fit("X.npy")
    np.testing.assert_array_equal(model.labels_, held.labels_)
    done = command(f"fit part-* -k 9 --seed 0 --scheduler {address} --model M --labels F.csv")
    assert (
        not done.failed
        and not command(f"predict M part-* --scheduler {address} --labels P.csv").failed
    )
    for name in ("F.csv", "P.csv"):
        written = pd.read_csv(name)
        assert written.cluster.tolist() == held.labels_.tolist() and written.id[100] == "2-0"
    merged = cluster._merge(cluster.pickle.dumps(list.__iadd__), first := [1], [2], [3])
    assert (merged, first) == ([1, 2, 3], [1])


def test_default_seeding_takes_a_few_rounds(client, monkeypatch):
    monkeypatch.setattr(reserve, "_FEW_VALUES", 0)
    rounds, fold = [], cluster.ClusterParts.fold
    monkeypatch.setattr(
        cluster.ClusterParts, "fold", lambda *given: rounds.append(1) or fold(*given)
    )
    rows = sample("blobs", 70_000, 4)
    model = KMeans(300, max_iter=1, random_state=0).fit(da.from_array(rows, (20_000, -1)))
    assert len(rounds) < 25
    np.testing.assert_array_equal(
        model.labels_, KMeans(300, max_iter=1, random_state=0).fit_predict(rows)
    )


def test_the_example_in_the_docs(client, command):
    Path("shards").mkdir()
    np.save("shards/0.npy", X)
    page = (Path(__file__).parent.parent / "docs" / "large.md").read_text("utf-8")
    names = {"client": client, "fm": fleetmeans, "dask_array": chunked(X)}
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], names)
    np.testing.assert_array_equal(names["on_workers"].labels_, names["from_files"].labels_)


def test_a_bad_value_is_placed_among_all_rows(client):
    rows = X.copy()
    rows[4321, 3] = np.inf
    with pytest.raises(ValueError, match="infinity at row 4321, column 3"):
        KMeans(3, init=X[:3]).fit(chunked(rows))


@pytest.mark.parametrize("rows", [X, SPARSE], ids=["dense", "sparse"])
def test_a_killed_worker_changes_nothing(client, monkeypatch, rows):
    def kill_one(self, iteration, *_):
        if iteration == 2:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    client.wait_for_workers(2)
    held = KMeans(70, tol=0, max_iter=6, random_state=0).fit(rows)
    monkeypatch.setattr(PrintedProgress, "iterated", kill_one)
    model = KMeans(70, tol=0, max_iter=6, random_state=0, verbose=1).fit(chunked(rows))
    np.testing.assert_array_equal(model.labels_, held.labels_)
    np.testing.assert_allclose(model.inertia_history_, held.inertia_history_)
    client.wait_for_workers(2)
