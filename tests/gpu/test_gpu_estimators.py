"""Seeding, mini-batches, many problems, errors and the command line, on a GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from reference import squared_distances
from samples import sample
from scipy import sparse

from fleetmeans import KMeans, MiniBatchKMeans, fit_many, kmeans_plusplus
from fleetmeans.algorithms import reserve
from fleetmeans.data.gpu import seeds
from fleetmeans.data.gpu.array import as_device_rows
from fleetmeans.data.gpu.names import gpu_named
from fleetmeans.data.workers import Workers

X = sample("blobs", 400, 6, dtype=np.float64)


def on_both(call):
    return call("cpu"), call("cuda")


@pytest.mark.parametrize(("metric", "table_share"), [("euclidean", 0.1), ("cosine", 0)])
def test_seeds_are_the_cpus(metric, table_share, monkeypatch):
    monkeypatch.setattr(seeds, "_TABLE_SHARE", table_share)
    options = {"sample_weight": np.arange(400) % 3, "random_state": 1, "metric": metric}
    expected, found = on_both(lambda device: kmeans_plusplus(X, 12, device=device, **options))
    np.testing.assert_array_equal(found[1], expected[1])
    np.testing.assert_allclose(found[0], expected[0])


@pytest.mark.parametrize("init", ["k-means||", "k-means++", "random"])
def test_each_init_means_the_same(init, monkeypatch):
    monkeypatch.setattr(reserve, "_FEW_VALUES", 0)
    monkeypatch.setattr(reserve, "_reserve_size", lambda *_: 100)
    options = {"init": init, "n_init": 1, "max_iter": 1, "random_state": 0}
    expected, found = on_both(lambda device: KMeans(4, device=device, **options).fit(X))
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"l1_radius": 5.0}], ids=str)
def test_partial_fit_is_the_cpus(options, place):
    def learned(device):
        model = MiniBatchKMeans(5, init=X[:5], random_state=0, device=device, **options)
        for batch in X[:200], X[200:]:
            rows = batch if device == "cpu" else torch.from_numpy(batch).to(place)
            model.partial_fit(rows, sample_weight=np.arange(200) % 3)
        return model

    expected, found = on_both(learned)
    for name in "cluster_centers_", "cluster_weights_", "mean_lengths_", "labels_":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-12)


def test_mini_batches_relocate_and_label_exactly(place):
    options = {"init": X[:1] + X[:12] / 99, "n_passes": 6, "batch_size": 200, "random_state": 0}
    tensor = torch.from_numpy(X).to(place)
    model = MiniBatchKMeans(12, device="cuda", **options).fit(tensor)
    squares = squared_distances(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, squares.argmin(axis=1))
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum())
    assert model.inertia_ < 1.5 * MiniBatchKMeans(12, **options).fit(X).inertia_


def test_many_problems(two_gpus, place):
    problems, options = X.reshape(2, 200, 6), {"max_iter": 2, "random_state": 0}
    found = fit_many(torch.from_numpy(problems).to(place), 3, device=two_gpus, **options)
    expected = fit_many(problems, 3, **options)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.centers, expected.centers)


def test_what_only_the_cpu_does_takes_tensors(place):
    options = {"max_cluster_size": 140, "max_rows_per_cluster": 50, "max_iter": 1}
    tensor, expected = torch.from_numpy(X).to(place), KMeans(3, random_state=0, **options).fit(X)
    found = KMeans(3, random_state=0, device="cuda", **options).fit(tensor)
    np.testing.assert_array_equal(found.labels_, expected.labels_)
    np.testing.assert_allclose(found.transform(tensor), expected.transform(X))
    for by in "distance", "inner_product":
        np.testing.assert_array_equal(found.assign(tensor, 2, by)[0], expected.assign(X, 2, by)[0])


def test_a_dlpack_array_is_not_copied(place, monkeypatch):
    tensor = torch.zeros((50, 9), dtype=torch.bfloat16, device=place)[::2, 1:]

    class Foreign:
        def __dlpack__(self, **_):
            return torch.to_dlpack(tensor)

        def __dlpack_device__(self):
            return 2, 0  # CUDA's first

    if place == "cpu":  # PyTorch would look for that GPU's stream.
        take = torch.from_dlpack
        monkeypatch.setattr(torch, "from_dlpack", lambda array: take(array.__dlpack__()))
    used = as_device_rows(Foreign(), "cuda").tensor(gpu_named("cuda"), Workers(1))
    assert (used.data_ptr(), used.stride()) == (tensor.data_ptr(), tensor.stride())
    with pytest.raises(ValueError, match="X is on a GPU"):
        as_device_rows(Foreign(), "cpu")


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_errors_name_their_cause(kind, place):
    for name in "gpu", "cuda:x", [], ["cuda:0", "cuda:0"], ["cpu"]:
        with pytest.raises(ValueError, match="'device' parameter must be"):
            kind(2, device=name).fit(X)
    with pytest.raises(ValueError, match="'cuda:99' is absent"):
        kind(2, device="cuda:99").fit(X)
    model = kind.from_centers(X[:2], device="cuda")
    for call in model.fit, model.predict:
        with pytest.raises(ValueError, match="Sparse rows cannot go on a GPU"):
            call(sparse.csr_array(X))
        with pytest.raises(ValueError, match="must have rows and columns"):
            call(torch.zeros(6, device=place))
        for value, fault in (np.nan, "NaN"), (-np.inf, "infinity"), (1e101, "limit"):
            bad = torch.from_numpy(X.copy()).to(place)
            bad[201, 4] = value
            with pytest.raises(ValueError, match=f"{fault}.* at row 201, column 4"):
                call(bad)


_WITHOUT = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "triton"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, absent := Absent())
import numpy as np, fleetmeans as fm
model, X = fm.load("model.npz"), np.load("x.npy")
assert (model.predict(X) == np.load("labels.npy")).all()
for _ in range(2):
    try:
        model.set_params(device="cuda").predict(X)
    except ValueError as error:
        print(error)
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not absent]
"""


