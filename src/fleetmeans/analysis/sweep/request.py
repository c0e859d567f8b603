"""What may be asked of a sweep. It is checked before any rows are read."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from ...algorithms.limits import InvalidParameterError, require
from ...algorithms.settings import ExactSettings

DEFAULT_KS = range(2, 21)
SAMPLE_SIZE = 3000
_LEAST_SAMPLE = 10
_ONE_K_ONLY = ("max_cluster_size", "balance", "max_rows_per_cluster", "checkpoint")


def checked_request(settings: ExactSettings, ks: Any, sample_size: Any) -> list[int]:
    """The distinct ks in order, or the default ones for None."""
    listed = list(ks) if isinstance(ks, Iterable) else list(DEFAULT_KS) if ks is None else []
    if (
        not all(isinstance(k, Integral) and int(k) >= 1 for k in listed)
        or max(listed, default=0) < 2
    ):
        rule = "must list integers of at least 1, and one of at least 2, such as range(2, 21)."
        raise InvalidParameterError("ks", f"{rule} Got {ks!r} instead.")
    is_enough = isinstance(sample_size, Integral) and int(sample_size) >= _LEAST_SAMPLE
    require(is_enough, "sample_size", f"an integer of at least {_LEAST_SAMPLE}", sample_size)
    if settings.has_fixed_start:
        raise InvalidParameterError("init", "cannot be centres while k is being chosen.")
    if settings.device != "cpu":
        raise InvalidParameterError("device", "must be 'cpu' while k is being chosen.")
    for name in _ONE_K_ONLY:
        if getattr(settings, name):
            raise InvalidParameterError(name, "cannot be set while k is being chosen.")
    return sorted(set(map(int, listed)))
