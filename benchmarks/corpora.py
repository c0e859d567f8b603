"""Sparse data sets, built once into the cache and split into training and test rows."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .case import Unavailable
from .datasets import cached, installed

RCV1_ROWS, RCV1_WIDTH, RCV1_TEST_ROWS = 804_414, 47_236, 23_149
_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class Corpus(NamedTuple):
    name: str
    train: sparse.csr_array
    test: sparse.csr_array


def gcide_entries():
    def number(digits):
        return sum(_DIGITS.index(digit) << 6 * place for place, digit in enumerate(digits[::-1]))

    index = installed(Path("/usr/share/dictd/gcide.index"), "dict-gcide")
    text = gzip.decompress(index.with_suffix(".dict.dz").read_bytes())
    spans = {
        tuple(map(number, line.split("\t")[1:3]))
        for line in index.read_text("latin-1").splitlines()
    }
    return [text[start : start + size].decode("latin-1") for start, size in sorted(spans)]


def _gcide():
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        sublinear_tf=True, stop_words="english", min_df=2, max_features=RCV1_WIDTH
    ).fit_transform(gcide_entries())


def _rcv1_shaped():
    """Zipf word counts, with a third of each row drawn in the word order of one of 100 topics."""
    from sklearn.feature_extraction.text import TfidfTransformer

    random = np.random.default_rng(0)
    chances = np.cumsum(1 / (np.arange(RCV1_WIDTH) + 10))
    orders = np.array(
        [np.arange(RCV1_WIDTH), *(random.permutation(RCV1_WIDTH) for _ in range(100))]
    )
    parts = []
    for n_rows in np.diff(np.r_[0:RCV1_ROWS:50_000, RCV1_ROWS]):
        lengths = random.lognormal(4.3, 0.6, n_rows).astype(int) + 1
        rows = np.arange(n_rows).repeat(lengths)
        topics = random.integers(1, 101, n_rows)[rows] * (random.random(len(rows)) < 1 / 3)
        terms = orders[topics, chances.searchsorted(random.random(len(rows)) * chances[-1])]
        parts.append(
            sparse.csr_array((np.ones(len(rows), np.float32), (rows, terms)), (n_rows, RCV1_WIDTH))
        )
    return TfidfTransformer(sublinear_tf=True).fit_transform(sparse.vstack(parts))


def _rcv1():
    from sklearn.datasets import fetch_rcv1

    try:
        return fetch_rcv1().data
    except OSError as error:
        raise Unavailable(f"RCV1 could not be downloaded: {error}") from error


BUILDERS = {"rcv1": _rcv1, "gcide": _gcide, "rcv1_shaped": _rcv1_shaped}


def load(name):
    def write(file):
        rows = sparse.csr_array(BUILDERS[name](), dtype=np.float32)
        if name != "rcv1":  # Its own first rows are the paper's test set.
            rows = rows[np.random.default_rng(0).permutation(rows.shape[0])]
        rows.sort_indices()
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        sparse.save_npz(file, rows, compressed=False)

    rows = sparse.load_npz(cached(f"{name}.npz", write))
    n_test = min(RCV1_TEST_ROWS, rows.shape[0] // 10)
    return Corpus(name, rows[n_test:], rows[:n_test])


def svmlight_path(name):
    """The training rows as text. Ids begin at 1, and lines end in the space that sofia needs."""

    def write(file):
        rows = load(name).train
        for run in map(slice, rows.indptr[:-1], rows.indptr[1:]):
            pairs = zip((rows.indices[run] + 1).tolist(), rows.data[run].tolist(), strict=True)
            file.write(b"1 %b\n" % b"".join([b"%d:%.6g " % pair for pair in pairs]))

    return cached(f"{name}.svm", write)
