"""Rows that are streamed, shared among GPUs, or held by Dask's workers."""

import gc

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from samples import sample
from test_gpu_exactness import fit_both

from fleetmeans import KMeans, MiniBatchKMeans
from fleetmeans.data.gpu import device, placing

X = sample("blobs", 600, 8)


@pytest.fixture
def uploads(monkeypatch):
    """The GPU and the number of rows of each."""
    seen, upload = [], device.Gpu.upload

    def noted(gpu, rows, workers):
        seen.append((gpu.name, len(rows)))
        return upload(gpu, rows, workers)

    monkeypatch.setattr(device.Gpu, "upload", noted)
    monkeypatch.setattr(device, "_STAGE_BYTES", 2000)  # Both buffers are used more than once.
    return seen


def test_rows_that_fit_are_uploaded_once_and_then_freed(uploads, free_memory):
    free_memory(1 << 30)
    fit_both(X[::-1], 5, max_iter=2)
    gc.collect()
    assert uploads == [("cuda:0", 600)] and device.find_gpu("cuda:0")._claimed == 0


def test_rows_that_do_not_fit_are_streamed(uploads, free_memory, monkeypatch):
    free_memory(100_000)
    monkeypatch.setattr(placing, "_PART_SHARE", 0.5)
    init = np.r_[X[:4], np.full((1, 8), 1000, np.float32)]  # The last cluster begins empty.
    model = fit_both(X, 5, np.arange(600) % 3, init=init, max_iter=2)
    sizes = [size for _, size in uploads]
    assert max(sizes) < 200 and sum(sizes) > 600 * 2
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_two_shards(uploads, two_gpus):
    model = fit_both(X, 6, device=two_gpus, tol=1e-9)
    assert [size for _, size in uploads] == [300, 300]
    assert len({name for name, _ in uploads}) == 1 + (two_gpus[1] == "cuda:1")
    bad = X.copy()
    bad[450, 3] = np.nan
    for call in model.predict, model.fit:
        with pytest.raises(ValueError, match="NaN at row 450, column 3"):
            call(bad)


def test_mini_batches_from_two_shards(two_gpus):
    parameters = {"n_passes": 1, "batch_size": 200, "init": "random", "n_init": 1}
    one, two = (
        MiniBatchKMeans(4, device=name, random_state=0, **parameters).fit(X)
        for name in ("cuda", two_gpus)
    )
    np.testing.assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    np.testing.assert_array_equal(one.labels_, two.labels_)


def test_files_in_parts(tmp_path, uploads):
    np.save(tmp_path / "x.npy", X)
    fit_both(X, 4, given=tmp_path / "x.npy", memory_limit=90_000, max_iter=1)
    assert len(uploads) > 1 and sum(size for _, size in uploads) == 600


def test_a_checkpointed_fit(tmp_path):
    fit_both(X, 4, checkpoint=tmp_path / "fit.checkpoint", max_iter=2)


def test_dask_workers(uploads):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    options |= {"protocol": "tcp", "host": "127.0.0.1", "processes": False}
    with LocalCluster(**options) as workers, Client(workers):
        rows = da.from_array(X, (300, -1))
        fit_both(X, 5, given=rows, max_iter=2)
        assert sum(size for _, size in uploads) == 600
        with pytest.raises(ValueError, match="give each worker one GPU"):
            KMeans(2, device=["cuda:0", "cuda:1"]).fit(rows)
