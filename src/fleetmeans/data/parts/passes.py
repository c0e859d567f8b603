"""Lloyd's passes over parts, whose labels and bounds may be lost at any time.

Labels follow from the centres alone. So a part that has lost them, as after a worker died or in a
resumed fit, labels its rows afresh from the centres of the pass before, and gives the same result.
"""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..interface import Census, Far
from ..store import Store
from .part import Needs, Part
from .parts import Merge, Parts

# Makes the object that labels a part's rows from these centres, and keeps its arrays in a store.
Opener = Callable[[Part, Store, Any], Any]
_STORES = ("rows", "run")


class _Lost(ValueError):
    """A part has no labels, and was not sent the centres to make them from."""


class _Step(NamedTuple):
    opener: Opener
    stamp: str | None  # of the last pass
    labelled: Any  # its centres, if they are sent

    def visit(self, centers: Any, new_stamp: Any, action: Callable[..., Any], part: Part) -> Any:
        store = part.store("run")
        stamp, store.stamp = store.stamp, None  # So it stays if this visit is cut short.
        if self.stamp is None or stamp != self.stamp:
            store.clear()
        if self.stamp is not None and stamp != self.stamp:
            if self.labelled is None:
                raise _Lost
            self.opener(part, store, self.labelled).label(None)
        result = action(self.opener(part, store, centers), part)
        store.stamp = new_stamp
        return result


class Passes:
    """An action is called with a part's members and the part."""

    def __init__(self, parts: Parts, opener: Opener) -> None:
        self._parts, self._opener = parts, opener
        self._stamp: str | None = None
        self._sends_labelled = parts.is_in_turn  # Then it is free, and no pass is begun twice.
        self.labelled: Any = None

    def resume(self, labelled: Any) -> None:
        self._stamp, self.labelled = secrets.token_hex(8), labelled

    def advance(self, centers: Any, action: Callable[..., Any], merge: Merge, share: float) -> Any:
        """Run an action that labels the rows from `centers`, which are then never changed."""
        stamp = secrets.token_hex(8)
        result = self._fold(centers, stamp, action, merge, share)
        self._stamp, self.labelled = stamp, centers
        return result

    def ask(self, centers: Any, action: Callable[..., Any], merge: Merge, share: float = 1) -> Any:
        """Run an action that leaves the labels as they are."""
        return self._fold(centers, self._stamp, action, merge, share)

    def farthest(self, centers: Any, count: int, *arguments: Any) -> Far:
        action = partial(_farthest, (count, *arguments))
        return self.ask(centers, action, partial(Far.joined, count=count))

    def inertia(self, centers: Any) -> float:
        return float(self.ask(centers, _inertia, np.add))

    def finish(self, centers: Any, shifts: np.ndarray | None) -> tuple[Any, Census]:
        census = self.advance(centers, partial(_finish, shifts), Census.joined, 1)
        step = _Step(self._opener, self._stamp, centers)
        visit = partial(step.visit, centers, self._stamp, _labels)
        return self._parts.column(visit, Needs(0)), census

    def _fold(
        self, centers: Any, stamp: Any, action: Callable[..., Any], merge: Merge, share: float
    ) -> Any:
        step = _Step(self._opener, self._stamp, self.labelled if self._sends_labelled else None)
        try:
            visit = partial(step.visit, centers, stamp, action)
            return self._parts.fold(visit, merge, Needs(share, _STORES))
        except _Lost:
            self._sends_labelled = True  # What is lost once may be lost again.
        return self._fold(centers, stamp, action, merge, 1)


def own_moves(rows: np.ndarray, clusters: np.ndarray, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Those of `rows` that are in a part, by their numbers there, and their `clusters`."""
    inside = (rows >= part.first) & (rows < part.first + part.n_rows)
    return rows[inside] - part.first, clusters[inside]


def _farthest(arguments: tuple[Any, ...], members: Any, part: Part) -> Far:
    return members.farthest(*arguments).shifted(part.first)


def _inertia(members: Any, _: Part) -> float:
    return members.inertia()


def _finish(shifts: np.ndarray | None, members: Any, _: Part) -> Census:
    return members.finish(shifts)[1]


def _labels(members: Any, _: Part) -> np.ndarray:
    return members.final_labels()
