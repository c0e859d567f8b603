"""The command line."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import sample

import fleetmeans

X = sample("blobs", 500, 6)


@pytest.fixture(autouse=True)
def rows_file(command):
    np.save("X.npy", X)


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
    os.symlink("X.npy", "link.npy")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(line)
    assert result.failed and message in result.err and not result.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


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
    assert sorted(os.listdir()) == ["X.npy", "big.npy"]


@pytest.mark.parametrize(("line", "unwanted"), [("--help", "numba"), ("fit X.npy -k 2", "sklearn")])
def test_slow_imports_are_avoided(line, unwanted):
    words = [sys.executable, "-X", "importtime", "-m", "fleetmeans", *line.split()]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert " typer\n" in imports and f" {unwanted}\n" not in imports
