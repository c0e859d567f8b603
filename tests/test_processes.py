"""The compile cache, threads, and other libraries in the same process."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from samples import sample
from scipy import sparse

import fleetmeans
from fleetmeans import KMeans, MiniBatchKMeans

FIT = "assert KMeans(2, init=[[0], [9]]).fit([[0], [1], [8], [9]]).inertia_ == 1"
PROJECT = "assert project_l1([3, -1, -2], 3).tolist() == [2, 0, -1]"  # It compiles in seconds.


def notices(code, **variables):
    """Run the code in a new process, and count how often it says that it is compiling."""
    line = [sys.executable, "-c", f"import numpy as np; from fleetmeans import *; {code}"]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stderr.splitlines()) == done.stderr.count("is compiling"), done.stderr
    return done.stderr.count("is compiling")


def test_processes_share_a_cold_cache_that_then_serves_all_work_and_survives_damage(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        assert max(pool.map(lambda _: notices(FIT, NUMBA_CACHE_DIR=tmp_path), range(2))) == 1
    notices(FIT, NUMBA_CACHE_DIR=tmp_path)  # Mends what the two may have left unsealed.
    other_work = (
        "X = np.random.rand(9000, 50).astype('f2');"
        "KMeans(9, algorithm='elkan', max_iter=2).fit(X);"
        "m = KMeans(99, metric='cosine', max_iter=2).fit(X); m.assign(X, 3); m.transform(X)"
    )
    assert notices(other_work, NUMBA_CACHE_DIR=tmp_path) == 0
    (code,), (index,) = tmp_path.rglob("*take_rows*.nbc"), tmp_path.rglob("*update_centers*.nbi")
    damaged = bytearray(code.read_bytes())
    damaged[2000:4000] = bytes(2000)
    code.write_bytes(damaged)
    index.write_bytes(index.read_bytes()[:50])
    assert [notices(FIT, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)] == [1, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set as on Linux")
def test_an_install_that_cannot_be_written_to_caches_in_the_users_folder(tmp_path):
    package = tmp_path / "site" / "fleetmeans"
    shutil.copytree(Path(fleetmeans.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "kernels" / "__pycache__").touch()  # Permissions would not stop root.
    variables = {"PYTHONPATH": package.parent, "XDG_CACHE_HOME": tmp_path, "NUMBA_CACHE_DIR": ""}
    assert [notices(PROJECT, **variables) for _ in range(2)] == [1, 0]
    assert list((tmp_path / "fleetmeans").rglob("*project_vector*.nbc"))


@pytest.mark.parametrize("ours_first", [True, False])
def test_pytorch_and_faiss_in_either_order(ours_first):
    ours = "a = KMeans(50, random_state=0).fit(X).inertia_"
    theirs = "import torch, faiss; torch.tensor(X) @ torch.ones(32, 99); faiss.knn(X, X[:99], 1)"
    steps = [ours, theirs] if ours_first else [theirs, ours]
    code = "import numpy as np; X = np.random.default_rng(0).random((20_000, 32), 'f4'); "
    code += "; ".join(steps).replace("a = ", "from fleetmeans import KMeans; a = ")
    code += "; assert a == KMeans(50, random_state=0).fit(X).inertia_"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=200)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_fits_and_queries_from_many_threads(form):
    X = form(sample("blobs", 6000, 24))
    shared = KMeans(70, random_state=0, max_iter=3).fit(X)

    def work(number):
        model = (KMeans, MiniBatchKMeans)[number % 2](40, random_state=number % 4, max_iter=3)
        few = [shared.predict(X[row : row + 1 + number]) for row in range(50)]
        return model.fit(X).cluster_centers_, shared.assign(X, 1 + number % 3), few

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(work, range(8))), list(map(work, range(8))))


INTERRUPTS = """
import faulthandler, sys
from fleetmeans.data.workers import Workers, in_order
faulthandler.dump_traceback_later(60, exit=True)
def work():
    sizes = Workers(3).run(lambda _, start, stop: stop - start, 100, 1e5)
    return sum(sizes), list(in_order((lambda n=n: n for n in range(5)), 2))
def stop(frame, event, _):
    global left
    if event in ("call", "c_return") and "fleetmeans" in frame.f_code.co_filename:
        left -= 1
        if left == 0:
            raise KeyboardInterrupt
n_stopped = 0
for left in range(1, 400):
    try:
        sys.setprofile(stop)
        work()
    except KeyboardInterrupt:
        n_stopped += 1
    sys.setprofile(None)
    assert work() == (100, [0, 1, 2, 3, 4])
assert 50 < n_stopped < 399
"""


def test_ctrl_c_anywhere_in_the_threads_code_leaves_them_usable():
    done = subprocess.run([sys.executable, "-c", INTERRUPTS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_threads_name_the_first_of_several_bad_rows():
    X = sample("blobs", 200_000, 20)
    model = KMeans.from_centers(X[:200], n_threads=4)
    X[28_000::500] = np.nan
    with pytest.raises(ValueError, match="row 28000,"):
        model.predict(X)
