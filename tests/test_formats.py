"""Every format gives the same rows, or an error that says where it is damaged."""

import gzip
import json
import os
import threading
from pathlib import Path

import fsspec
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import fleetmeans
from fleetmeans import Dataset, KMeans
from fleetmeans.data.memory import Budget
from fleetmeans.data.reading.loading import spooled
from fleetmeans.data.reading.reader import Reader

X = np.random.default_rng(0).integers(1, 100, (3000, 6)).astype(np.float32)
NAMES = list("abcdef")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def vectors(rows, kind=None):
    return pa.table({"v": pa.array(rows.tolist(), kind or pa.list_(pa.float32()))})


def numbers(rows):
    return pa.table(list(rows.T), NAMES[: rows.shape[1]])


def vecs(dtype):
    def write(path, rows):
        width = np.int32(rows.shape[1]).tobytes()
        Path(path).write_bytes(b"".join(width + row.tobytes() for row in rows.astype(dtype)))

    return write


def binary(dtype):
    return lambda path, rows: Path(path).write_bytes(
        np.uint32(rows.shape).tobytes() + rows.astype(dtype).tobytes()
    )


def hdf5(path, rows):
    with h5py.File(path, "w") as file:
        file["group/train"] = rows


def lines(form, opener=open):
    def write(path, rows):
        with opener(path, "wt") as file:
            file.writelines(form(row) + "\n" for row in rows.tolist())

    return write


def stream(path, rows):
    with pa.ipc.new_stream(path, vectors(rows).schema) as writer:
        writer.write(vectors(rows))


def svmlight(row):
    return "1 " + " ".join(f"{j}:{value}" for j, value in enumerate(row))


WRITERS = {
    "npy": np.save,
    "fortran.npy": lambda path, rows: np.save(path, np.asfortranarray(rows)),
    "swapped.npy": lambda path, rows: np.save(path, rows.astype(">f8")),
    "npz": np.savez_compressed,
    "fortran.npz": lambda path, rows: np.savez(path, np.asfortranarray(rows)),
    "parquet": lambda path, rows: pq.write_table(vectors(rows), path, 500),
    "fixed.PARQUET": lambda path, rows: pq.write_table(
        vectors(rows, pa.list_(pa.float64(), rows.shape[1])), path
    ),
    "wide.parquet": lambda path, rows: pq.write_table(numbers(rows), path),
    "feather": lambda path, rows: feather.write_feather(numbers(rows), path),
    "arrow": stream,
    "csv": lambda path, rows: numbers(rows).to_pandas().to_csv(path, index=False),
    "tsv.gz": lambda path, rows: numbers(rows).to_pandas().to_csv(path, sep="\t", index=False),
    "text.csv": lambda path, rows: pd.DataFrame({"v": rows.tolist()}).to_csv(path, index=False),
    "jsonl": lines(lambda row: json.dumps({"v": row})),
    "wide.jsonl": lines(lambda row: json.dumps(dict(zip(NAMES, row, strict=False)))),
    "bare.jsonl": lines(json.dumps),
    "h5": hdf5,
    "fvecs": vecs("f4"),
    "bvecs": vecs("u1"),
    "ivecs": vecs("i4"),
    "fbin": binary("f4"),
    "u8bin": binary("u1"),
    "i8bin": binary("i1"),
    "svm": lines(svmlight),
    "svm.gz": lines(svmlight, gzip.open),
}


def read(source, limit=None, **options):
    reader = Reader(Dataset(source, **options), Budget(limit), 2, lambda _: None)
    values = spooled(reader, None, 0).gathered().values
    return values.toarray() if hasattr(values, "toarray") else values


@pytest.mark.parametrize("limit", [None, 100_000])
@pytest.mark.parametrize("suffix", WRITERS)
def test_shards_are_read_in_natural_order_and_may_be_empty(suffix, limit):
    os.mkdir("shards")
    for number, rows in zip((1, 2, 9, 10), np.split(X, [0, 50, 50]), strict=True):
        WRITERS[suffix](f"shards/part-{number}.{suffix}", rows)
    Path("shards/_SUCCESS").touch()
    for source in ("shards", "shards/part-*", Path("shards")):
        np.testing.assert_array_equal(read(source, limit), X)


@pytest.mark.parametrize("suffix", WRITERS)
def test_remote_files(suffix):
    WRITERS[suffix](f"rows.{suffix}", X)
    fsspec.filesystem("memory").put(f"rows.{suffix}", f"/{suffix}/rows.{suffix}")
    for url in (f"memory://{suffix}", f"memory://{suffix}/*", f"file://{Path.cwd()}/rows.{suffix}"):
        np.testing.assert_array_equal(read(url), X)


