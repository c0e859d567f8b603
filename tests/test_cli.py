"""The command line."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather
from samples import sample
from scipy import sparse

import fleetmeans
from fleetmeans.algorithms.settings import ExactSettings, MiniBatchSettings
from fleetmeans.cli.common import flag_for

X = sample("blobs", 500, 6)


SPARSE = sparse.csr_array(X.astype(np.float64))


@pytest.fixture(autouse=True)
def rows_files(command):
    np.save("X.npy", X)
    sparse.save_npz("X.npz", SPARSE)
    pairs = (" ".join(f"{j}:{value!r}" for j, value in enumerate(row)) for row in X.tolist())
    Path("X.svm").write_text("".join(f"0 {line}\n" for line in pairs))


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", {}),
        ("--init random --n-init 2 --max-iter 3", {"init": "random", "n_init": 2, "max_iter": 3}),
        ("--metric cosine --tol 0.5 --threads 1", {"metric": "cosine", "tol": 0.5, "n_threads": 1}),
        ("--algorithm elkan --memory-limit 1MB", {"algorithm": "elkan", "memory_limit": "1MB"}),
    ],
)
def test_fit_and_predict_equal_the_estimator(command, flags, parameters):
    expected = fleetmeans.KMeans(7, random_state=5, **parameters).fit(X)
    fit = json.loads(
        command(f"fit X.npy -k 7 --seed 5 --model M --labels L.npy --json {flags}").out
    )
    assert (fit["inertia"], fit["n_iter"], fit["model"]) == (
        expected.inertia_,
        expected.n_iter_,
        "M",
    )
    assert fleetmeans.load("M").get_params() == expected.get_params()
    predicted = json.loads(command("predict M X.npy --labels P.npy --json").out)
    assert predicted["inertia"] == pytest.approx(expected.inertia_)
    for name in ("L.npy", "P.npy"):
        np.testing.assert_array_equal(np.load(name), expected.labels_)


MINIBATCH_FLAGS = [
    ("", {}),
    (
        "--batch-size 20 --schedule count --max-steps 9 --l1-radius 2 --l1-epsilon 0.1",
        {"batch_size": 20, "schedule": "count", "max_steps": 9, "l1_radius": 2, "l1_epsilon": 0.1},
    ),
    (
        "--max-no-improvement none --max-iter 3 --init-size 50 --reassignment-ratio 0",
        {"max_no_improvement": None, "max_iter": 3, "init_size": 50, "reassignment_ratio": 0},
    ),
    (
        "--max-no-improvement 2 --batch-size auto --no-compute-labels --metric cosine --tol 0.1",
        {"max_no_improvement": 2, "compute_labels": False, "metric": "cosine", "tol": 0.1},
    ),
]


@pytest.mark.parametrize("name", ["X.npy", "X.npz", "X.svm"])
@pytest.mark.parametrize(("flags", "parameters"), MINIBATCH_FLAGS)
def test_minibatch_equals_the_estimator(command, name, flags, parameters):
    rows = X if name == "X.npy" else SPARSE
    expected = fleetmeans.MiniBatchKMeans(7, random_state=5, **parameters).fit(rows)
    fit = json.loads(command(f"fit {name} -k 7 --seed 5 --model M --json --minibatch {flags}").out)
    assert (fit["inertia"], fit["n_steps"]) == (expected.inertia_, expected.n_steps_)
    saved = fleetmeans.load("M")
    assert type(saved) is type(expected) and saved.get_params() == expected.get_params()
    for other in ("X.npy", "X.npz", "X.svm"):
        assert not command(f"predict M {other} --labels P.npy").failed
        np.testing.assert_array_equal(np.load("P.npy"), expected.predict(rows))


def test_every_setting_has_a_flag(command):
    shown = command("fit --help").out
    for name in vars(ExactSettings()) | vars(MiniBatchSettings()):
        assert f"{flag_for(name)} " in shown.replace(",", " ")


@pytest.mark.parametrize("name", ["X.npz", "X.svm"])
def test_sparse_files_are_fitted_exactly(command, name):
    expected = fleetmeans.KMeans(7, random_state=5).fit(SPARSE)
    fit = json.loads(command(f"fit {name} -k 7 --seed 5 --labels L.npy --json").out)
    assert (fit["inertia"], fit["n_columns"]) == (expected.inertia_, 6)
    np.testing.assert_array_equal(np.load("L.npy"), expected.labels_)


@pytest.mark.parametrize(
    ("metric", "text", "inertia"),
    [
        ("euclidean", "0 0:3", 4),
        ("euclidean", "0 2:3 2000000000:4", 20),
        ("cosine", "0 2:3 9:4", 0.8),
    ],
)
def test_svmlight_has_no_width_of_its_own(command, metric, text, inertia):
    fleetmeans.KMeans(3, metric=metric).fit(np.eye(3)).save("M")
    Path("row").write_text(text)
    assert json.loads(command("predict M row --json").out)["inertia"] == pytest.approx(inertia)


@pytest.mark.parametrize("mode", ["", "--minibatch"])
@pytest.mark.parametrize(
    ("name", "init", "width"), [("X.svm", "C.npy", 4), ("X.svm", "C.npy", 9), ("X.npy", "C.npz", 6)]
)
def test_centres_and_rows_of_different_formats(command, mode, name, init, width):
    centers = np.pad(X[:3], [(0, 0), (0, 3)])[:, :width]
    np.save("C.npy", centers)
    sparse.save_npz("C.npz", sparse.coo_array(centers))
    assert not command(f"fit {name} -k 3 --init {init} --model M {mode}").failed
    assert fleetmeans.load("M").cluster_centers_.shape == (3, max(width, 6))


def test_centres_from_a_file(command):
    np.save("C.npy", X[:3])
    assert (
        "500 rows of 6 columns into 3 clusters"
        in command("fit X.npy -k 3 --init C.npy --labels L").out
    )
    np.testing.assert_array_equal(np.load("L"), fleetmeans.KMeans(3, init=X[:3]).fit_predict(X))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.npy -k 2", "missing.npy: No such file"),
        ("fit nan.npy -k 2 --model M", "nan.npy: X contains NaN at row 1, column 0"),
        ("fit short.npy -k 2", "short.npy is not a readable .npy file: it is shorter"),
        ("fit pickled.npy -k 2", "pickled.npy is not a readable .npy file"),
        ("fit flat.npy -k 2", "its shape is (6,)"),
        ("fit X.npy -k 501", "n_samples=500 should be >= n_clusters=501"),
        ("fit X.npy -k 0", "-k: must be an integer"),
        ("fit X.npy -k 2 --init kmeans", "--init: must be one of"),
        ("fit X.npy -k 2 --labels ./X.npy", "it is also an input"),
        ("fit X.npy -k 2 --labels link.npy", "it is also an input"),
        ("fit X.npy -k 2 --labels M --model M", "two outputs"),
        ("fit X.npy -k 2 --model M --labels nowhere/L.npy", "there is no folder"),
        ("fit X.npy -k 2 --labels .", "not a regular file"),
        ("fit X.npy -k 2 --l1-radius 1", "--l1-radius: it needs --minibatch"),
        ("fit X.npy -k 2 --reassignment-ratio 0", "--reassignment-ratio: it needs --minibatch"),
        ("fit X.npy -k 2 --minibatch --algorithm elkan", "--algorithm: it cannot go with"),
        ("fit X.npy -k 2 --minibatch --l1-epsilon 0.1", "--l1-epsilon: it needs --l1-radius"),
        ("fit X.npy -k 2 --minibatch --l1-radius 0", "--l1-radius: must be"),
        ("fit X.npy -k 2 --minibatch --batch-size big", "--batch-size: must be"),
        ("fit X.npy -k 2 --minibatch --no-compute-labels --labels L", "--labels: it cannot go"),
        ("fit missing.svm -k 2", "missing.svm: No such file"),
        ("fit bad.svm -k 2 --model M", "bad.svm, line 2: '3=1' is not of the form id:value"),
        ("predict M narrow.npz", "narrow.npz: X has 2 columns, but the model has 6"),
        ("predict M X.npy --labels M", "it is also an input"),
        ("predict X.npy X.npy", "X.npy is not a readable fleetmeans model"),
        ("predict M nan.npy", "nan.npy: X has 1 columns, but the model has 6"),
    ],
)
def test_errors_name_the_cause_and_change_no_file(command, line, message):
    command("fit X.npy -k 2 --model M")
    np.save("nan.npy", [[0], [np.nan], [1]])
    np.save("flat.npy", X[0])
    np.save("pickled.npy", X.astype(object))
    Path("short.npy").write_bytes(Path("X.npy").read_bytes()[:-9])
    Path("bad.svm").write_text("1 1:1\n1 3=1\n")
    sparse.save_npz("narrow.npz", SPARSE[:, :2])
    os.symlink("X.npy", "link.npy")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(line)
    assert result.failed and message in result.err and not result.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--init anneal --balance 0.5", fleetmeans.KMeans(init="anneal", balance=0.5)),
        (
            "--max-cluster-size 70 --max-rows-per-cluster 9",
            fleetmeans.KMeans(max_cluster_size=70, max_rows_per_cluster=9),
        ),
        (
            "--minibatch --schedule decay --n-passes 1.5",
            fleetmeans.MiniBatchKMeans(schedule="decay", n_passes=1.5),
        ),
    ],
)
def test_codebook_options(command, flags, model):
    model.set_params(random_state=1).fit(X)
    summary = json.loads(
        command(f"fit X.npy -k 8 --seed 1 --centers C.npy --model M --json {flags}").out
    )
    assert (summary["inertia"], summary["imbalance"]) == (model.inertia_, model.imbalance_)
    assert fleetmeans.load("M").get_params() == model.get_params()
    command("predict M X.npy --inner-product --labels L.npy")
    np.testing.assert_array_equal(np.load("L.npy"), (X @ np.load("C.npy").T).argmax(axis=1))


def test_many_problems(command):
    np.save("parts.npy", X.reshape(5, 100, 6))
    assert "5 problems" in command("fit parts.npy -k 4 --seed 0 --centers C.npy --labels L.npy").out
    fits = fleetmeans.fit_many(X.reshape(5, 100, 6), 4, random_state=0)
    np.testing.assert_equal((np.load("C.npy"), np.load("L.npy")), fits[:2])
    assert "Use --centers" in command("fit parts.npy -k 4 --model M").err
    assert "takes one problem" in command("fit parts.npy -k 4 --top 2 --labels L.npy").err
    assert "not a table" in command("fit parts.npy -k 4 --weight-column w").err


def test_one_iteration_is_singular(command):
    assert "after 1 iteration, not yet converged;" in command("fit X.npy -k 9 --max-iter 1").out


@pytest.mark.parametrize(("title", "lines"), [("Sales\n", "line 1"), ("A\nB\n", "lines 1 to 2")])
def test_a_skipped_title_is_placed(command, title, lines):
    Path("t.csv").write_text(title + "x,y,z\n1,2,3\n4,6,5\n9,7,8\n")
    assert f"the title in {lines} is skipped" in command("fit t.csv -k 2").err


def test_a_scheduler_without_dask_names_the_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "fleetmeans.data.parts.cluster", raising=False)
    assert "the extra 'dask'" in command("fit X.npy -k 2 --scheduler tcp://127.0.0.1:1").err


def test_demo(command):
    assert "Clustered 1,797 handwritten digits" in command("demo").out


def test_a_terminal_gets_a_bar_and_ctrl_c_stops_the_fit():
    np.save("big.npy", sample("noise", 100_000, 32))
    screen, terminal = pty.openpty()
    line = [
        sys.executable,
        "-m",
        "fleetmeans",
        *["fit", "big.npy", "-k", "500", "--n-init", "9999", "--model", "M"],
    ]
    with subprocess.Popen(line, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        try:
            os.close(terminal)
            shown = b""
            while b"Iterating" not in shown:
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
            os.close(screen)
    assert sorted(os.listdir()) == ["X.npy", "X.npz", "X.svm", "big.npy"]


@pytest.mark.parametrize(
    ("lines", "unwanted"),
    [
        (["--help", "sofia --help"], {"numba", "scipy", "pyarrow"}),
        (
            [
                "fit X.npy -k 2 --labels L.csv",
                "fit X.svm -k 2 --minibatch",
                "sofia --training_file X.svm --k 2 --iterations 1",
                "fit t.csv -k 2 --fill mean --model M --output o.parquet --profile P.csv",
                "predict M t.jsonl --labels L.parquet --farthest 2",
                "predict M t.arrow",
                "dedup t.csv --text-column id --keep-by id --threshold 0.9 --output G.csv",
                "choose-k X.npy --ks 2 --table S.csv",
            ],
            {"sklearn", "pandas"},
        ),
    ],
    ids=["help", "work"],
)
def test_slow_imports_are_avoided(lines, unwanted):
    Path("t.csv").write_text("id,x,y\nab,1,2\ncd,,3\nef,9,7\n")
    Path("t.jsonl").write_text('{"id": "ab", "x": 1.5, "y": 2, "v": [1], "b": true}\n')
    feather.write_feather(pa.table({"x": [1, None], "y": [2.0, 3.0]}), "t.arrow")
    script = (
        "import sys; from fleetmeans.cli.app import app\n"
        "for line in sys.argv[1:]: app(line.split(), standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, *lines], capture_output=True, check=True)
    assert set(done.stdout.decode().splitlines()[-1].split()) & {"typer", *unwanted} == {"typer"}