def test_the_command_line_and_a_machine_with_no_gpu(command, two_gpus):
    np.save("x.npy", X)
    outputs = "--model model.npz --labels labels.npy"
    assert not command(f"fit x.npy -k 3 --max-iter 1 --device cuda {outputs}").failed
    assert not command(
        f"predict model.npz x.npy --labels p.npy --device {','.join(two_gpus)}"
    ).failed
    np.testing.assert_array_equal(np.load("p.npy"), np.load("labels.npy"))
    assert "'cuda:99' is absent" in command("predict model.npz x.npy --device cuda:99").err
    assert "--device" in command("fit x.npy -k 3 --device tpu").err
    bare = os.environ | {"TRITON_INTERPRET": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, "-c", _WITHOUT], env=bare, capture_output=True, text=True
    )
    assert "the extra `gpu`" in done.stdout and "'cuda' is absent" in done.stdout, done.stderr


@pytest.mark.parametrize("n_clusters", [70, 1100])
def test_rows_with_many_rivals(n_clusters):
    """Codes cannot tell apart the centres of a far island. At 1,100, every centre is measured."""
    random = np.random.default_rng(0)
    centers, rows = random.normal(size=(n_clusters, 4)), random.normal(size=(5, 4))
    centers[0] = -1e6
    centers, rows = centers + 1e4, rows + 1e4
    model = KMeans(n_clusters, init=centers, max_iter=1).fit(centers).set_params(device="cuda")
    expected = squared_distances(rows, model.cluster_centers_).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(rows), expected)


def test_a_start_and_weights_may_be_tensors():
    rows = torch.tensor(X, device=gpu_named("cuda").place).bfloat16()
    weights, plain = rows[:, 0].abs(), rows.float().cpu().numpy()
    found = KMeans(3, init=rows[:3], max_iter=1, device="cuda").fit(rows, sample_weight=weights)
    expected = KMeans(3, init=plain[:3], max_iter=1).fit(plain, sample_weight=abs(plain[:, 0]))
    np.testing.assert_array_equal(found.labels_, expected.labels_)


def test_partial_fit_goes_on_after_inference_mode():
    with torch.inference_mode():
        model = MiniBatchKMeans(3, init=X[:3], device="cuda").partial_fit(X)
    assert model.partial_fit(X).n_steps_ == 2


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int16])
def test_host_tensors_keep_their_values_through_the_pinned_buffers(dtype):
    rows = torch.tensor(X).to(dtype)[:, ::2]
    copy = gpu_named("cuda").upload_tensor(rows, Workers(1))
    assert torch.equal(copy.cpu().float(), rows.float())


def test_rows_that_must_be_widened_are_not_counted_as_there():
    gpu = gpu_named("cuda")
    rows = torch.zeros(4, 2, device=gpu.place)
    assert as_device_rows(rows.bfloat16(), "cuda").is_on(gpu)
    assert not as_device_rows(rows.int(), "cuda").is_on(gpu)
