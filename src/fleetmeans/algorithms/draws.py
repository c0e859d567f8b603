"""The orders in which rows are drawn. None needs an array as long as the rows, in one place."""

from functools import partial

import numpy as np

from ..data.parts.lottery import Lottery
from ..data.parts.part import Needs, Part
from ..data.parts.parts import Parts
from ..kernels.sampling import SHUFFLE_LANES, shuffle_places


def own_stream(random: np.random.Generator) -> np.random.Generator:
    """For draws that are made ahead, and so must not disturb the others."""
    return np.random.default_rng(random.integers(2**63))


def shuffled(start: int, stop: int, count: int, keys: np.ndarray) -> np.ndarray:
    """Part of the permutation of `count` items that keys from `new_keys` choose."""
    places = np.arange(start, stop + (start - stop) % SHUFFLE_LANES)
    places[stop - start :] = 0
    shuffle_places(places, count, keys)
    return places[: stop - start]


def new_keys(random: np.random.Generator) -> np.ndarray:
    return random.integers(2**62, size=4)


def _weights(part: Part) -> np.ndarray:
    weights = part.weights
    assert weights is not None
    return weights


def _by_weight(part: Part) -> tuple[np.ndarray, np.ndarray]:
    return _weights(part), _weights(part)


def _if_weighty(part: Part) -> tuple[np.ndarray, np.ndarray]:
    return _weights(part) > 0, _weights(part)


def _light_copies(unit: float, part: Part) -> tuple[np.ndarray, np.ndarray]:
    shares = _weights(part) / unit
    copies = np.ceil(shares)
    return copies, shares / np.maximum(copies, 1)


def total_weight(parts: Parts) -> float:
    return Lottery(parts, _by_weight).total if parts.extent.is_weighted else len(parts)


def distinct_rows(parts: Parts, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to `count` sorted rows that have a weight, all with the same chance."""
    lottery = Lottery(parts, _if_weighty) if parts.extent.is_weighted else None
    n_eligible = len(parts) if lottery is None else int(lottery.total)
    places = np.sort(shuffled(0, min(count, n_eligible), n_eligible, new_keys(random)))
    return places if lottery is None else lottery.at(places + 0.5)[0]


class IndependentDraws:
    """Each in proportion to weight, so that every drawn row counts as 1."""

    def __init__(self, parts: Parts, random: np.random.Generator) -> None:
        self._n_rows, self._random = len(parts), own_stream(random)
        self._lottery = Lottery(parts, _by_weight) if parts.extent.is_weighted else None

    def __call__(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        if self._lottery is None:
            return self._random.integers(self._n_rows, size=count), np.ones(count)
        return self._lottery.draw(count, self._random)[0], np.ones(count)


class ShuffledDraws:
    """Shuffled passes, so that the rows' stored order does not matter.

    Weights are at most 1: a heavy row is listed many times, so that it is met often.
    """

    def __init__(self, parts: Parts, random: np.random.Generator) -> None:
        self._random, self._copies, self.n_listed = own_stream(random), None, len(parts)
        if parts.extent.is_weighted:
            unit = 4 * total_weight(parts) / Lottery(parts, _if_weighty).total
            self._copies = Lottery(parts, partial(_light_copies, unit))
            self.n_listed = int(self._copies.total)
        self._keys, self._place = new_keys(self._random), 0

    def __call__(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        runs, left = [], count
        while left:
            stop = min(self._place + left, self.n_listed)
            runs.append(shuffled(self._place, stop, self.n_listed, self._keys))
            left, self._place = left - len(runs[-1]), stop % self.n_listed
            if self._place == 0:
                self._keys = new_keys(self._random)
        drawn = np.concatenate(runs)
        return (drawn, np.ones(count)) if self._copies is None else self._copies.at(drawn + 0.5)


def _priorities(seed: int, count: int, directed: bool, part: Part) -> tuple[np.ndarray, ...]:
    weights = part.usable_weights(directed)
    weights = np.ones(part.n_rows) if weights is None else weights
    uniforms = np.random.Generator(np.random.PCG64(seed).advance(part.first)).random(part.n_rows)
    rows = np.flatnonzero(weights)
    return _highest(count, (rows + part.first, weights[rows], (weights / (1 - uniforms))[rows]))


def _highest(count: int, *samples: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    rows, weights, priorities = map(np.concatenate, zip(*samples, strict=True))
    kept = np.argpartition(-priorities, count)[:count] if count < len(rows) else slice(None)
    return rows[kept], weights[kept], priorities[kept]


def weighted_sample(
    parts: Parts, metric: str, size: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """Sorted rows, and the weight that each stands for; None if no more than `size` are usable.

    Heavy rows are always among them (priority sampling: Duffield, Lund and Thorup, JACM 2007).
    """
    if size >= len(parts):
        return None
    if not parts.extent.is_weighted and metric != "cosine":
        return distinct_rows(parts, size, random), np.full(size, len(parts) / size)
    visit = partial(_priorities, int(random.integers(2**63)), size + 1, metric == "cosine")
    rows, weights, priorities = parts.fold(
        visit, partial(_highest, size + 1), Needs(float(metric == "cosine"))
    )
    if len(rows) <= size:
        return None
    order = rows.argsort()
    order = order[order != priorities.argmin()]
    return rows[order], np.maximum(weights[order], priorities.min())
