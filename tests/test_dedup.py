"""Near-duplicates, against the rule written out in NumPy."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import fleetmeans as fm
from fleetmeans.analysis.duplicates import dense, greedy, shelves

FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def unit(X):
    X = np.asarray(X, np.float64)
    return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300)


def reference_keepers(X, threshold, order=None):
    points, keepers, kept = unit(X), np.arange(len(X)), np.empty(0, int)
    for row in range(len(X)) if order is None else order:
        matches = np.flatnonzero(points[kept] @ points[row] >= threshold)
        if len(matches):
            keepers[row] = kept[matches[0]]
        else:
            kept = np.append(kept, row)
    return keepers


def assert_sound(found, X, threshold):
    points, dropped = unit(X), ~found.keep
    cosines = (points * points[found.keeper]).sum(axis=1)
    assert found.keep[found.keeper].all()
    assert (found.similarity >= threshold).all()
    np.testing.assert_allclose(found.similarity[dropped], cosines[dropped], rtol=0, atol=1e-14)
    np.testing.assert_array_equal(np.flatnonzero(found.keep)[found.group], found.keeper)


def copies(n_rows, width, n_originals, noise, seed=0, density=1.0):
    random = np.random.default_rng(seed)
    originals = random.standard_normal((n_originals, width))
    originals *= random.random(originals.shape) < density
    rows = originals[random.integers(n_originals, size=n_rows)]
    return rows + noise * random.standard_normal(rows.shape) * (rows != 0)


def arc(n_rows, step, width=2):
    rows = np.zeros((n_rows, width))
    rows[:, 0], rows[:, 1] = np.cos(np.arange(n_rows) * step), np.sin(np.arange(n_rows) * step)
    return rows


@FORMS
def test_a_chain_is_not_one_group(form):
    found = fm.dedup(form(arc(5, np.radians(20))), np.cos(np.radians(25)))
    assert found.keeper.tolist() == [0, 0, 2, 2, 4]
    assert found.group.tolist() == [0, 0, 1, 1, 2]
    assert found.similarity == pytest.approx([1, 0.93969262, 1, 0.93969262, 1])


@FORMS
@pytest.mark.parametrize("memory_limit", [None, 0])
@pytest.mark.parametrize(("width", "threshold"), [(3, 0.99), (37, 0.9), (37, 0.3), (200, 0.915)])
def test_the_rule_is_followed_exactly(form, memory_limit, width, threshold):
    X = copies(1200, width, 150, 0.3, density=0.5).astype(np.float32)
    scores = np.random.default_rng(1).integers(50, size=len(X))
    found = fm.dedup(form(X), threshold, keep_by=scores, memory_limit=memory_limit)
    order = np.argsort(-scores, kind="stable")
    np.testing.assert_array_equal(found.keeper, reference_keepers(X, threshold, order))
    assert_sound(found, X, threshold)
    assert found.exhaustive and 0 < found.keep.sum() < len(X)


@FORMS
def test_rows_that_drift_are_settled_in_several_rounds(form, monkeypatch):
    monkeypatch.setattr(greedy, "_LEAST_LISTED", 1)
    X, threshold = arc(3000, 0.001, 16), np.cos(0.0605)
    found = fm.dedup(form(X), threshold)
    np.testing.assert_array_equal(found.keeper, np.arange(3000) // 61 * 61)


@FORMS
def test_close_calls_go_by_float64(form):
    X = np.random.default_rng(0).standard_normal((2, 64))
    cosine = unit(X)[0] @ unit(X := X + X[0])[1]
    assert fm.dedup(form(X), cosine - 1e-13).keep.tolist() == [True, False]
    assert fm.dedup(form(X), cosine + 1e-13).keep.tolist() == [True, True]


def test_rows_closer_than_8_bits_can_tell_are_told_apart():
    X = np.concatenate([copies(1500, 64, 1, 0.002), copies(1500, 64, 1500, 0, seed=1)])
    threshold = 1 - 3e-6
    found = fm.dedup(X, threshold)
    np.testing.assert_array_equal(found.keeper, reference_keepers(X, threshold))
    assert 0 < np.count_nonzero(~found.keep) < 1499


@FORMS
def test_a_threshold_of_1_finds_copies_at_any_scale(form):
    X = np.random.default_rng(0).random((50, 20))
    found = fm.dedup(form(np.concatenate([X, X, X * 3e80, X * 1e-200, -X])), 1)
    assert found.keeper.tolist() == [*range(50)] * 4 + [*range(200, 250)]


@FORMS
@pytest.mark.parametrize("memory_limit", [None, 0])
def test_rows_of_zeros_are_kept_and_counted(form, memory_limit):
    X = np.array([[0, 0], [1, 1], [0, 0], [2, 2]])
    found = fm.dedup(form(X), 0.1, memory_limit=memory_limit)
    assert (found.keeper.tolist(), found.n_zero_rows) == ([0, 1, 2, 1], 2)
    assert fm.dedup(form(X * 0), 0.1, memory_limit=memory_limit).keep.all()


def test_sparse_rows_may_repeat_terms_and_be_very_wide():
    X = sparse.csr_array(([1.0, 1, 2, 2, 0, 2], [9, 9, 2**26, 2**26, 5, 9], [0, 3, 6]), (2, 2**27))
    assert fm.dedup(X, 1).keep.tolist() == [True, False]
    assert X.indices.tolist() == [9, 9, 2**26, 2**26, 5, 9]


def test_many_sparse_shelves_give_the_same_result():
    X = copies(6000, 300, 3000, 0.2, density=0.02)
    expected, found = (fm.dedup(sparse.csr_array(X), 0.97, memory_limit=m) for m in (None, 0))
    np.testing.assert_array_equal(found.keeper, expected.keeper)
    np.testing.assert_array_equal(found.keeper, fm.dedup(X, 0.97).keeper)


def test_clusters_miss_little_whatever_the_threads_and_memory(tmp_path):
    X = copies(24_000, 24, 12_000, 0.15).astype(np.float32)
    X[::1000] = 0
    scores = np.random.default_rng(2).random(len(X))
    found, every = (fm.dedup(X, 0.95, keep_by=scores, probes=probes) for probes in (8, "all"))
    assert_sound(found, X, 0.95)
    assert every.exhaustive and not found.exhaustive
    assert (~found.keep).sum() > 0.99 * (~every.keep).sum() > 10_000
    assert fm.dedup(X, 0.95, keep_by=scores, probes=1).keep.sum() > found.keep.sum()
    np.save(tmp_path / "X.npy", X)
    for source, options in ((X, {"n_threads": 1}), (tmp_path / "X.npy", {"memory_limit": "6MB"})):
        other = fm.dedup(source, 0.95, keep_by=scores, **options)
        np.testing.assert_array_equal(other.keeper, found.keeper)
        np.testing.assert_array_equal(other.similarity, found.similarity)


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("memory_limit", [None, "12MB"])
def test_a_huge_group_is_one_group_and_takes_linear_work(noise, memory_limit, monkeypatch):
    n_offered, match_rows = [], dense.match_rows

    def counting(*arguments):
        n_offered.append(arguments[-1] - arguments[-2])
        return match_rows(*arguments)

    monkeypatch.setattr(dense, "match_rows", counting)
    X = copies(100_000, 32, 1, noise).astype(np.float32)
    X[1::50] = copies(2000, 32, 10**5, 1, seed=1)
    found = fm.dedup(X, 0.98, memory_limit=memory_limit)
    assert np.count_nonzero(found.keeper == 0) == 98_000 and found.keep[1::50].all()
    assert sum(n_offered) < 10 * len(X)


def test_a_huge_sparse_group_is_settled_by_one_search(monkeypatch):
    n_asked, search = [], shelves.Search.__call__
    monkeypatch.setattr(
        shelves.Search, "__call__", lambda *all: n_asked.append(len(all[1])) or search(*all)
    )
    found = fm.dedup(sparse.csr_array(copies(200_000, 8, 1, 0.01)), 0.99)
    assert found.keep.sum() == 1 and sum(n_asked) == 200_000


def test_memory_stays_far_below_the_rows(tmp_path):
    X = copies(40_000, 256, 30_000, 0.05).astype(np.float32)
    np.save(tmp_path / "X.npy", X)
    expected = fm.dedup(X, 0.95)
    tracemalloc.start()
    found = fm.dedup(tmp_path / "X.npy", 0.95, memory_limit="30MB", scratch_dir=tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.keeper, expected.keeper)
    assert peak < 0.6 * X.nbytes and [path.name for path in tmp_path.iterdir()] == ["X.npy"]


@FORMS
def test_a_bad_value_is_named(form):
    X = np.ones((3000, 20))
    X[2345, 7] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2345, column 7"):
        fm.dedup(form(X), 0.9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 95}, "'threshold' parameter must be a cosine similarity"),
        ({"threshold": np.nan}, "'threshold'"),
        ({"probes": 0}, "'probes'"),
        ({"keep": "lowest"}, "needs keep_by"),
        ({"keep_by": [1, 2]}, "keep_by has 2 values, but X has 3 rows"),
        ({"keep_by": "score"}, "no column 'score'"),
        ({"keep_by": [1, "a", 2]}, "one value for each row"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fm.dedup(np.eye(3), **{"threshold": 0.9} | options)


def test_a_frame_is_compared_without_its_id_and_its_score():
    columns = {"id": list("abcd"), "x": [1.0, 2, 3, 0], "y": [1.0, 2, 3, 5]}
    frame = pd.DataFrame(columns | {"score": [np.nan, -900, 70, 1]})
    for keep, kept in (("highest", "c"), ("lowest", "b")):
        with pytest.warns(UserWarning, match="'id' .looks like an id"):
            table = fm.dedup(frame, 0.999, keep_by="score", keep=keep).to_arrow()
        expected = [None if name in (kept, "d") else kept for name in "abcd"]
        assert table["duplicate_of"].to_pylist() == expected


def test_the_command_keeps_the_latest_across_shards(command):
    for name, ids, days in (("1", ["a", "b"], [3, 1]), ("2", ["c", "=d()"], [2, 9])):
        days = pa.array(days, pa.int32()).cast(pa.date32())
        columns = {"id": ids, "vector": [[1.0, 0.0], [0.0, 2.0]], "day": days}
        parquet.write_table(pa.table(columns), f"{name}.parquet")
    done = command("dedup *.parquet --threshold 0.9 --keep-by day -o out.csv --json")
    assert json.loads(done.out)["n_dropped"] == 2
    assert pd.read_csv("out.csv").astype(object).fillna("").values.tolist() == [
        ["a", 0, True, "", ""],
        ["b", 1, False, "'=d()", 1],
        ["c", 0, False, "a", 1],
        ["'=d()", 1, True, "", ""],
    ]


def test_the_command_takes_raw_text(command):
    texts = [
        "The council approved the new bridge over the river on Monday",
        "",
        "the council APPROVED the new bridge over the river on Monday!",
        "Tomatoes need sun and water",
        "",
        "The council approved the new bridge over the river on Monday night",
    ]
    days = ["2024-01-02", "", "2024-03-01", "2024-01-01", "2024-01-01", ""]
    pd.DataFrame({"id": list("abcdef"), "body": texts, "day": days}).to_csv("a.csv", index=False)
    done = command("dedup a.csv --text-column body --threshold 0.85 --keep-by day -o out.parquet")
    assert "Kept 4 of 6 rows" in done.out and "Empty documents" in done.err
    assert "cluster 0" not in done.err
    table = parquet.read_table("out.parquet")
    assert table["duplicate_of"].to_pylist() == ["c", None, None, None, None, "c"]
    assert fm.dedup(fm.documents(texts), 0.85).keeper.tolist() == [0, 1, 0, 3, 4, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--threshold 2", "--threshold"),
        ("--threshold 0.9 -o a.csv", "also an input"),
        ("--threshold 0.9 -o b.npy", "must end in"),
        ("--threshold 0.9 --keep-by nothing", "no column 'nothing'"),
        ("--threshold 0.9 --workers 2", "--workers"),
        ("--threshold 0.9 --weight-column x", "Weights play no part"),
    ],
)
def test_the_command_refuses(command, flags, message):
    pd.DataFrame({"x": [0.5, 1], "y": [0.25, 3]}).to_csv("a.csv", index=False)
    done = command(f"dedup a.csv {flags}")
    assert done.failed and message in done.err


def test_the_command_does_without_scikit_learn(tmp_path):
    (tmp_path / "a.csv").write_text("id,x,y,score\na,1.5,2.5,1\nb,3,5,2\n")
    code = (
        "import sys; from fleetmeans.cli.app import app;"
        "line = 'dedup a.csv --threshold 0.9 --keep-by score -o b.parquet';"
        "app(line.split(), standalone_mode=False);"
        "print({'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "Kept 1 of 2" in done.stdout and done.stdout.endswith("set()\n")
