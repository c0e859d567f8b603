"""Choosing k."""

import json
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from samples import sample
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn import metrics
from sklearn.datasets import make_blobs
from sklearn.preprocessing import normalize

import fleetmeans
from benchmarks.planted import blobs, topics
from fleetmeans import KMeans, KMedians, KMedoids, choose_k
from fleetmeans.analysis.sweep.ward import groups_after, products_of, ward_merges

X = make_blobs(600, 6, centers=4, random_state=0)[0]
UNCLEAR = "shows no clear k"


def test_finds_the_planted_k_from_2_to_50():
    ks, widths = np.linspace(2, 50, 20).round().astype(int), [2, 5, 20, 100] * 5
    found = [
        choose_k(
            blobs(k, k, width, 7, 40 * k),
            range(max(k - 6, 2), k + 6),
            sample_size=500,
            random_state=0,
        )
        for k, width in zip(ks, widths, strict=True)
    ]
    assert sum(choice.best_k == k for choice, k in zip(found, ks, strict=True)) >= 18


@pytest.mark.parametrize("width", [2, 10, 100])
@pytest.mark.parametrize(("gap", "unequal"), [(4.5, False), (6, True)])
def test_overlapping_and_unequal_blobs(width, gap, unequal):
    choice = choose_k(blobs(0, 6, width, gap, 1500, unequal), range(2, 11), random_state=0)
    assert (choice.best_k, choice.is_clear) == (6, True)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_topics_of_sparse_documents(metric):
    assert (
        choose_k(topics(0, 7, 0.4, 1000), range(2, 11), metric=metric, random_state=0).best_k == 7
    )
    with pytest.warns(match=UNCLEAR):
        choose_k(topics(0, 7, 0, 1000), range(2, 11), metric=metric, random_state=0)


def test_a_rare_far_cluster_is_found_among_many_rows():
    rows = np.r_[blobs(0, 3, 4, 9, 100_000), np.full((6, 4), 999.0)]
    choice = choose_k(rows, range(2, 7), sample_size=300, random_state=0)
    assert (choice.best_k, np.bincount(choice.model.labels_).min()) == (4, 6)


def test_outliers_are_told_from_groups():
    choice = choose_k(np.r_[X, 300 * np.eye(6)[:2]], range(2, 10), random_state=0)
    assert choice.best_k == 6 and "Outliers take 2 of the 6" in choice.verdict
    with pytest.warns(match=UNCLEAR):
        choose_k(np.r_[sample("noise", 300, 6), 300 * np.eye(6)[:2]], range(2, 7), random_state=0)


@pytest.mark.parametrize("width", [1, 2, 3, 10, 100])
@pytest.mark.parametrize("draw", ["uniform", "normal"])
def test_noise_has_no_clear_k(draw, width):
    rows = getattr(np.random.default_rng(0), draw)(size=(1000, width))
    with pytest.warns(match=UNCLEAR):
        choice = choose_k(rows, range(2, 12), random_state=0)
    assert not choice.is_clear and choice.model.n_clusters == choice.best_k


def test_groups_within_groups_give_the_finer_k():
    choice = choose_k(np.r_[X, X + 300], range(2, 12), random_state=0)
    assert (choice.best_k, choice.clear_ks[0]) == (8, 2)


@pytest.mark.parametrize("ks", [[4], range(1, 5), [9, 4, 2, 4], np.arange(4, 7)])
def test_the_ends_and_gaps_of_ks(ks):
    choice = choose_k(X, ks, random_state=0)
    assert (choice.best_k, choice.table["k"].tolist()) == (4, sorted(set(ks)))


def test_says_when_k_lies_just_beyond():
    with pytest.warns(match="no clear k.*still distinct at k=6"):
        choose_k(blobs(0, 6, 50, 9, 600), range(2, 6), random_state=0)


