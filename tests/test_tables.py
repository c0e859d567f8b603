"""Tables as people save them."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fleetmeans
from fleetmeans import Dataset, KMeans
from fleetmeans.data.memory import Budget
from fleetmeans.data.reading.loading import spooled
from fleetmeans.data.reading.reader import Reader

ROWS = [[1.5, 20], [2.25, 31], [8.5, 20], [9.75, 47]]
CLEAN = "size,age\n1.5,20\n2.25,31\n8.5,20\n9.75,47\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, limit=None, name="t.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    notes = []
    reader = Reader(Dataset(name, **options), Budget(limit), 2, notes.append)
    return (
        spooled(reader, None, 0).gathered().values.tolist(),
        reader.columns.names,
        " ".join(notes),
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        "\ufeff" + GERMAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("age,", "age"),
        CLEAN.replace("\n", "\n\n , \n  \n"),
        CLEAN.rstrip(),
        "# " + CLEAN,
        "Survey of 2024\n\n" + CLEAN,
        "Survey of 2024,\n,\n" + CLEAN,
        "Survey, first wave\n" + CLEAN,
        "sep=;\n" + GERMAN,
        '"size","age"\n"1,5","20"\n"2,25","31"\n"8,5","20"\n"9,75","47"\n',
        pd.DataFrame(ROWS, columns=["size", "age"]).to_csv(),
        'size,age\n"r1",1.5,20\n"r2",2.25,31\n"r3",8.5,20\n"r4",9.75,47\n',
    ],
)
def test_every_spelling_gives_the_clean_result(text):
    assert read(text)[:2] == (ROWS, ["size", "age"])


@pytest.mark.parametrize("text", [CLEAN, GERMAN])
@pytest.mark.parametrize("title", ["", "Survey of 2024\n"])
def test_no_header(text, title):
    assert read(title + text.partition("\n")[2])[:2] == (ROWS, None)


def test_decimal_commas_do_not_pass_for_separators():
    assert read("x;name;n\n1,50;sa;1\n;;\n9,0;b;2\n")[:2] == ([[1.5, 1], [9, 2]], ["x", "n"])


def test_numbers_as_names():
    frame = pd.DataFrame(np.arange(12).reshape(4, 3) + 0.5)
    for index in (False, True):
        assert read(frame.to_csv(index=index))[:2] == (frame.values.tolist(), ["0", "1", "2"])
    assert read("id,400,410\n7,0.5,1.5\n9,2.5,3.5\n")[:2] == (
        [[0.5, 1.5], [2.5, 3.5]],
        ["400", "410"],
    )
    assert read('a,"[1, 2]"\nb,"[3, 4]"\n')[0] == [[1, 2], [3, 4]]
    assert read("0,1,2\n3,4,7\n", header=False)[0] == [[0, 1, 2], [3, 4, 7]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("8.5", "big"), "t.csv, line 4, column 'size': 'big' is not a number"),
        (CLEAN.replace("1.5", "big"), "t.csv, line 2, column 'size': 'big' is not a number"),
        ("\n\n" + CLEAN.replace("31", ""), "t.csv, line 5, column 'age': the value is missing"),
        (CLEAN.replace("31", "NA"), "line 3, column 'age': the value is missing"),
        (CLEAN.replace("31", "inf"), "line 3, column 'age': it contains infinity"),
        (CLEAN + "1,2,3\n", "t.csv, line 6: it has 3 cells, but the header has 2"),
        (
            "1\n" + CLEAN.partition("\n")[2],
            "t.csv, line 2: it has 2 cells, but the first row has 1",
        ),
        (GERMAN.replace("8,5", "1.234"), "'1.234' is not a number with ',' as the decimal mark"),
        ("a\tb\n1,234\t5\n2,500\t7\n", "'1,234' may have a decimal mark or a thousands separator"),
        ("a;b\n1.234;5\n2.500;7\n", "'1.234' may have a decimal mark or a thousands separator"),
        ("size\n1,5\n2,25\n", "may name one column with decimal commas"),
        ("0,1,2\n3,4,7\n", "line 1 may be a header or a row"),
        ("400,410\n" + "0.5,1.5\n" * 4, "line 1 may be a header or a row"),
        ("0,1\n" + "5,7\n" * 4, "line 1 may be a header or a row"),
        ("0,1\n", "t.csv has no rows"),
        ("name,city\nAl,Rome\n", "no column of numbers"),
        ("k,x\na,1.5\nb,2\nTotal,3.5\n\n", "line 4: the last row is marked 'Total'"),
        ("size,age\n", "t.csv has no rows"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.replace("size", "größe").encode("cp1252"), "not UTF-8 text"),
    ],
)
def test_faults_and_doubts_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_long_files_with_quoted_line_ends():
    notes = ['say "hi",\nand\n\ngo', '5" disk', ",\n,", ""]
    with open("long.csv", "w", newline="") as file:
        csv.writer(file).writerows([["x", "note"], *([n / 2, notes[n % 4]] for n in range(30_000))])
    text = Path("long.csv").read_bytes().replace(b'"5"" disk"', b'5" disk')
    assert read(text, 100_000)[0] == [[n / 2] for n in range(30_000)]
    assert read(gzip.compress(text), name="t.csv.gz")[0] == [[n / 2] for n in range(30_000)]
    line = text.count(b"\n") + 1
    with pytest.raises(ValueError, match=f"line {line}, column 'x': 'oops' is not a number"):
        read(text + b"oops,\n", 100_000)
    with pytest.raises(ValueError, match=f"line {line}: a quote opens a cell and never ends"):
        read(text + b'1,"open\n2,\n', 100_000)


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("ID", [5, 5, 7] * 10, True),
        ("customerId", np.arange(30) * 7 % 31, True),
        ("order_no", np.arange(30) ** 2, True),
        ("customer", np.arange(30) * 7 % 30 + 100, True),
        ("account", np.arange(30) * 7919 % 9973 + 500_000, True),
        ("ID2", np.arange(30) % 4, True),
        ("humid", np.arange(30) / 7, False),
        ("price_index", np.arange(30) % 9, False),
        ("income", np.arange(30) * 7919 % 9973 * 20, False),
    ],
)
def test_ids_are_left_out_and_named(name, values, is_id):
    frame = pd.DataFrame({"x": np.arange(30) / 3, name: values, "city": "Rome"})
    _, names, notes = read(frame.to_csv(index=False))
    assert names == (["x"] if is_id else ["x", name])
    assert "'city' (not numbers)" in notes and (f"{name!r} (looks like an id)" in notes) == is_id
    assert read(frame.to_csv(index=False), columns=[name, "X"])[1] == [name, "x"]


def test_ids_keep_their_text_and_formulas_stay_text(command):
    ids = [
        "007",
        "1e5",
        "NA",
        "",
        " a,b ",
        "-12",
        "@name",
        "12345678901234567890",
        "=1+1",
        "+SUM(A1)",
    ]
    pd.DataFrame({"x": np.arange(10) / 2, "key": ids}).to_csv("t.csv", index=False)
    assert "2 cells" in command("fit t.csv -k 2 --id-column key --labels L.csv --model M").err
    with open("L.csv", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [*ids[:8], "'=1+1", "'+SUM(A1)"]
    command("predict M t.csv --id-column key --labels L.parquet")
    assert pd.read_parquet("L.parquet").id.tolist() == ids


def test_predict_matches_columns_by_name(command):
    Path("t.csv").write_text(CLEAN)
    command("fit t.csv -k 2 --model M")
    model = fleetmeans.load("M")
    expected = model.predict(pd.DataFrame(ROWS, columns=["size", "age"])).tolist()
    pd.DataFrame(ROWS, columns=["Size", "AGE"]).assign(more=9.5)[
        ["more", "AGE", "Size"]
    ].to_parquet("o.parquet")
    Path("bare.csv").write_text(CLEAN.partition("\n")[2])
    for source in ("o.parquet", Dataset("o.parquet", columns=["age", "size"]), "bare.csv"):
        assert model.predict(source).tolist() == expected
    Path("other.csv").write_text(CLEAN.replace("age", "year"))
    assert "other.csv has no column 'age'" in command("predict M other.csv").err


def test_shards_match_by_name_and_weights_count():
    Path("1.csv").write_text("x,w,y\n0.5,3,10.5\n")
    Path("2.csv").write_text("W;Y;X\n1;20,5;4,5\n0;99;99\n")
    model = KMeans(1).fit(Dataset("*.csv", weight_column="w"))
    assert (model.cluster_centers_.tolist(), model.feature_names_in_.tolist()) == (
        [[1.5, 13]],
        ["x", "y"],
    )
    Path("2.csv").write_text("w,y,x\n1,2,3\n-1,2,3\n")
    with pytest.raises(ValueError, match="2.csv, line 3, column 'w': a weight must be from 0"):
        model.fit(Dataset("*.csv", weight_column="w"))


def test_a_repeated_name_does_not_take_that_of_another_column():
    Path("t.csv").write_text("a,a.2,a\n1.5,2.5,3.5\n")
    model = KMeans(1).fit("t.csv")
    assert model.feature_names_in_.tolist() == ["a", "a.2", "a.2.2"]
    assert model.cluster_centers_.tolist() == [[1.5, 2.5, 3.5]]
