"""`--output` and `--profile`."""

import gzip
import json
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from fleetmeans import Dataset, KMeans


@pytest.fixture
def model(command):
    """Labels a row 1 if its `x` is above 5."""
    found = KMeans.from_centers(pd.DataFrame({"x": [0.0, 10]}))
    found.save("M")
    return found


@pytest.mark.parametrize(
    "expected",
    [
        "x,name<,cluster>\n1.50,007<,0>\n9e0,=A1<,1>\n",
        "\ufeffx;name;n<;cluster>\r\n1,50;Åsa;1<;0>\r\n\r\n;;<;>\r\n9;b;2<;1>",
        '"x","note"<,"cluster">\n1,"a,""b""\nc\r\n"<,0>\n"9",5" disk<,1>\n\n',
        "Sales by shop\n\nx\tname\tmore<\tcluster>\r1\ta\t<\t0>\r9\tb\u2028\x0cc\t<\t1>\r",
        "x,y<,,cluster>\n1,2,<,0>\n9,2,<,1>\n",
        "x,Cluster<,cluster_2>\n1,7<,0>\r\n9,8<,1>\n",
        "1.5<,0>\n9.5<,1>\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_csv_keeps_every_byte(command, model, expected, encoding):
    expected = expected.lstrip("\ufeff") if encoding == "utf-16" else expected
    Path("t.csv").write_bytes(re.sub("<.*?>", "", expected).encode(encoding))
    result = command(
        "predict M t.csv --output o.csv" + " --encoding utf-16" * (encoding != "utf-8")
    )
    assert Path("o.csv").read_bytes() == re.sub("[<>]", "", expected).encode(encoding)
    assert ("is named 'cluster_2'" in result.err) == ("Cluster" in expected)


def test_json_lines_keep_every_byte(command, model):
    Path("t.jsonl").write_text('{"x": 1.50, "a": {"cluster": "é}"}} \n\n{"b":[1],"x":9}', "utf-8")
    command("predict M t.jsonl --output o.jsonl")
    expected = '{"x": 1.50, "a": {"cluster": "é}"}, "cluster": 0} \n\n{"b":[1],"x":9, "cluster": 1}'
    assert Path("o.jsonl").read_text("utf-8") == expected
    Path("late.jsonl").write_text('{"x":1}\n' * 300 + '{"x":1,"cluster":"mine"}\n')
    assert "--output-column" in command("predict M late.jsonl --output p.jsonl").err
    assert "not in the first lines" in command("predict M late.jsonl --output p.parquet").err
    assert not list(Path().glob("p.*"))


TABLE = pa.table(
    {
        "x": pa.array([1, 9], pa.int8()),
        "price": [Decimal("1.10"), None],
        "tags": [["a"], []],
        "kind": pa.array(["=1+1", "b"]).dictionary_encode(),
        "when": pa.array([0, 1], pa.timestamp("ms", "UTC")),
    }
)


def test_parquet_keeps_its_types(command, model):
    parquet.write_table(TABLE, "t.parquet")
    for name in ("o.parquet", "o.csv", "o.jsonl", "o.arrow"):
        assert not command(f"predict M t.parquet --output {name} --output-column group").failed
    expected = TABLE.append_column("group", pa.array([0, 1], pa.int32()))
    assert parquet.read_table("o.parquet").equals(expected)
    assert pa.ipc.open_file("o.arrow").read_all().to_pylist() == expected.to_pylist()
    assert pd.read_csv("o.csv", dtype=str).iloc[0, :4].tolist() == ["1", "1.10", '["a"]', "'=1+1"]
    assert json.loads(Path("o.jsonl").read_text().splitlines()[1])["group"] == 1


def test_csv_to_parquet_keeps_the_text(model):
    Path("t.csv").write_text("x,zip\n1.50,007\n9,NA\n")
    model.write_table("t.csv", "o.parquet")
    expected = {"x": ["1.50", "9"], "zip": ["007", "NA"], "cluster": [0, 1]}
    assert parquet.read_table("o.parquet").to_pydict() == expected


def test_shards_become_one_file(command, model):
    Path("a.csv").write_text("x,y\n1,a")
    Path("b.csv.gz").write_bytes(gzip.compress(b"x,y\n9,b\n"))
    Path("c.csv").write_text("x,z\n9,b\n")
    command("predict M a.csv b.csv.gz --output o.csv.gz")
    assert gzip.decompress(Path("o.csv.gz").read_bytes()) == b"x,y,cluster\n1,a,0\n9,b,1\n"
    assert "different columns" in command("predict M a.csv c.csv --output o.csv").err


@pytest.mark.parametrize("more", ["", "--memory-limit 300kB", "--max-cluster-size 2000"])
def test_fit_writes_its_labels_and_their_means(command, more):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"share": random.random(6000), "pay": random.lognormal(9, 1, 6000)})
    frame.assign(note='a "b"\nc').to_csv("t.csv", index=False)
    flags = f"--scale standard --labels L.npy --output o.csv --profile P.csv --model M {more}"
    assert not command(f"fit t.csv -k 3 --seed 0 {flags}").failed
    written, profile = pd.read_csv("o.csv"), pd.read_csv("P.csv")
    assert written.drop(columns="cluster").equals(pd.read_csv("t.csv"))
    np.testing.assert_array_equal(written.cluster, np.load("L.npy"))
    groups = frame.groupby(written.cluster)
    np.testing.assert_allclose(profile[["share_2", "pay"]], groups.mean())
    assert profile.n_rows.tolist() == groups.size().tolist()
    if "size" not in more:
        command(f"predict M t.csv --profile Q.csv {more}")
        np.testing.assert_allclose(pd.read_csv("Q.csv"), profile)
    assert "'cluster' (the labels of an earlier fit)" in command("fit o.csv -k 2").err


