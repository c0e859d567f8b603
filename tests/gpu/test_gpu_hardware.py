"""What the interpreter cannot show: races, streams, and sizes that fill a GPU."""

import numpy as np
import pytest
import torch
from samples import sample
from test_gpu_exactness import fit_both

from fleetmeans import KMeans, MiniBatchKMeans

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    ("kind", "width", "k"), [("noise", 128, 1000), ("blobs", 96, 5000), ("blobs", 768, 300)]
)
def test_large_fits_match_the_cpu_and_repeat(kind, width, k):
    X = sample(kind, 200_003, width, dtype=np.float64)
    first = fit_both(X, k, max_iter=10)
    for _ in range(3):
        again = KMeans(k, init=X[:k], max_iter=10, tol=0, device="cuda").fit(X)
        assert again.cluster_centers_.tobytes() == first.cluster_centers_.tobytes()


def test_copies_beside_kernels(free_memory, two_gpus):
    free_memory(256 << 20)
    fit_both(sample("blobs", 1_000_000, 96), 1000, device=two_gpus, max_iter=5)


def test_mini_batches_repeat():
    X = sample("blobs", 200_000, 96)
    first, second = (MiniBatchKMeans(1000, random_state=0, device="cuda").fit(X) for _ in range(2))
    assert first.cluster_centers_.tobytes() == second.cluster_centers_.tobytes()


def test_rows_still_being_written_on_a_side_stream(two_gpus):
    X = sample("blobs", 200_000, 96)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor, busy = torch.from_numpy(X).cuda() * 2, torch.ones((8192, 8192), device="cuda")
        for _ in range(20):
            busy @ busy
        model = KMeans.from_centers(X[:500], device=two_gpus)
        labels = model.predict(tensor.div_(2))
    np.testing.assert_array_equal(labels, model.set_params(device="cpu").predict(X))