@pytest.mark.parametrize("form", ["dense", "sparse", "cosine"])
def test_scores_are_scikit_learns(form):
    rows, metric = (normalize(X), "cosine") if form == "cosine" else (X, "euclidean")
    given = sparse.csr_array(X) if form == "sparse" else X
    choice = choose_k(given, range(2, 8), metric=metric, tol=0, random_state=0)
    for scores in pd.DataFrame(choice.table).itertuples():
        model = KMeans.from_centers(choice.centers[scores.k], metric=metric)
        labels = model.predict(X)
        assert (scores.smallest, scores.silhouette_error) == (np.bincount(labels).min(), 0)
        assert scores.inertia == pytest.approx(-model.score(X))
        assert scores.silhouette == pytest.approx(metrics.silhouette_score(rows, labels))
        if metric == "euclidean":
            ratio = metrics.calinski_harabasz_score(X, labels)
            assert scores.calinski_harabasz == pytest.approx(ratio)
            assert scores.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(X, labels))
    np.testing.assert_array_equal(choice.model.labels_, choice.model.predict(X))
    assert choice.model.inertia_ == choice.table["inertia"][choice.best_k - 2]


def test_the_error_covers_the_silhouette_of_all_rows():
    rows = blobs(0, 3, 4, 5, 2000)
    choices = [choose_k(rows, [3], sample_size=200, random_state=seed) for seed in range(20)]
    truth = metrics.silhouette_score(rows, choices[0].model.labels_)
    misses = [(c.table["silhouette"][0] - truth) / c.table["silhouette_error"][0] for c in choices]
    assert 0.6 < np.sqrt(np.mean(np.square(misses))) < 1.4


def test_ward_merges_are_scipys():
    groups = groups_after(ward_merges(products_of(X[:80]), np.ones(80))[:70], 80)
    expected = hierarchy.fcluster(hierarchy.ward(X[:80]), 10, "maxclust")
    assert metrics.adjusted_rand_score(groups, expected) == 1


def test_rows_of_no_weight_do_not_count():
    rows, weights = np.r_[X, X[:50] + 99], np.r_[np.full(600, 2.5), np.zeros(50)]
    weighted = choose_k(rows, [4], sample_weight=weights, random_state=0).table
    plain = choose_k(X, [4], random_state=0).table
    for name in "silhouette", "calinski_harabasz", "davies_bouldin", "separation":
        assert weighted[name] == pytest.approx(plain[name])


def test_few_distinct_rows():
    assert choose_k(np.eye(3).repeat(20, axis=0), random_state=0).best_k == 3
    with pytest.warns(match=UNCLEAR), pytest.warns(match="distinct clusters"):
        choose_k(np.ones((30, 2)))
    with pytest.warns(match=UNCLEAR):
        assert choose_k([[0], [1]]).best_k == 2


def test_threads_and_streaming_change_nothing(tmp_path):
    rows = sample("blobs", 12_000, 20)
    np.save(tmp_path / "X.npy", rows)
    options = {"ks": range(10, 14), "sample_size": 500, "random_state": 0}
    held = choose_k(rows, n_threads=1, **options)
    assert str(choose_k(rows, n_threads=3, **options)) == str(held)
    streamed = choose_k(tmp_path / "X.npy", memory_limit="3MB", **options)
    assert streamed.best_k == held.best_k == 12
    assert streamed.model.inertia_ == pytest.approx(held.model.inertia_)
    np.testing.assert_array_equal(streamed.model.labels_, streamed.model.predict(rows))


