"""Saving and loading."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import sample

import fleetmeans
from fleetmeans import KMeans
from fleetmeans.io.archive import read_archive

SAVED = Path(__file__).parent / "saved"
X = sample("blobs", 200, 3)


@pytest.mark.parametrize("init", ["random", X[:4].tolist()])
def test_round_trip(tmp_path, init):
    frame = pd.DataFrame(X, columns=["größe", "b", "=c"])
    model = KMeans(np.int64(4), init=init, metric="cosine", memory_limit="1GB", random_state=3)
    model.fit(frame).save(tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"]
    loaded = fleetmeans.load(tmp_path / "model")
    assert loaded.cluster_centers_.dtype == np.float32
    np.testing.assert_array_equal(loaded.predict(frame), model.labels_)
    np.testing.assert_array_equal(loaded.cluster_centers_, model.cluster_centers_)
    del model.labels_, model._centers, loaded._centers
    np.testing.assert_equal(vars(loaded), vars(model))


def test_code_and_generators_are_left_out(tmp_path):
    model = KMeans(2, init=lambda X, k, random_state: X[:k], random_state=np.random.RandomState(0))
    model.fit(X).save(tmp_path / "model")
    assert fleetmeans.load(tmp_path / "model").get_params() == KMeans(2).get_params()


def test_format_version_1_opens():
    model = fleetmeans.load(SAVED / "version-1.npz")
    assert model.cluster_centers_.tolist() == [[0.5, 0], [10.5, 2]]
    assert (model.inertia_, model.n_iter_, model.tol) == (1, 2, 0)
    assert model.init.tolist() == [[0, 0], [10, 2]]
    assert model.inertia_history_.tolist() == pytest.approx([2, 1])
    assert model.predict(pd.DataFrame({"x": [9, 2], "y": [0, 0]})).tolist() == [1, 0]


def test_format_version_2_opens():
    table = fleetmeans.load(SAVED / "version-2-table.npz")
    assert table.preparation_.names == ["x", "kind=a", "kind=b"]
    assert table.cluster_centers_.tolist() == [[0, 1, 0], [200, 0, 1]]
    distances = table.transform(pd.DataFrame({"kind": ["a"], "x": [np.nan]}))
    assert np.square(distances[0]).tolist() == pytest.approx([1, 3])
    text = fleetmeans.load(SAVED / "version-2-text.npz")
    assert text.preparation_.names == ["fox", "red", "京", "北", "北京"]
    assert text.predict(fleetmeans.documents(["北京", "a FOX"])).tolist() == [1, 0]


def test_only_a_prepared_model_is_beyond_version_1(tmp_path):
    KMeans(2).fit(X).save(tmp_path / "plain")
    KMeans(2, scale="minmax").fit(X).save(tmp_path / "scaled")
    parameters = read_archive(tmp_path / "plain", "model", 1, dict)["parameters"]
    assert not parameters.keys() & {"scale", "fill"}
    with pytest.raises(ValueError, match="format version 2.*Upgrade"):
        read_archive(tmp_path / "scaled", "model", 1, dict)


@pytest.mark.parametrize(
    ("kind", "member", "value"),
    [
        ("table", "scaling.scales", [0.0]),
        ("table", "scaling.offsets", [1.0, 2]),
        ("table", "centers", [[1.0]]),
        ("text", "vocabulary.edges", [0, 3, 6, 9, 12, 1 << 40]),
        ("text", "vocabulary.idf", [1.0]),
    ],
)
def test_a_damaged_preparation(tmp_path, kind, member, value):
    members = dict(np.load(SAVED / f"version-2-{kind}.npz"))
    np.savez(tmp_path / "bad.npz", **members | {f"preparation.{member}": np.array(value)})
    with pytest.raises(ValueError, match="bad.npz.*preparation is damaged"):
        fleetmeans.load(tmp_path / "bad.npz")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_text("earlier")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="Cannot write .*model: No space left"):
        KMeans(2).fit(X).save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["model"], "earlier")


def rewritten(path, header=None, **changes):
    members = dict(np.load(SAVED / "version-1.npz"))
    text = json.dumps(json.loads(members["header"].tobytes()) | (header or {}))
    np.savez(path, **members | {"header": np.frombuffer(text.encode(), np.uint8)} | changes)
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 99}}, "format version 99.*Upgrade"),
        ({"header": {"estimator": "Other"}}, "cannot use.*Other"),
        ({"header": {"parameters": {"metric": "l7"}}}, "metric"),
        ({"attributes.cluster_centers_": np.array([[np.nan]])}, "finite"),
        ({"attributes.cluster_centers_": np.array([[print]])}, "pickled objects"),
    ],
)
def test_bad_content(tmp_path, changes, message):
    with pytest.raises(ValueError, match=f"bad.npz.*{message}"):
        fleetmeans.load(rewritten(tmp_path / "bad.npz", **changes))


def test_damaged_files_are_refused_or_unharmed(tmp_path):
    whole, path = (SAVED / "version-1.npz").read_bytes(), tmp_path / "damaged"
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                assert fleetmeans.load(path).cluster_centers_.tolist() == [[0.5, 0], [10.5, 2]]
            except ValueError as error:
                assert "damaged is not a readable fleetmeans model" in str(error)
