"""Whole processes, from start to exit."""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from . import datasets
from .case import US, Case

_SCRIPT = """
import pickle, sys
import numpy as np
from sklearn.cluster import KMeans
model = KMeans(int(sys.argv[2]), random_state=0).fit(np.load(sys.argv[1]))
np.save("labels.npy", model.labels_)
pickle.dump(model, open("model.pickle", "wb"))
"""


def process(*command, cold=False):
    """A job that runs a command in an empty folder; if `cold`, with no compiled kernels."""

    def job(_):
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
            words = list(map(str, command))
            subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)

    return job


def fleetmeans(*arguments, cold=False):
    # Installing a wheel compiles its bytecode, as it did the peers'. A checkout may have none.
    compileall.compile_dir(Path(find_spec(US).origin).parent, quiet=2)
    return process(Path(sys.executable).with_name("fleetmeans"), *arguments, cold=cold)


def _fit(k, path, cold=False):
    outputs = "--model", "model.npz", "--labels", "labels.npy"
    return fleetmeans("fit", path, "-k", k, "--seed", 0, *outputs, cold=cold)


def _whole_fit(data, k):
    contenders = {
        US: partial(_fit, k),
        "scikit-learn script": lambda path: process(sys.executable, "-c", _SCRIPT, path, k),
    }
    title = f"`fleetmeans fit` on {data}, k={k}"
    return Case(f"command-{data}", title, partial(datasets.path_of, data), contenders)


_IRIS = partial(datasets.path_of, "iris")
SUITES = {
    "processes": [
        _whole_fit("iris", 8),
        _whole_fit("fashion", 256),
        Case("command-help", "`fleetmeans --help`", _IRIS, {US: lambda _: fleetmeans("--help")}),
        Case(
            "command-first", "The first fit ever, on iris", _IRIS, {US: partial(_fit, 8, cold=True)}
        ),
    ]
}
