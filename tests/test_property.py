"""Drawn fits against the float64 reference. FLEETMEANS_CASES=0:100000 runs those seeds."""

import os

import numpy as np
import pytest
from reference import lloyd, squared_distances, unit_rows
from samples import KINDS

from fleetmeans.algorithms.fitting import fit_parts
from fleetmeans.algorithms.limits import ALGORITHMS
from fleetmeans.algorithms.settings import ExactSettings
from fleetmeans.data import workers
from fleetmeans.data.dense import choice
from fleetmeans.data.memory import Budget
from fleetmeans.data.parts.blocks import Batch, Held
from fleetmeans.data.parts.local import LocalParts, in_memory
from fleetmeans.data.store import Space

SEEDS = range(*map(int, os.environ.get("FLEETMEANS_CASES", "0:1000").split(":")))
ITERATIONS = 4


def _near_ties(random, n_rows, width):
    """Rows a hair from halfway between two of the first, which become the first centres."""
    rows = random.normal(size=(n_rows, width))
    first, second = rows[random.integers(min(n_rows, 6), size=(2, n_rows))]
    share = 0.5 + random.normal(size=(n_rows, 1)) * 10.0 ** random.integers(-13, -2, (n_rows, 1))
    rows[n_rows // 2 :] = (first * share + second * (1 - share))[n_rows // 2 :]
    return rows


def _worst_for_codes(random, n_rows, width):
    """Each value is nearly half a step from its 8-bit code, and a row's errors all agree."""
    signs = random.choice([-1.0, 1], width) * random.choice([-1, 1], (n_rows, 1))
    rows = random.integers(-2, 3, (n_rows, width)) + signs * random.uniform(0.49, 0.5, (n_rows, 1))
    rows[:, 0] = random.choice([-127, 127], n_rows)
    return rows


VALUES = KINDS | {
    "near ties": _near_ties,
    "worst for codes": _worst_for_codes,
    "largest float32": lambda random, *shape: random.uniform(-3.4e38, 3.4e38, shape),
    "smallest float32": lambda random, *shape: random.normal(size=shape) * 1e-39,
    "every size": lambda random, n_rows, width: (
        random.normal(size=(n_rows, width)) * 10 ** random.uniform(-37, 37, (n_rows, 1))
    ),
}
DTYPES = {
    "bytes": ["u1", "f2", "i8", "f4"],
    "signed bytes": ["i1", "i2", "f4"],
    "blobs": ["f2", "f4"],
}


def drawn_case(seed):
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    kind, is_long = pick(list(VALUES)), random.random() < 0.04  # Threads share only long ones.
    width, k = pick([1, 2, 3, 4, 8, 12, 13, 17, 32, 45]), int(70 ** random.random()) + 1
    n_rows = random.integers(1100, 2600) if is_long else 2 * k + random.integers(1, 60)
    X = VALUES[kind](random, n_rows, width).astype(
        pick(DTYPES.get(kind, ["f4", "f8"])), pick("CCF")
    )
    weights = (
        random.integers(0, 4, n_rows) * random.random(n_rows) if random.random() < 0.3 else None
    )
    if weights is not None:
        weights[0] = 1
    cosine = random.random() < 0.25 and width > 2 and X.any(axis=1).all()
    settings = ExactSettings(
        k, X[:k].astype(np.float64), max_iter=ITERATIONS, tol=0, algorithm=pick(ALGORITHMS),
        metric="cosine" if cosine else "euclidean",
    )  # fmt: skip
    if cosine:  # Centres within 1e-6 of length 1 are taken as they are.
        settings.init = unit_rows(settings.init)
    whole, threads = Batch(X, weights), workers.Workers(pick([1, 2, 5]))
    if random.random() < 0.75:
        return whole, settings, in_memory(whole, threads, Budget(pick([None, 0, 9000])))
    cuts = [0, *np.unique(random.integers(1, n_rows, 2)), n_rows]
    blocks = [Held(whole.cut(*span)) for span in zip(cuts, cuts[1:], strict=False)]
    return (
        whole,
        settings,
        LocalParts(blocks, None, Space(pick([0, 1e9, 1e9])), Budget(10**9), threads),
    )


def follows_reference(seed):
    """False where the reference met a tie that float64 rounding could decide either way."""
    (X, weights, _), settings, parts = drawn_case(seed)
    cosine, passes = settings.metric == "cosine", []
    result = fit_parts(parts, settings)
    squares = squared_distances(unit_rows(X) if cosine else X, result.centers)
    own, least = squares[np.arange(len(X)), result.labels], squares.min(axis=1)
    # The order of a float64 sum rounds it, and so does scaling a row to length 1.
    assert (np.sqrt(own) <= np.sqrt(least) * (1 + 1e-15) + 1e-15 * cosine).all()
    inertia = own.sum() if weights is None else own @ weights
    assert abs(result.inertia - inertia) <= 1e-9 * inertia + 1e-13 * cosine
    centers = lloyd(
        X, settings.init, ITERATIONS, weights, cosine, lambda *seen: passes.append(seen)
    )[0]
    scale = np.abs(centers).max(axis=1, keepdims=True) + np.median(
        np.abs(unit_rows(X) if cosine else X.astype(float))
    )
    if (
        np.abs(result.centers.astype(float) - centers) <= 2e-7 * scale.astype(float) + 1.5e-45
    ).all():
        return True
    assert any(_has_close_call(squares, cosine) for squares, _ in passes)
    return False


def _has_close_call(squares, cosine):
    """Between two centres for a row, or between two rows for an empty cluster."""
    first, second = np.sqrt(np.sort(squares, axis=1)[:, :2]).T
    far = np.sort(first) if len(np.unique(squares.argmin(axis=1))) < squares.shape[1] else first[:0]
    return any(
        (high - low <= 1e-11 * high + 1e-15 * cosine).any()
        for low, high in ((first, second), (far[:-1], far[1:]))
    )


@pytest.mark.parametrize(
    "seeds", [SEEDS[start : start + 250] for start in range(0, len(SEEDS), 250)], ids=str
)
def test_drawn_fits(seeds, monkeypatch):
    monkeypatch.setattr(workers, "_LEAST_WORK", 2000)
    monkeypatch.setattr(choice, "_LEAST_BOXED_ROWS", 40)
    monkeypatch.setattr(choice, "_LEAST_TRAILED", 3)
    followed = 0
    for seed in seeds:
        try:
            followed += follows_reference(seed)
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert followed >= 0.9 * len(seeds)
