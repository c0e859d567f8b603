"""Dask with no cluster to join."""

import subprocess
import sys

import dask.array as da
import numpy as np
import psutil
from samples import sample

from fleetmeans import KMeans

X = sample("blobs", 3000, 8)


def test_a_collection_with_no_client_is_streamed():
    model = KMeans(5, random_state=0, memory_limit="300KB").fit(da.from_array(X, (700, 3)))
    np.testing.assert_array_equal(model.labels_, KMeans(5, random_state=0).fit_predict(X))


def test_the_command_starts_workers_on_loopback_only(tmp_path):
    np.save(tmp_path / "X.npy", X)
    flags = "fit X.npy -k 5 --seed 0 --workers 5 --labels L.npy"  # Enough for a tree of sums.
    listening = set()
    with psutil.Popen(
        [sys.executable, "-m", "fleetmeans", *flags.split()], cwd=tmp_path, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None:
            try:
                for each in [process, *process.children(recursive=True)]:
                    listening |= {
                        c.laddr.ip for c in each.net_connections() if c.status == "LISTEN"
                    }
                process.wait(0.3)
            except psutil.Error:
                pass
        assert process.stderr.read() == b""
    assert listening == {"127.0.0.1"}
    np.testing.assert_array_equal(
        np.load(tmp_path / "L.npy"), KMeans(5, random_state=0).fit_predict(X)
    )