def test_on_a_dask_cluster():
    options = {
        "n_workers": 1,
        "processes": False,
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(host="127.0.0.1", **options) as workers, Client(workers):
        rows = da.from_array(X, ((350, 0, 250), 6))
        model = choose_k(rows, [4], random_state=0).model
        np.testing.assert_array_equal(model.labels_.compute(), model.predict(X))
        np.testing.assert_array_equal(model.farthest(rows).rows, model.farthest(X).rows)
        for kind in KMedians, KMedoids:
            model = kind(4, random_state=0).fit(rows)
            assert model.inertia_ == pytest.approx(kind(4, random_state=0).fit(X).inertia_)
            assert model.score(rows) == pytest.approx(-model.assign(rows)[1].sum().compute())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": 5}, "'ks' parameter"),
        ({"ks": [1]}, "'ks' parameter"),
        ({"ks": [2.5]}, "'ks' parameter"),
        ({"ks": [601]}, "n_samples=600"),
        ({"sample_size": 1}, "'sample_size' parameter"),
        ({"init": X[:3]}, "'init' parameter"),
        ({"balance": 1}, "'balance' parameter"),
        ({"n_clusters": 3}, "Give ks"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k(X, **options)


def test_the_commands(command, monkeypatch):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    frame.to_csv("X.csv", index=False)
    expected = choose_k(frame, [2, 3, 4, 5, 8], random_state=1)
    assert expected.model.feature_names_in_.tolist() == list("abcdef")
    done = command("choose-k X.csv --ks 2-5,8 --seed 1 --table T.csv --plot P.png")
    assert done.out == f"{expected}\n"
    pd.testing.assert_frame_equal(
        pd.read_csv("T.csv"), pd.DataFrame(expected.table), check_dtype=False
    )
    assert Path("P.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(command("choose-k X.csv --ks 1-5 --json").out)["best_k"] == 4
    for flags in "", "--minibatch --ks 3-6":
        summary = json.loads(command(f"fit X.csv -k auto --seed 1 --model M --json {flags}").out)
        assert (summary["n_clusters"], summary["is_clear"]) == (4, True)
        assert fleetmeans.load("M").n_clusters == 4
    np.save("noise.npy", sample("noise", 300, 3))
    assert UNCLEAR in command("fit noise.npy -k auto --ks 2-5 --seed 0").err
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in command("choose-k X.csv --plot P.png").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("choose-k X.npy --ks 9-2", "--ks"),
        ("choose-k X.npy --ks 1", "--ks"),
        ("choose-k X.npy --plot P.txt", "--plot"),
        ("choose-k X.npy --table X.npy", "--table"),
        ("fit X.npy -k many", "neither an integer nor auto"),
        ("fit X.npy -k 3 --ks 2-5", "needs -k auto"),
        ("fit X.npy -k auto --method kmedians", "cannot go with --method"),
        ("fit X.npy -k auto --ks 2-6 --top 5 --labels L.npy", "only 4 centres"),
    ],
)
def test_bad_flags(command, line, message):
    np.save("X.npy", X)
    done = command(line)
    assert done.failed and message in done.err


def test_the_command_line_does_without_scikit_learn(tmp_path):
    np.save(tmp_path / "X.npy", X)
    code = (
        "import sys; from fleetmeans.cli.app import app\n"
        "for line in 'choose-k X.npy --ks 4', 'fit X.npy -k 4 --method kmedoids --farthest 1':\n"
        "    app(line.split(), standalone_mode=False)\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


def test_scaling_and_text_come_before_the_sweep(command):
    random = np.random.default_rng(0)
    X = (10 * np.eye(4)[np.arange(400) % 4] + random.normal(size=(400, 4))) * [1000, 1, 1, 1]
    choice = fleetmeans.choose_k(X, range(2, 9), scale="standard", random_state=0)
    assert choice.best_k == 4 and choice.centers[4].max() > 9000
    np.testing.assert_array_equal(choice.model.predict(X), choice.model.labels_)
    np.save("X.npy", X)
    for line in ("choose-k X.npy", "fit X.npy -k auto"):
        summary = json.loads(command(f"{line} --ks 2-8 --scale standard --seed 0 --json").out)
        assert summary["clear_ks"] == choice.clear_ks
    texts = [" ".join(f"w{n % 3}x{w}" for w in random.integers(12, size=8)) for n in range(300)]
    assert fleetmeans.choose_k(fleetmeans.documents(texts), range(2, 7), random_state=0).best_k == 3
    for kind in (fleetmeans.KMedians, fleetmeans.KMedoids):
        kind(4, scale="standard", random_state=0).fit(X).save("M")
        assert not command("predict M X.npy --labels L.npy").failed
        assert len(set(zip(np.load("L.npy"), np.arange(400) % 4, strict=True))) == 4
