"""`project_l1` against a reference that sorts, in exact fractions."""

from fractions import Fraction

import numpy as np
import pytest

from fleetmeans import project_l1


def by_sorting(v, radius):
    sizes, total, theta = [Fraction(abs(x)) for x in v], 0, 0
    for count, size in enumerate(sorted(sizes, reverse=True), 1):
        total += size
        if size * count > total - Fraction(radius):
            theta = max((total - Fraction(radius)) / count, 0)
    return np.sign(v) * np.array([float(max(size - theta, 0)) for size in sizes])


def drawn(seed):
    random = np.random.default_rng(seed)
    length = random.integers(1, 200)
    v = [
        random.normal(size=length),
        random.integers(-3, 4, length) * 0.1,
        random.standard_cauchy(length),
    ][seed % 3]
    v = v * (random.random(length) < 0.8) * 10.0 ** random.integers(-30, 30)
    return v, (np.abs(v).sum() or 1) * random.choice([1e-200, 1e-17, 1e-6, 0.05, 0.5, 0.999, 2])


def test_worked_by_hand():
    assert project_l1([3, -1, 0, -2], 3).tolist() == [2, 0, 0, -1]
    assert project_l1([], 1).tolist() == []


def test_exact_projection_equals_sorting():
    for v, radius in map(drawn, range(400)):
        projected = project_l1(v, radius)
        np.testing.assert_allclose(projected, by_sorting(v, radius), rtol=0, atol=1e-13 * radius)


@pytest.mark.parametrize("epsilon", [1e-300, 1e-9, 0.01, 5])
def test_bisection_lands_in_its_interval(epsilon):
    for v, radius in map(drawn, range(400)):
        projected = project_l1(v, radius, epsilon)
        norm, rounding = np.abs(projected).sum(), 1e-13 * (epsilon < 1e-13)
        if np.abs(v).sum() <= radius * (1 + epsilon):
            np.testing.assert_array_equal(projected, v)
        else:
            assert radius * (1 - rounding) <= norm <= radius * (1 + epsilon + rounding)
            np.testing.assert_allclose(projected, by_sorting(v, norm), rtol=0, atol=1e-12 * norm)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1], 0), "radius"),
        (([1], 1, -1), "epsilon"),
        (([[1]], 1), "one dimension"),
        (([1, np.nan], 1), "NaN"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        project_l1(*arguments)
