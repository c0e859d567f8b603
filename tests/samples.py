"""Seeded rows of many characters, several of them hard on low precision."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize


def blobs(random, n_rows, width, n_blobs=12):
    middles = random.normal(0, 3, (n_blobs, width))
    return middles[random.integers(n_blobs, size=n_rows)] + random.normal(size=(n_rows, width))


def _one_huge_column(random, n_rows, width):
    return random.normal(size=(n_rows, width)) * np.r_[1000, np.ones(width - 1)]


def _far_out(random, n_rows, width):
    return random.choice([-8192, 8192], (n_rows, 1)) + random.uniform(0, 4, (n_rows, width))


def _outliers(random, n_rows, width):
    rows = blobs(random, n_rows, width)
    rows[random.integers(n_rows, size=3), random.integers(width)] = 1e7, -1e5, 1e4
    return rows


def _nearly_bytes(random, n_rows, width):
    rows = random.integers(0, 256, (n_rows, width)).astype(float)
    rows[1], rows[-2] = rows[1] + 0.5, rows[-2] * 9 - 700
    return rows


KINDS = {
    "blobs": blobs,
    "noise": lambda random, n_rows, width: random.normal(size=(n_rows, width)),
    "heavy tails": lambda random, n_rows, width: random.standard_cauchy((n_rows, width)),
    "bytes": lambda random, n_rows, width: random.integers(0, 256, (n_rows, width)) * 1.0,
    "signed bytes": lambda random, n_rows, width: random.integers(-128, 128, (n_rows, width)) * 1.0,
    "nearly bytes": _nearly_bytes,
    "offset": lambda random, n_rows, width: 1e5 + blobs(random, n_rows, width),
    "tiny": lambda random, n_rows, width: 1e-30 * blobs(random, n_rows, width),
    "huge": lambda random, n_rows, width: 1e30 * blobs(random, n_rows, width),
    "one huge column": _one_huge_column,
    "far out": _far_out,
    "outliers": _outliers,
}


def sample(kind, n_rows, width, seed=0, dtype=np.float32):
    return KINDS[kind](np.random.default_rng(seed), n_rows, width).astype(dtype)


def documents(n_rows, width, n_topics=8, seed=0):
    """Sparse rows of length 1 with Zipf-like terms, half of them from a topic; and the topics."""
    random = np.random.default_rng(seed)
    topics = random.integers(n_topics, size=n_rows)
    ranks = (width ** random.random((n_rows, 20))).astype(int) - 1
    ranks[:, :10] = (ranks[:, :10] + topics[:, None] * width // n_topics) % width
    X = sparse.csr_array(
        (random.uniform(0.5, 2, ranks.size), (np.arange(n_rows).repeat(20), ranks.ravel())),
        (n_rows, width),
    )
    return normalize(X), topics