def test_profile_by_hand(model):
    frame = pd.DataFrame({"x": [1, 3], "w": [3, 1]})
    assert model.profile(Dataset(frame, weight_column="w"), "P.csv").to_pydict() == {
        "cluster": [0, 1],
        "n_rows": [2, 0],
        "weight": [4, 0],
        "share": [1, 0],
        "mean_distance": [1.5, None],
        "x": [1.5, None],
    }
    assert Path("P.csv").read_text().splitlines()[1:] == ["0,2,4,1,1.5,1.5", "1,0,0,0,,"]


def test_refusals_write_nothing(command, model):
    Path("t.csv").write_text("x\n1\n9\n")
    np.save("X.npy", np.eye(3))
    assert "also an input" in command("fit t.csv -k 2 --output t.csv").err
    assert "plain matrix" in command("fit X.npy -k 2 --output o.csv").err
    assert "name a .csv" in command("predict M t.csv --output o.xlsx").err
    assert "name a .csv" in command("predict M t.csv --profile o.npy").err
    with pytest.raises(ValueError, match="also an input"):
        model.write_table("t.csv", "t.csv")
    with pytest.raises(ValueError, match="2 rows for 3 labels"):
        model.write_table("t.csv", "o.csv", labels=[0, 1, 1])
    assert sorted(path.name for path in Path().iterdir()) == ["M", "X.npy", "t.csv"]


def test_a_frames_ids_are_written_back_from_its_index(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "x": [0.0, 1.0, 9.0]})
    model = KMeans(2, random_state=0).fit(indexed := frame.set_index("id"))
    model.write_table(indexed, tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["id"].tolist() == ["a", "b", "c"]
    assert written["cluster"].tolist() == model.labels_.tolist()
    assert model.farthest(frame, 3).ids[-1] == "c"


@pytest.mark.parametrize("flags", ["", "--one-hot b --memory-limit 1kB"])
def test_lines_of_separators_are_counted_once_in_all_files(command, flags):
    Path("t.csv").write_text("a,b\n1,1\n,\n2,2\n\n9,9\n,\n")
    Path("u.csv").write_text("a,b\n,\n" + "1,1\n" * 99)
    warnings = command(f"fit t.csv u.csv -k 2 {flags}").err
    assert re.findall(r"(\d+) rows? ha.* only separators.* first is in (.*)", warnings) == [
        ("3", "t.csv, line 3.")
    ]
