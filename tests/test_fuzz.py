"""A damaged file is read or clearly refused. FLEETMEANS_MUTATIONS sets how many of each to try."""

import contextlib
import json
import os
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from test_formats import WRITERS

import fleetmeans
from fleetmeans.io.sofia import read_centers

N_MUTATIONS = int(os.environ.get("FLEETMEANS_MUTATIONS", "60"))
X = np.random.default_rng(0).integers(1, 100, (12, 3)).astype(np.float32)
PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\n\r",;:[]{}-.e 9'),
    b"9" * 30,
    b"\xff\xff\xff\x7f",
    b"1e999",
]
ODD_VALUES = [None, -1, 2**70, 1.5, "x", [], [2**40, 2**40], {}, True, [[1]], float("nan")]
ODD_ARRAYS = [
    np.array(1),
    np.zeros((0, 3)),
    np.array([-1, 2**40]),
    np.array(["a"]),
    np.ones((2, 1, 1)),
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mutations(good):
    random = np.random.default_rng(len(good))
    for _ in range(N_MUTATIONS):
        bad = bytearray(good)
        for _ in range(random.integers(1, 4)):
            at, piece = int(len(bad) * random.random() ** 2), PIECES[random.integers(len(PIECES))]
            piece = piece if random.random() < 0.7 else random.bytes(1)
            bad[at : at + random.choice([0, len(piece), len(piece), 9, len(bad)])] = piece
        yield bytes(bad)


@contextlib.contextmanager
def read_or_refused(name=""):
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ValueError as error:
        assert name in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 100e6


OURS = "npy fortran.npy npz csv text.csv jsonl wide.jsonl bare.jsonl fvecs fbin svm svm.gz tsv.gz"


@pytest.mark.parametrize("suffix", OURS.split())
def test_rows(suffix):
    WRITERS[suffix](path := Path(f"rows.{suffix}"), X)
    model = fleetmeans.KMeans(2, max_iter=2, random_state=0).fit(path)
    for bad in mutations(path.read_bytes()):
        path.write_bytes(bad)
        with read_or_refused(path.name):
            assert np.isfinite(model.fit(path).inertia_)


def test_sofia_models():
    for bad in mutations(b"0 1.5 -2e-3\n4 0 0\n"):
        Path("M").write_bytes(bad)
        with read_or_refused("M"):
            assert np.isfinite(read_centers(Path("M")).data).all()


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X)], ids=["dense", "sparse"])
def test_models(rows):
    fleetmeans.MiniBatchKMeans(2, init=X[:2]).fit(rows).save("M")
    good, random = Path("M").read_bytes(), np.random.default_rng(0)
    with np.load("M") as archive:
        members = dict(archive)

    def changed():
        """The archive's own checksums would catch most changes to its bytes."""
        new, header = dict(members), json.loads(members["header"].tobytes())
        place = [header, header["parameters"], header["attributes"], header.get("sparse", header)][
            random.integers(4)
        ]
        if random.random() < 0.6:
            place[random.choice(list(place))] = ODD_VALUES[random.integers(len(ODD_VALUES))]
        else:
            new[random.choice(list(new))] = ODD_ARRAYS[random.integers(len(ODD_ARRAYS))]
        with open("M", "wb") as file:
            np.savez(file, **new | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
        return Path("M").read_bytes()

    for bad in [*mutations(good), *(changed() for _ in range(3 * N_MUTATIONS))]:
        Path("M").write_bytes(bad)
        with read_or_refused():
            model = fleetmeans.load("M")
            assert model.predict(rows).shape == (12,)
            model.partial_fit(rows)
