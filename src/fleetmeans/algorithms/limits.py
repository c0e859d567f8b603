"""What each parameter may be, for the estimators, the functions and the command line alike."""

import os
import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

ALGORITHMS = ("auto", "lloyd", "elkan", "hamerly", "yinyang")
METRICS = ("euclidean", "cosine")
SCALES = ("standard", "minmax", "robust")
SCHEDULES = ("auto", "count", "decay")
SEEDINGS = ("k-means++", "k-means||", "random", "anneal")

_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


class InvalidParameterError(ValueError, TypeError):
    """A parameter has a wrong type or value. scikit-learn's error has the same two bases."""

    def __init__(self, name: str, rule: str) -> None:
        super().__init__(name, rule)
        self.name, self.rule = name, rule

    def __str__(self) -> str:
        return f"The {self.name!r} parameter {self.rule}"


def _whole(least: int, most: float = np.inf) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, (int, Integral)) and least <= int(value) <= most


def _one_of(*names: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and value in names


def _either(*tests: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: any(test(value) for test in tests)


def _instance(*kinds: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


def _is_array(value: Any) -> bool:
    return not isinstance(value, (str, bytes, dict)) and (
        hasattr(value, "__len__") or hasattr(value, "__array__")
    )


def _is_not_negative(value: Any) -> bool:
    return isinstance(value, (float, Real)) and 0 <= float(value) < np.inf


def _is_positive(value: Any) -> bool:
    return _is_not_negative(value) and value > 0


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(map(repr, names))


def _is_gpu(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"cuda(:[0-9]+)?", value))


def _are_gpus(value: Any) -> bool:
    is_list = isinstance(value, (list, tuple)) and all(map(_is_gpu, value))
    return is_list and 0 < len(value) == len(set(value))


_NONE = _instance(type(None))
_POSITIVE = (_whole(1), "an integer of at least 1")
_AUTO_COUNT = (_either(_one_of("auto"), _whole(1)), "'auto' or an integer of at least 1")
_OPTIONAL_COUNT = (_either(_NONE, _whole(1)), "None or an integer of at least 1")
_NOT_NEGATIVE = (_is_not_negative, "a finite number of at least 0")
_OPTIONAL_PATH = (_instance(type(None), str, os.PathLike), "None or a path")
_BOOLEAN = (_instance(bool, np.bool_), "a boolean")
_LIMITS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "n_clusters": (_whole(1, 2**30), "an integer from 1 to 2**30"),
    "init": (
        _either(_one_of("auto", *SEEDINGS), callable, _is_array),
        f"one of 'auto', {_listed(SEEDINGS)}, an array of centres or a callable",
    ),
    "n_init": _AUTO_COUNT,
    "max_iter": _POSITIVE,
    "top": _POSITIVE,
    "count": _POSITIVE,
    "tol": _NOT_NEGATIVE,
    "batch_size": _AUTO_COUNT,
    "schedule": (_one_of(*SCHEDULES), f"one of {_listed(SCHEDULES)}"),
    "n_passes": (_either(_one_of("auto"), _is_positive), "'auto' or a finite number above 0"),
    "max_cluster_size": _OPTIONAL_COUNT,
    "max_rows_per_cluster": _OPTIONAL_COUNT,
    "balance": _NOT_NEGATIVE,
    "by": (_one_of("distance", "inner_product"), "'distance' or 'inner_product'"),
    "max_steps": _OPTIONAL_COUNT,
    "init_size": _OPTIONAL_COUNT,
    "max_no_improvement": (_either(_NONE, _whole(0)), "None or an integer of at least 0"),
    "compute_labels": _BOOLEAN,
    "reassignment_ratio": _NOT_NEGATIVE,
    "l1_radius": (_either(_NONE, _is_positive), "None or a finite number above 0"),
    "l1_epsilon": _NOT_NEGATIVE,
    "radius": (_is_positive, "a finite number above 0"),
    "epsilon": _NOT_NEGATIVE,
    "verbose": (_either(_whole(0), _instance(np.bool_)), "a boolean or an integer of at least 0"),
    "random_state": (
        _either(_NONE, _whole(0), _instance(np.random.RandomState, np.random.Generator)),
        "None, an integer of at least 0, a RandomState or a Generator",
    ),
    "copy_x": _BOOLEAN,
    "algorithm": (_one_of(*ALGORITHMS), f"one of {_listed(ALGORITHMS)}"),
    "metric": (_one_of(*METRICS), f"one of {_listed(METRICS)}"),
    "scale": (_either(_NONE, _one_of(*SCALES)), f"None or one of {_listed(SCALES)}"),
    "fill": (
        _either(
            _NONE,
            _one_of("mean", "median"),
            lambda value: isinstance(value, Real) and abs(float(value)) <= 1e100,
        ),
        "None, 'mean', 'median' or a finite number",
    ),
    "n_threads": _OPTIONAL_COUNT,
    "device": (
        _either(_one_of("cpu"), _is_gpu, _are_gpus),
        "'cpu', 'cuda', a GPU such as 'cuda:1', or a list of different GPUs",
    ),
    "n_local_trials": _OPTIONAL_COUNT,
    "scratch_dir": _OPTIONAL_PATH,
    "checkpoint": _OPTIONAL_PATH,
    "scheduler": (
        _either(_instance(type(None), str), lambda value: hasattr(value, "submit")),
        "None, a Dask client or the address of a scheduler",
    ),
    "memory_limit": (
        _either(
            _NONE, _whole(0), lambda value: isinstance(value, str) and bool(_SIZE.fullmatch(value))
        ),
        "None, a number of bytes or a size such as '500MB' or '2GiB'",
    ),
}


def require(holds: Any, name: str, wanted: str, value: Any) -> None:
    if not holds:
        raise InvalidParameterError(name, f"must be {wanted}. Got {value!r} instead.")


def check_parameters(**parameters: Any) -> None:
    for name, value in parameters.items():
        accepts, wanted = _LIMITS[name]
        require(accepts(value), name, wanted, value)


def bytes_in(size: int | str | None) -> int | None:
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, binary = match.groups()
        power = " kmgt".index((prefix or " ").lower())
        return int(float(number) * (1024 if binary else 1000) ** power)
    return None if size is None else int(size)
