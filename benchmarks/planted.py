"""Rows with a known number of clusters, for the benchmark and the tests of `choose_k`.

A `seed` may be a generator, which is then advanced.
"""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer


def blobs(seed, k, width, gap, n_rows, unequal=False):
    """Gaussian blobs, packed closely, whose centres are at least `gap` deviations apart."""
    random = np.random.default_rng(seed)
    middles, scale = np.zeros((1, width)), 0.35 * gap * k ** (1 / width) / np.sqrt(width)
    while len(middles) < k:
        middle, scale = random.normal(0, scale, width), scale * 1.003
        if np.linalg.norm(middles - middle, axis=1).min() >= gap:
            middles = np.vstack([middles, middle])
    shares, spreads = 10 ** random.random(k), random.uniform(0.6, 1.3, k)
    if not unequal:
        shares = spreads = np.ones(k)
    labels = random.choice(k, n_rows, p=shares / shares.sum())
    return middles[labels] + random.normal(size=(n_rows, width)) * spreads[labels, None]


def topics(seed, k, share, n_rows):
    """TF-IDF of 40 words a row by Zipf's law, of which this share come from one of k topics."""
    random = np.random.default_rng(seed)
    orders = np.array([random.permutation(5000) for _ in range(k)])
    ranks = (5000 ** random.random((n_rows, 40))).astype(int) - 1
    own = orders[random.integers(k, size=(n_rows, 1)), ranks]
    words = np.where(random.random(ranks.shape) < share, own, ranks).ravel()
    counts = sparse.csr_array((np.ones(len(words)), (np.arange(n_rows).repeat(40), words)))
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)
