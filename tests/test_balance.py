"""Caps on cluster sizes, and soft balance."""

import numpy as np
import pytest
from reference import squared_distances
from samples import documents, sample
from scipy.optimize import linear_sum_assignment

from fleetmeans import KMeans, MiniBatchKMeans

X = sample("noise", 600, 3, dtype=np.float64) ** 3


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(
    ("X", "cap", "slack"),
    [(np.cbrt(X), 30, 1.05), (np.cbrt(X), 36, 1.02), (X, 30, 1.3), (X, 90, 1.1)],
)
def test_a_cap_is_met_at_nearly_the_least_cost(kind, X, cap, slack):
    assert np.bincount(kind(20, random_state=0).fit_predict(X)).max() > cap
    model = kind(20, max_cluster_size=cap, random_state=0).fit(X)
    assert np.bincount(model.labels_).max() <= cap
    squares = squared_distances(X, model.cluster_centers_)
    assert model.inertia_ == pytest.approx(squares[np.arange(600), model.labels_].sum())
    np.testing.assert_array_equal(model.predict(X), squares.argmin(axis=1))
    seats = squares.repeat(cap, axis=1)
    assert model.inertia_ < slack * seats[linear_sum_assignment(seats)].sum()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "rows", [np.ones((600, 2)), documents(600, 200)[0], np.r_[X[:300], 0 * X[:300]]]
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_tight_cap_on_copies_text_and_zeros(rows, metric):
    model = KMeans(30, max_cluster_size=20, metric=metric, random_state=0)
    model.fit(rows, sample_weight=np.arange(600) % 3)
    assert np.bincount(model.labels_).tolist() == [20] * 30
    assert model.imbalance_ == pytest.approx(1)


def test_a_cap_that_cannot_be_met_is_an_error():
    with pytest.raises(ValueError, match="max_cluster_size=29 cannot be met.*at least 30"):
        KMeans(20, max_cluster_size=29).fit(X)
    with pytest.raises(ValueError, match="partial_fit"):
        MiniBatchKMeans(20, max_cluster_size=50).partial_fit(X)


def test_balancing_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="Balancing .* needs about 96 MB, .* leaves 20 MB"):
        KMeans(2, balance=1, memory_limit="60MB").fit(np.zeros((300_000, 1)))


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_balance_trades_inertia_for_even_sizes(kind):
    models = [kind(20, balance=balance, random_state=0).fit(X) for balance in (0, 0.1, 1, 100)]
    imbalances, inertias = zip(
        *((model.imbalance_, model.inertia_) for model in models), strict=True
    )
    assert list(imbalances) == sorted(set(imbalances), reverse=True) and imbalances[-1] < 1.1
    assert list(inertias) == sorted(inertias)
    assert imbalances[0] == pytest.approx(
        20 * np.square(np.bincount(models[0].labels_) / 600).sum()
    )
