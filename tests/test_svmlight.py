"""Reading SVM-light text and SciPy's `.npz` files."""

import os
import threading
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from fleetmeans.data.reading import loading, svmlight
from fleetmeans.io.svmlight import TokenError, parse_line

PLAIN = b"1 1:0.5 3:2\n-1 0:7\n2.5\n0 2:-1e-3 3:4\n"
ROWS = [[0, 0.5, 0, 2], [7, 0, 0, 0], [0, 0, 0, 0], [0, 0, -0.001, 4]]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["one piece", "many pieces"])
def pieces(request, monkeypatch):
    if request.param == "many pieces":
        monkeypatch.setattr(svmlight, "_PIECE_BYTES", 5)


def read_rows(path):
    return loading.read_rows(path, print)


def read(text, **options):
    Path("rows.txt").write_bytes(text)
    return svmlight.read_svmlight(Path("rows.txt"), **options)


SPELLINGS = {
    "plain": PLAIN,
    "no last line end": PLAIN[:-1],
    "trailing spaces": PLAIN.replace(b"\n", b" \n"),
    "CRLF": PLAIN.replace(b"\n", b"\r\n"),
    "CR": PLAIN.replace(b"\n", b" # note\r"),
    "BOM": b"\xef\xbb\xbf" + PLAIN,
    "tabs and indents": b" " + PLAIN.replace(b" ", b"\t ").replace(b"\n", b"\n\t"),
    "blank lines": b"\n" + PLAIN.replace(b"\n", b"\n \n\r\n"),
    "comments": b"# 1 9:9\n" + PLAIN.replace(b"\n", b"#8:8 \xff # \n  # 1 7:7\n"),
    "qid": b"1 qid:3 1:0.5 3:2\n-1 qid:a 0:7\n2.5 qid:4\n0\tqid:5\t2:-1e-3 3:4\n",
    "unsorted": b"1 3:2 1:0.5\n-1 0:7\n2.5\n0 3:4 2:-1e-3\n",
    "other numerals": b"+1 01:.5 3:2.\n-1.0 0:+7E0\n25e-1\n0 2:-0.0010 000000003:0.04e+2\n",
    "beyond the kernel": b"1 3:2 1:5e-000000001\n-1 0:7\n2.5\n0 2:-1e-3 00000000000000000003:4\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_rows(spelling, pieces):
    text = SPELLINGS[spelling]
    rows, labels, comments = read(text + (b"\n" + text[-len(text.lstrip(b"\xef\xbb\xbf")) :]) * 9)
    assert isinstance(rows, sparse.csr_array) and rows.indices.dtype == np.int32
    assert rows.toarray().tolist() == ROWS * 10
    assert rows.indices.tolist() == [1, 3, 0, 2, 3] * 10
    assert labels.tolist() == [1, -1, 2.5, 0] * 10 and comments is None


def test_comments_stay_with_their_rows(pieces):
    text = b"# title\n1 1:1 # first\r\n\n2 1:1\n3#third # more\n" * 9
    assert read(text, with_comments=True).comments == [b"# first", b"", b"#third # more"] * 9


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_large_file_equals_scikit_learn(n_threads):
    X = sparse.random_array((20_000, 3000), density=0.005, format="csr", random_state=0)
    order = np.arange(X.shape[0])
    dump_svmlight_file(X, order, "rows.txt", query_id=order // 7, comment="made for a test")
    expected, _ = load_svmlight_file("rows.txt", zero_based=True)
    rows, labels, _ = svmlight.read_svmlight(Path("rows.txt"), n_threads)
    assert rows.shape == expected.shape and (rows != expected).nnz == 0
    np.testing.assert_array_equal(labels, order)


def numerals():
    random = np.random.default_rng(0)
    anywhere = random.integers(0x7FE << 52, size=3000).view(np.float64)
    floats = [*anywhere.tolist(), *(random.random(3000) * 10.0 ** random.integers(-9, 20, 3000))]
    for value in map(float, floats):
        yield from (repr(value), f"{-value:.6g}", f"{value:.16g}", f"{value:.18e}", f"{value:.30f}")
        half_way = (Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2
        yield from (f"{half_way:.{digits}e}" for digits in (16, 17, 18, 19, 27))
    yield from (str(2**power + near) for power in range(52, 70) for near in range(-3, 1030))
    yield from ("-0", "0e999", "1e-999", "1e22", "1e23", "4.9e-324", "0." + "0" * 400 + "1e401")


def test_numbers_are_rounded_as_python_rounds_them():
    texts = list(numerals())
    rows, labels, _ = read("".join(f"{text} 0:{text}\n" for text in texts).encode())
    expected = np.array([float(text) for text in texts])
    assert rows.data.tobytes() == labels.tobytes() == expected.tobytes()


def test_full_precision_stays_in_compiled_code(monkeypatch):
    monkeypatch.setattr(svmlight, "parse_line", None)
    values = (np.random.default_rng(0).standard_normal(5000) * 1e-3).tolist()
    read("".join(f"1 qid:1 2:{v!r} 1:{v:.18e} 3:{v:.25f} # a:b\r\n\n" for v in values).encode())


def test_the_largest_id():
    rows = read(b"1 2147483647:2 12345678:1").rows
    assert rows.shape == (1, 2**31) and rows.indices.tolist() == [12345678, 2**31 - 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1:2 3:4", "'1:2' is not a label"),
        ("spam 1:2", "'spam' is not a label"),
        ("1,2 1:2", "'1,2' is not a label"),
        ("nan 1:2", "'nan' is not a label"),
        ("1 1:2 3", "'3' is not of the form id:value"),
        ("1 1 :2", "'1' is not of the form id:value"),
        ("1 1: 2", "'1:' has a value that"),
        ("1 1:2:3", "'1:2:3' has a value that"),
        ("1 1:2,5", "'1:2,5' has a value that"),
        ("1 1:2.5.1:3", "'1:2.5.1:3' has a value that"),
        ("1 1:1e", "'1:1e' has a value that"),
        ("1 1:.", "'1:.' has a value that"),
        ("1 1:1_0", "'1:1_0' has a value that"),
        ("1 1:nan", "'1:nan' has a value that is not a finite number"),
        ("1 1:-inf", "'1:-inf' has a value that is not a finite number"),
        ("1 1:1e999", "'1:1e999' has a value that is not a finite number"),
        ("1 :2", "':2' has an id that"),
        ("1 -1:2", "'-1:2' has an id that"),
        ("1 1.0:2", "'1.0:2' has an id that"),
        ("1 2147483648:2", "'2147483648:2' has an id that is not a whole number from 0 to"),
        ("1 18446744073709551617:2", "'18446744073709551617:2' has an id that"),
        ("1 4:1 4:2", "'4:2' repeats the id 4"),
        ("1 4:1 2:1 04:2", "'04:2' repeats the id 4"),
        ("1 1:2 qid:3", "'qid:3' is not one qid:name directly after the label"),
        ("1 qid: 1:2", "'qid:' is not one qid:name"),
        ("1 1:" + "x" * 99, f"'1:{'x' * 38}...' has a value that"),
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_the_first_fault_is_named(line, message, line_end, pieces):
    text = b"# title\n\n" + PLAIN * 5 + line.encode() + b"\n" + PLAIN * 5 + b"later fault\n"
    with pytest.raises(ValueError) as raised:
        read(text.replace(b"\n", line_end))
    assert str(raised.value).startswith(f"rows.txt, line 23: {message}")


def test_the_kernel_accepts_what_the_slow_parser_accepts():
    random = np.random.default_rng(0)
    alphabet = list(b"0123456789 \t:.e+-#qid\0\xb0/")
    for _ in range(3000):
        line = bytearray(b"-1.5 qid:7 12:0.25 3:1e-2 45:123456789.123456789 #c")
        for at in random.integers(len(line) - 3, size=random.integers(1, 4)):
            line[at : at + random.integers(2)] = random.choice(
                alphabet, random.integers(2)
            ).tolist()
        try:
            expected = parse_line(bytes(line))
        except TokenError:
            expected = None
        if expected is None:
            with pytest.raises(ValueError, match="line 1: |no rows"):
                read(line)
            continue
        rows, labels, _ = read(line)
        assert (labels[0], dict(zip(rows.indices, rows.data, strict=True))) == expected


@pytest.mark.parametrize("text", [b"", b"\n\n", b"# nothing"])
def test_no_rows(text):
    with pytest.raises(ValueError, match="rows.txt has no rows"):
        read(text)


def test_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[PLAIN], daemon=True).start()
    assert read_rows(Path("pipe")).toarray().tolist() == ROWS


@pytest.mark.parametrize("name", ["X.npz", "X"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_npz_in_every_layout(kind, layout, name):
    with open(name, "wb") as file:
        sparse.save_npz(file, kind(ROWS).asformat(layout))
    rows = read_rows(Path(name))
    assert isinstance(rows, sparse.csr_array) and rows.toarray().tolist() == ROWS


@pytest.mark.parametrize(
    "damage",
    [
        {"indices": [0, 1, 3]},
        {"indices": [0, -1, 2]},
        {"indptr": [0, 9, 0, 0]},
        {"indptr": np.array([0, 2**31 - 1, -(2**31) + 9, 3], np.int32)},
        {"indptr": [0, 1, 2, 4]},
        {"indptr": [0, 3]},
        {"format": "csc", "indices": [0, 1, 3]},
        {"format": "coo", "row": [0, 1, 7], "col": [0, 1, 2]},
        {"format": "bsr", "data": np.ones((3, 2, 1)), "shape": [7, 3]},
        {"format": "lil"},
        {"data": np.array([1, 2, 3], object)},
        {"shape": [3], "indptr": [0, 3], "_is_array": True},
    ],
)
def test_a_damaged_npz_is_refused(damage):
    members = {"format": "csr", "shape": [3, 3], "data": [1.0, 2, 3]}
    members |= {"indices": [0, 1, 2], "indptr": [0, 1, 2, 3]}
    np.savez("X.npz", **members)
    assert read_rows(Path("X.npz")).sum() == 6
    np.savez("X.npz", **members | damage)
    with pytest.raises(ValueError, match="X.npz is not a readable SciPy .npz file"):
        read_rows(Path("X.npz"))
