"""A fit that is cut short goes on to the result that it would have had."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from samples import sample
from scipy import sparse

import fleetmeans
from fleetmeans import KMeans, MiniBatchKMeans
from fleetmeans.algorithms import checkpoint

X = sample("blobs", 3000, 20).astype(np.float64) + sample("noise", 3000, 20, 1)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def interrupted(model, rows, n_saves):
    """Stop a fit just after it has saved that many times."""
    write, saves = checkpoint.write_files, iter(range(n_saves - 1))

    def write_then_stop(writers):
        write(writers)
        if next(saves, None) is None:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "write_files", write_then_stop)
        patch.setattr(checkpoint, "_MOST_TIME_SAVING", np.inf)
        model.fit(rows)


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X * (X > 2))], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("model", "n_saves"),
    [
        (KMeans(70, tol=0), 1),
        (KMeans(70, tol=0), 5),
        (KMeans(70, max_iter=4, n_init=4, metric="cosine"), 4),
        (KMeans(70, max_iter=4, n_init=4), 14),
        (KMeans(9, max_rows_per_cluster=90, balance=0.2), 2),
        (MiniBatchKMeans(70), 1),
    ],
    ids=str,
)
def test_a_resumed_fit_ends_as_an_unbroken_one(model, n_saves, rows, capsys):
    parameters = model.get_params() | {"random_state": 2}
    plain = type(model)(**parameters).fit(rows)
    unbroken, resumed = (type(model)(**parameters | {"checkpoint": "C"}) for _ in range(2))
    unbroken.fit(rows)
    interrupted(resumed, rows, n_saves)
    resumed.set_params(verbose=1).fit(rows)
    first_step = next(line for line in capsys.readouterr().out.splitlines() if " " in line[3:])
    assert not first_step.startswith(("Minibatch", "Iteration 0"))
    for name in ("cluster_centers_", "labels_", "inertia_", "n_iter_"):
        np.testing.assert_array_equal(getattr(resumed, name), getattr(unbroken, name))
    np.testing.assert_array_equal(resumed.labels_, plain.labels_)
    if isinstance(model, KMeans):
        np.testing.assert_allclose(resumed.restart_inertias_, plain.restart_inertias_)
    assert os.listdir() == []


def test_a_resumed_fit_repeats_no_iteration_and_may_have_other_memory(capsys):
    np.save("X.npy", X)
    interrupted(KMeans(70, tol=0, checkpoint="C", memory_limit="500KB"), "X.npy", 3)
    KMeans(70, tol=0, checkpoint="C", verbose=1).fit(X)
    assert capsys.readouterr().out.splitlines()[1].startswith("Iteration 3,")


def test_a_checkpoint_of_another_fit_is_refused_and_kept():
    interrupted(KMeans(70, checkpoint="C"), X, 2)
    saved, changed = Path("C").read_bytes(), X.copy()
    changed[1234, 7] += 1e-9
    for rows, weights in ((changed, None), (X[::-1], None), (X[1:], None), (X, np.ones(len(X)))):
        with pytest.raises(ValueError, match="another fit: the input has changed"):
            KMeans(70, checkpoint="C").fit(rows, sample_weight=weights)
    with pytest.raises(ValueError, match="its n_clusters was 70, and is now 71"):
        KMeans(71, checkpoint="C").fit(X)
    assert Path("C").read_bytes() == saved
    KMeans(2).fit(X).save("M")
    with pytest.raises(ValueError, match="M is not a readable fleetmeans checkpoint"):
        KMeans(2, checkpoint="M").fit(X)


def test_a_version_1_checkpoint_still_resumes():
    rows = np.square(np.arange(40.0))[:, None]
    Path("C").write_bytes((Path(__file__).parent / "saved" / "checkpoint-1.npz").read_bytes())
    resumed = KMeans(3, init=rows[:3], checkpoint="C").fit(rows)
    expected = KMeans(3, init=rows[:3]).fit(rows)
    np.testing.assert_allclose(resumed.inertia_history_, expected.inertia_history_)


def test_the_command_resumes_only_when_asked(command):
    np.save("X.npy", X)
    interrupted(KMeans(70, random_state=1, checkpoint="C"), "X.npy", 2)
    assert "Add --resume" in command("fit X.npy -k 70 --seed 1 --checkpoint C").err
    assert "needs --checkpoint" in command("fit X.npy -k 70 --resume").err
    assert not command("fit X.npy -k 70 --seed 1 --checkpoint C --resume --labels L.npy").failed
    np.testing.assert_array_equal(np.load("L.npy"), KMeans(70, random_state=1).fit_predict(X))
    assert sorted(os.listdir()) == ["L.npy", "X.npy"]


def test_ten_kills_at_random_moments():
    np.save("X.npy", sample("noise", 40_000, 16))
    os.mkdir("scratch")
    flags = (
        "-k 100 --seed 0 --n-init 3 --max-iter 40 --tol 0 --memory-limit 8MB --scratch-dir scratch"
    )
    line = [sys.executable, "-m", "fleetmeans", "fit", "X.npy", *flags.split()]
    subprocess.run([*line, "--model", "whole", "--labels", "whole.npy"], check=True)
    KMeans(2).fit(np.eye(3)).save("M")
    earlier, line = Path("M").read_bytes(), [*line, "--model", "M", "--labels", "L.npy"]
    line += ["--checkpoint", "C", "--resume"]
    for delay in np.random.default_rng(0).uniform(0, 0.1, 10):
        saved = os.path.exists("C") and os.stat("C").st_mtime_ns
        with subprocess.Popen(line) as process:
            while (
                process.poll() is None
                and (os.path.exists("C") and os.stat("C").st_mtime_ns) == saved
            ):
                time.sleep(0.005)
            time.sleep(delay)
            process.kill()
        assert process.returncode in (0, -9)
        assert Path("M").read_bytes() == earlier or fleetmeans.load("M").n_clusters == 100
    subprocess.run(line, check=True)
    np.testing.assert_array_equal(np.load("L.npy"), np.load("whole.npy"))
    np.testing.assert_array_equal(*(fleetmeans.load(m).cluster_centers_ for m in ("M", "whole")))
    assert os.listdir("scratch") == [] and not os.path.exists("C")


@pytest.mark.parametrize("labels", ["L.npy", "L.csv", "L.parquet"])
def test_a_disk_that_fills_harms_no_earlier_output(labels):
    np.save("X.npy", sample("noise", 60_000, 2))
    for name in ("M", labels):
        Path(name).write_text("earlier")
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "fleetmeans",
            *f"fit X.npy -k 2 --model M --labels {labels}".split(),
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.startswith(f"Error: Cannot write {labels}")
    assert [Path(name).read_text() for name in ("M", labels)] == ["earlier"] * 2
    assert sorted(os.listdir()) == [labels, "M", "X.npy"]
