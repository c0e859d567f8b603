"""Seedings draw what they promise."""

import numpy as np
import pytest
from reference import squared_distances
from samples import sample
from scipy import stats

from fleetmeans import KMeans, kmeans_plusplus

INITS = ["k-means++", "k-means||", "random"]


def textbook_plusplus(squares, weights, k, n_trials, random):
    seeds = [random.choice(len(weights), p=weights / weights.sum())]
    nearest = squares[seeds[0]]
    while len(seeds) < k:
        trials = random.choice(len(weights), n_trials, p=nearest * weights / (nearest @ weights))
        seeds.append(trials[(np.minimum(squares[trials], nearest) @ weights).argmin()])
        nearest = np.minimum(nearest, squares[seeds[-1]])
    return seeds


@pytest.mark.parametrize("n_trials", [1, 3])
def test_pooled_trials_have_the_textbook_distribution(n_trials):
    # Close twins go stale in a pool, and would both be taken if rejection were wrong.
    random = np.random.default_rng(0)
    X = random.normal(size=(20, 2)).repeat(2, axis=0) + random.normal(0, 0.02, (40, 2))
    weights, squares = random.uniform(0.5, 2, 40), squared_distances(X, X)
    ours = [
        kmeans_plusplus(X, 18, sample_weight=weights, n_local_trials=n_trials, random_state=seed)[1]
        for seed in range(600)
    ]
    textbook = [textbook_plusplus(squares, weights, 18, n_trials, random) for _ in ours]
    inertias = [
        [squares[seeds].min(axis=0) @ weights for seeds in runs] for runs in (ours, textbook)
    ]
    assert stats.mannwhitneyu(*inertias).pvalue > 0.001
    for step in (0, 1, 17):
        counts = [
            np.bincount(np.array(runs)[:, step] // 2, minlength=20) + 1 for runs in (ours, textbook)
        ]
        assert stats.chi2_contingency(counts).pvalue > 0.001


def test_seeds_are_distinct_rows_even_among_copies():
    X = sample("blobs", 5, 3).repeat(4, axis=0)
    centers, rows = kmeans_plusplus(X, 12, random_state=0)
    assert centers.dtype == np.float32
    np.testing.assert_array_equal(centers, X[rows])
    assert (len(set(rows)), len(set(rows[:5] // 4))) == (12, 5)


@pytest.mark.parametrize("init", INITS[:2])
def test_small_far_clusters_are_found(init):
    random = np.random.default_rng(0)
    planted = np.r_[np.zeros(5000, int), np.arange(1, 20).repeat(3)]
    X = 1000 * np.eye(20)[planted] + random.normal(size=(len(planted), 20))
    labels = KMeans(20, init=init, max_iter=1, random_state=0).fit_predict(X)
    assert len(set(zip(labels, planted, strict=True))) == len(set(labels)) == 20


@pytest.mark.parametrize("init", INITS)
def test_random_states(init):
    X = sample("noise", 300, 2)

    def inertia(random_state):
        return KMeans(9, init=init, n_init=1, random_state=random_state).fit(X).inertia_

    assert inertia(1) == inertia(1) != inertia(2)
    shared = np.random.RandomState(0)
    assert inertia(np.random.RandomState(0)) == inertia(shared) != inertia(shared)
    np.random.seed(0)
    assert inertia(None) == inertia(np.random.RandomState(0))


def test_restarts_keep_the_best_run():
    X, starts = sample("noise", 300, 2), []

    def init(rows, k, random_state):
        starts.append(rows[random_state.permutation(len(rows))[:k]])
        return starts[-1]

    best = KMeans(9, init=init, random_state=0).fit(X).inertia_
    each = [KMeans(9, init=start).fit(X).inertia_ for start in starts]
    assert len(each) == 10
    assert best == min(each) < max(each)
    with pytest.warns(RuntimeWarning, match="only one init"):
        KMeans(9, init=X[:9], n_init=5).fit(X)
