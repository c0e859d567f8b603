"""Centres that a user sees and edits in their own units, while queries use the scaled ones."""

from typing import Any

import numpy as np

from ..centers import Centers
from ..checks import with_dtype
from ..interface import Finder
from .preparation import Preparation


class ScaledCenters(Centers):
    """The fit's own centres are used until an edit, because the way there and back rounds them."""

    def __init__(self, scaled: Any, preparation: Preparation, shown: Any = None) -> None:
        """From the `scaled` centres, or else from those `shown`."""
        assert preparation.scaling is not None
        self._preparation, self._dtype = preparation, np.dtype(preparation.scaling.dtype)
        self._scaled = Centers(scaled)
        self._shown = Centers(
            (lambda: preparation.in_user_units(self._scaled.current())) if shown is None else shown
        )
        self._seen = self._shown.current() if shown is None else None

    def __reduce__(self) -> tuple[Any, ...]:
        return ScaledCenters, (self.current().copy(), self._preparation)

    def _followed(self) -> Centers:
        if (shown := self._shown.current()) is not self._seen:
            scaled = self._preparation.from_user_units(shown, "cluster_centers_")
            self._scaled, self._seen = Centers(with_dtype(scaled, self._dtype)), shown
        return self._scaled

    def current(self) -> Any:
        return self._followed().current()

    def is_as_learned(self) -> bool:
        return self._followed().is_as_learned()

    def lend(self) -> Any:
        return self._shown.lend()

    def finder(self, metric: str, sparse_rows: bool, device: Any = "cpu") -> Finder:
        return self._followed().finder(metric, sparse_rows, device)


def centers_for(scaled: Any, preparation: Preparation | None) -> Centers:
    """`scaled` is what `Centers` takes."""
    if preparation is None or preparation.scaling is None:
        return Centers(scaled)
    return ScaledCenters(scaled, preparation)