def test_a_question_mark_begins_a_query_only_on_the_web():
    Path("why?.csv").write_text("a,b\n1.5,2.5\n")
    assert read("why?.csv").tolist() == [[1.5, 2.5]]
    fsspec.filesystem("memory").pipe("/http-logs/1/rows.csv", b"a,b\n3.5,4.5\n")
    assert read("memory://http-logs/?/rows.csv").tolist() == [[3.5, 4.5]]


@pytest.mark.parametrize("suffix", [name for name in WRITERS if name != "svm"])
def test_a_truncated_file_is_named(suffix):
    WRITERS[suffix](name := f"rows.{suffix}", X)
    os.truncate(name, os.path.getsize(name) - 13)
    with pytest.raises(ValueError, match=f"^{name}"):
        read(name)


@pytest.mark.parametrize("suffix", [name for name in WRITERS if "svm" not in name])
def test_a_shard_of_another_width_is_named_before_any_row_is_read(suffix):
    WRITERS[suffix](f"1.{suffix}", X)
    WRITERS[suffix](f"2.{suffix}", X[:, :5])
    with pytest.raises(ValueError, match=rf"^2.{suffix} has .*5.*, but 1.{suffix} has 6"):
        Reader(Dataset(f"*.{suffix}"), Budget(), 2, print)


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        (None, "the value is missing"),
        ([1, 2], "it has 2 values, but the first row has 6"),
        ([1, 2, None, 4, 5, 6], "a value is missing"),
        ([1, 2, float("nan"), 4, 5, 6], "it contains NaN"),
    ],
)
def test_null_and_ragged_vectors_are_placed(cell, fault):
    cells = X.tolist()
    cells[2345] = cell
    pq.write_table(pa.table({"v": cells}), "rows.parquet", 500)
    Path("rows.jsonl").write_text("\n" + "".join(json.dumps({"v": row}) + "\n" for row in cells))
    for name, place in (("rows.parquet", "row 2345"), ("rows.jsonl", "line 2347")):
        with pytest.raises(ValueError, match=f"^{name}, {place}, column 'v': {fault}"):
            read(name, 100_000)


def test_headers_that_lie():
    Path("big.fbin").write_bytes(np.uint32([4_000_000_000, 6]).tobytes() + X.tobytes())
    with pytest.raises(ValueError, match="big.fbin .* 4,000,000,000 rows: it ends in row 3000"):
        read("big.fbin")
    vecs("f4")("rows.fvecs", X)
    with open("rows.fvecs", "r+b") as file:
        file.seek(28 * 2000)
        file.write(b"\7")
    with pytest.raises(ValueError, match="rows.fvecs, row 2000: it says that it has 7 values"):
        read("rows.fvecs")
    with open("twice.npy", "wb") as file:
        np.save(file, X)
        np.save(file, X)
    with pytest.raises(ValueError, match="several arrays"):
        read("twice.npy")


def test_nothing_is_unpickled():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    trap = np.array([[Trap()]])
    np.save("trap.npy", trap)
    np.savez("trap.npz", trap)
    np.savez("sparse.npz", format=trap, shape=trap)
    for name in ("trap.npy", "trap.npz", "sparse.npz"):
        with pytest.raises(ValueError, match=f"^{name}"):
            read(name)
    assert not os.path.exists("sprung")


def test_raw_rows_misnamed_npy():
    X.tofile("raw.npy")
    with pytest.raises(ValueError, match="raw.npy .* no NumPy header.* --dim and --dtype"):
        read("raw.npy")
    np.testing.assert_array_equal(read("raw.npy", dim=6, dtype="float32"), X)
    with pytest.raises(ValueError, match="cut short in row 2571, or does not hold rows of 7"):
        read("raw.npy", dim=7, dtype="float32")


def test_arrays_in_a_container_are_chosen_by_name(command):
    with h5py.File("sets.h5", "w") as file:
        file.update(train=X, test=X[:9], ids=[f"d{n}" for n in range(3000)], w=np.arange(3000) % 2)
    assert "test (9, 6), train (3000, 6)" in command("fit sets.h5 -k 3").err
    command(
        "fit sets.h5 -k 3 --seed 0 --columns train --id-column ids --weight-column w --labels L.csv"
    )
    expected = KMeans(3, random_state=0).fit_predict(X, sample_weight=np.arange(3000) % 2)
    written = pd.read_csv("L.csv")
    assert written.cluster.tolist() == expected.tolist() and written.id[7] == "d7"


def test_arrow_data():
    pq.write_table(vectors(X), "rows.parquet", 700)
    table, data_set = vectors(X), pyarrow.dataset.dataset("rows.parquet")
    sources = table, table.to_batches()[0], table.to_reader(700), table["v"], data_set, numbers(X)
    expected = KMeans(4, random_state=0).fit_predict(X)
    for source in (*sources, data_set.scanner(), lambda: numbers(X).to_batches(700)):
        np.testing.assert_array_equal(KMeans(4, random_state=0).fit_predict(source), expected)


