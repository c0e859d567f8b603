"""Lloyd iterations in which a row pays for joining a large cluster, and none may pass a cap.

Each row chooses among a few centres. The soft `balance` is a price in proportion to a
cluster's size. The cap has a price for each cluster, raised while that is over and lowered while
it is under; whatever is still over is then moved to the nearest centres that have room.
"""

import dataclasses
from typing import Any

import numpy as np

from ..data.factory import learner_for, nearest_of
from ..data.gpu.array import on_host
from ..data.memory import ALWAYS_FREE
from ..data.offsets import nearest_with_offsets
from ..data.parts.parts import Parts
from ..data.room import check_room
from ..data.weights import sizes_of, total_inertia
from ..kernels.choices import choose_by_price
from .result import Clustering
from .settings import Settings

_CANDIDATES, _MOST_ITERATIONS, _SWEEPS = 5, 20, 12
_LEAST_PROGRESS, _PATIENCE = 1e-3, 3
_BYTES_A_ROW = 320


def check_balance(parts: Parts, settings: Settings) -> None:
    """Raise, before any training, if the sizes cannot be met."""
    cap, n_clusters, n_rows = settings.max_cluster_size, settings.n_clusters, len(parts)
    if cap or settings.balance:
        size = _BYTES_A_ROW * n_rows + (0 if parts.whole else 2 * parts.extent.nbytes)
        purpose = "Balancing holds all rows and their candidates in one process. That"
        check_room(parts, size, purpose, "leave the sizes free", spare=ALWAYS_FREE)
    if cap is not None and int(cap) * n_clusters < n_rows:
        raise ValueError(
            f"max_cluster_size={cap} cannot be met: {n_clusters} clusters would hold only "
            f"{cap * n_clusters} of {n_rows} rows. It must be at least {-(-n_rows // n_clusters)}."
        )


def balanced(parts: Parts, result: Clustering, settings: Settings) -> Clustering:
    cap = settings.max_cluster_size or len(parts)
    if not settings.balance and result.sizes is not None and result.sizes.max() <= cap:
        return result
    values, weights, _ = parts.gathered()
    values = on_host(values)
    market = _Market(values, settings, cap)
    radius, epsilon = getattr(settings, "l1_radius", None), getattr(settings, "l1_epsilon", 0.0)
    learner = learner_for(
        parts.is_sparse, result.centers, settings.metric, radius, epsilon, settings.n_threads
    )
    centers, least, n_idle = result.centers, np.inf, 0
    for _ in range(min(_MOST_ITERATIONS, settings.max_iter) + 1):
        labels, squares, penalty = market.assign(centers)
        inertia = total_inertia(squares, weights)
        objective = inertia + penalty * (1 if weights is None else weights.mean())
        if objective < least:
            found: dict[str, Any] = {
                "labels": labels,
                "sizes": sizes_of(labels, settings.n_clusters),
                "squares": squares,
            }
            result = dataclasses.replace(result, centers=centers, inertia=inertia, **found)
        n_idle = 0 if objective < least * (1 - _LEAST_PROGRESS) else n_idle + 1
        if n_idle == _PATIENCE:
            break
        learner.masses[:], least = 0, min(least, objective)
        learner.give(values, labels, np.ones(len(labels)) if weights is None else weights)
        moved = learner.centers(np.arange(settings.n_clusters)).astype(centers.dtype)
        centers = moved if isinstance(centers, np.ndarray) else type(centers)(moved)
    return result


class _Market:
    def __init__(self, values: Any, settings: Settings, cap: int) -> None:
        self._values, self._settings, self._cap = values, settings, cap
        self._prices = np.zeros(settings.n_clusters)
        self._offsets = np.zeros(settings.n_clusters)  # a running mean of what joining has cost
        self._mean_square = 0.0

    def assign(self, centers: Any) -> tuple[np.ndarray, np.ndarray, float]:
        """Labels within the cap, their squared distances, and the penalty for uneven sizes."""
        candidates, squares = self._candidates(centers)
        n_rows, n_clusters = len(candidates), len(self._prices)
        self._mean_square = self._mean_square or float(squares[:, 0].mean())
        crowding = float(self._settings.balance) * self._mean_square * n_clusters / n_rows
        places, regrets = np.zeros(n_rows, np.int32), np.empty(n_rows)
        sizes = np.bincount(candidates[:, 0], minlength=n_clusters).astype(np.float64)
        steps, was_over = 0.01 * self._mean_square + self._prices / 50, np.zeros(n_clusters)
        for _ in range(_SWEEPS if self._cap < n_rows else _SWEEPS // 3):
            for start in range(0, n_rows, 1 << 20):
                stop = min(start + (1 << 20), n_rows)
                choose_by_price(
                    candidates, squares, self._prices, crowding, places, regrets, sizes, start, stop
                )
            over = np.sign(sizes - self._cap) * ((sizes > self._cap) | (self._prices > 0))
            steps *= np.where(over * was_over < 0, 0.5, np.where(over * was_over > 0, 1.3, 1))
            self._prices, was_over = np.maximum(self._prices + over * steps, 0), over
        self._offsets = (self._offsets + self._prices + crowding * sizes) / 2
        labels, chosen = (
            np.take_along_axis(a, places[:, None], 1)[:, 0] for a in (candidates, squares)
        )
        self._enforce_cap(centers, labels, chosen, regrets)
        excess = np.bincount(labels, minlength=n_clusters) - n_rows / n_clusters
        return labels, chosen, crowding / 2 * float(np.square(excess).sum())

    def _candidates(self, centers: Any) -> tuple[np.ndarray, np.ndarray]:
        """The nearest few centres; and once there are prices, the cheapest few as well."""
        settings, nearest = self._settings, self._nearest(self._values, centers)
        if not self._offsets.any() or settings.n_clusters <= _CANDIDATES:
            return nearest
        length = 1.0 if settings.metric == "cosine" else None
        cheapest = nearest_with_offsets(
            self._values, centers, self._offsets, length, _CANDIDATES, settings.n_threads
        )
        return np.hstack([nearest[0], cheapest[0]]), np.hstack([nearest[1], cheapest[1]])

    def _nearest(self, rows: Any, centers: Any) -> tuple[np.ndarray, np.ndarray]:
        top = min(_CANDIDATES, centers.shape[0])
        return nearest_of(rows, centers, self._settings.metric, self._settings.n_threads, top)

    def _enforce_cap(
        self, centers: Any, labels: np.ndarray, squares: np.ndarray, regrets: np.ndarray
    ) -> None:
        room = np.full(len(self._prices), self._cap)
        waiting = np.flatnonzero(~_admit(labels, -regrets, room))
        while len(waiting):
            open_clusters = np.flatnonzero(room)
            candidates, offers = self._nearest(self._values[waiting], centers[open_clusters])
            left = np.arange(len(waiting))
            for place in range(candidates.shape[1]):
                labels[waiting[left]] = open_clusters[candidates[left, place]]
                squares[waiting[left]] = offers[left, place]
                left = left[~_admit(labels[waiting[left]], offers[left, place], room)]
            waiting = waiting[left]


def _admit(wishes: np.ndarray, priorities: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Which rows get their wish, lowest priority value first. Takes their places out of `room`."""
    counts = np.bincount(wishes, minlength=len(room))
    admitted = (counts <= room)[wishes]
    contested = np.flatnonzero(~admitted)
    queue = contested[np.lexsort((priorities[contested], wishes[contested]))]
    turns = np.arange(len(queue)) - wishes[queue].searchsorted(wishes[queue])
    admitted[queue] = turns < room[wishes[queue]]
    room -= np.minimum(counts, room)
    return admitted