@pytest.mark.parametrize("limit", ["1GB", "200KB"])
@pytest.mark.parametrize("suffix", ["parquet", "csv", "tsv"])
def test_tables_of_labels(command, suffix, limit):
    ids = [f"{n:05}" for n in range(3000)]
    pq.write_table(vectors(X).append_column("key", pa.array(ids)), "rows.parquet", 500)
    options = f"--id-column key --top 2 --memory-limit {limit}"
    command(f"fit rows.parquet -k 5 --model M --labels F.{suffix} {options}")
    command(f"predict M rows.parquet --labels P.{suffix} {options}")
    labels, squares = fleetmeans.load("M").assign(X, 2)
    for name in (f"F.{suffix}", f"P.{suffix}"):
        separator = "\t" if suffix == "tsv" else ","
        written = (
            pd.read_parquet(name)
            if suffix == "parquet"
            else pd.read_csv(name, sep=separator, dtype={"id": str})
        )
        assert list(written) == ["id", "cluster", "distance", "cluster_2", "distance_2"]
        assert written.id.tolist() == ids
        np.testing.assert_array_equal(written[["cluster", "cluster_2"]], labels)
        np.testing.assert_allclose(written[["distance", "distance_2"]], np.sqrt(squares))
    command(f"predict M rows.parquet --labels P.npy {options}")
    np.testing.assert_array_equal(np.load("P.npy"), labels)


def test_balanced_labels_keep_their_own_distances(command):
    np.save("X.npy", X)
    command("fit X.npy -k 5 --max-cluster-size 600 --labels L.csv --centers C.npy")
    written = pd.read_csv("L.csv")
    assert written.cluster.value_counts().max() == 600 and written.id.tolist() == list(range(3000))
    np.testing.assert_allclose(
        written.distance, np.linalg.norm(X - np.load("C.npy")[written.cluster], axis=1), 1e-5
    )


@pytest.mark.parametrize("suffix", ["npy", "fvecs", "csv"])
def test_centres_read_back_as_a_start(command, suffix):
    pq.write_table(numbers(X), "rows.parquet")
    command(f"fit rows.parquet -k 5 --tol 0 --model M --centers C.{suffix}")
    np.testing.assert_array_equal(read(f"C.{suffix}"), fleetmeans.load("M").cluster_centers_)
    assert json.loads(command(f"fit rows.parquet -k 5 --init C.{suffix} --json").out)["n_iter"] == 1


def test_outputs_never_replace_a_shard(command):
    np.save("a.npy", X)
    np.save("b.npy", X)
    assert "it is also an input" in command("fit *.npy -k 2 --labels b.npy").err
    Path("c.csv").write_text("1,2\n3,4\n")
    assert "holds csv and npy files" in command("fit . -k 2").err


def test_a_glob_reads_each_file_once_and_no_hidden_one():
    os.makedirs("g/a/_temporary")
    for name in ("g/a/rows.npy", "g/a/_temporary/rows.npy", "g/_rows.npy"):
        np.save(name, X)
    for pattern in ("g/**", "g/*", "g/**/*.npy", "g/_r*"):
        assert len(read(pattern)) == len(X)


def test_parquet_through_a_pipe():
    pq.write_table(vectors(X), "rows.parquet", 20)
    os.mkfifo("pipe")
    contents = Path("rows.parquet").read_bytes()
    threading.Thread(target=Path("pipe").write_bytes, args=[contents], daemon=True).start()
    np.testing.assert_array_equal(read("pipe", 100_000), X)


def test_ids_of_every_kind_keep_their_text(command):
    def ids_written(name):
        done = command(f"fit {name} -k 1 --columns v --id-column key --labels L.csv")
        return done.err if done.failed else pd.read_csv("L.csv", dtype=str).id.tolist()

    for name, keys in {"a": ["1.10", "2.0"], "b": ["1", "2"], "b2": ['"007"']}.items():
        Path(f"{name}.jsonl").write_text(
            "".join(f'{{"key": {key}, "v": [1, 2]}}\n' for key in keys)
        )
    assert ids_written("a.jsonl") == ["1.10", "2.0"]
    assert "ids in b.jsonl are int64, but in b2.jsonl they are string" in ids_written("b*.jsonl")
    for kind, cell, text in (
        (pa.binary(16), b"\xff" * 16, "ffffffff-ffff-ffff-ffff-ffffffffffff"),
        (pa.binary(), b"\xff\1", "ff01"),
        (pa.string_view(), "007", "007"),
    ):
        feather.write_feather(
            vectors(X[:1]).append_column("key", pa.array([cell], kind)), "r.arrow"
        )
        assert ids_written("r.arrow") == [text]
