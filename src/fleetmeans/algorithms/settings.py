"""The parameters of a fit and their limits, shared by the estimator and the command line."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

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
    "n_init": (_either(_one_of("auto"), _whole(1)), "'auto' or an integer of at least 1"),
    "max_iter": _POSITIVE,
    "top": _POSITIVE,
    "tol": _NOT_NEGATIVE,
    "batch_size": (_either(_one_of("auto"), _whole(1)), "'auto' or an integer of at least 1"),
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


def check_parameters(**parameters: Any) -> None:
    for name, value in parameters.items():
        accepts, wanted = _LIMITS[name]
        if not accepts(value):
            raise InvalidParameterError(name, f"must be {wanted}. Got {value!r} instead.")


def check_enough_rows(n_rows: int, n_clusters: int) -> None:
    if n_rows < n_clusters:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={n_clusters}.")


def seed_from(random_state: Any) -> int:
    """As in scikit-learn, None follows `np.random.seed` and a `RandomState` is advanced."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**63 - 1, dtype=np.int64))
    is_generator = isinstance(random_state, np.random.Generator)
    return int(random_state.integers(2**63 - 1) if is_generator else random_state)


def generator_for(random_state: Any) -> np.random.Generator:
    is_generator = isinstance(random_state, np.random.Generator)
    return random_state if is_generator else np.random.default_rng(seed_from(random_state))


def bytes_in(size: int | str | None) -> int | None:
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, binary = match.groups()
        power = " kmgt".index((prefix or " ").lower())
        return int(float(number) * (1024 if binary else 1000) ** power)
    return None if size is None else int(size)


@dataclass
class Settings:
    """Checked parameters that every estimator has. The estimators document them."""

    auto_runs: ClassVar[int] = 10

    n_clusters: int = 8
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: Any = None
    metric: str = "euclidean"
    n_threads: int | None = None
    max_cluster_size: int | None = None
    balance: float = 0.0
    max_rows_per_cluster: int | None = None
    memory_limit: int | str | None = None
    scratch_dir: str | os.PathLike[str] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    scheduler: Any = None
    device: str | Sequence[str] = "cpu"
    scale: str | None = None
    fill: str | float | None = None

    def __post_init__(self) -> None:
        if hasattr(self.init, "__dlpack_device__"):
            from ..data.gpu.array import on_host

            self.init = on_host(self.init)
        check_parameters(**vars(self))
        self._widen_numbers()

    def _widen_numbers(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.generic):  # A narrow NumPy number would overflow in arithmetic.
                setattr(self, name, value.item())

    def storable(self) -> dict[str, Any]:
        """The parameters that a file can hold, which leaves out code, generators and places."""
        stored = dict(vars(self))
        for name in ("scratch_dir", "checkpoint", "scheduler", "device"):
            del stored[name]
        for name in ("scale", "fill"):  # A release that lacks them can read a model that does.
            if stored[name] is None:
                del stored[name]
        if callable(self.init):
            del stored["init"]
        elif self.has_fixed_start:
            stored["init"] = (
                self.init.tocsr()
                if hasattr(self.init, "tocsr")
                else np.asarray(self.init, np.float64)
            )
        if not isinstance(self.random_state, Integral):
            stored["random_state"] = None
        return stored

    def warnings(self) -> list[str]:
        """Parameters that will not be followed as they stand."""
        if not self.has_fixed_start or self.n_init in ("auto", 1):
            return []
        return [
            "Explicit initial center position passed: performing only one init "
            f"instead of n_init={self.n_init}."
        ]

    def refuse_preparing(self, reason: str) -> None:
        for name in ("scale", "fill"):
            if getattr(self, name) is not None:
                raise InvalidParameterError(name, reason)

    @property
    def has_fixed_start(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    @property
    def seeding(self) -> Any:
        """`init`, with "auto" decided."""
        return "k-means++" if isinstance(self.init, str) and self.init == "auto" else self.init

    @property
    def n_runs(self) -> int:
        if self.has_fixed_start:
            return 1
        if self.n_init == "auto":
            return self.auto_runs if callable(self.init) or self.init == "random" else 1
        return int(self.n_init)


@dataclass
class ExactSettings(Settings):
    algorithm: str = "auto"


@dataclass
class MiniBatchSettings(Settings):
    auto_runs: ClassVar[int] = 3

    init: Any = "auto"
    max_iter: int = 100
    tol: float = 0.0
    batch_size: int | str = "auto"
    schedule: str = "auto"
    max_steps: int | None = None
    n_passes: float | str = "auto"
    compute_labels: bool = True
    max_no_improvement: int | None = 10
    init_size: int | None = None
    reassignment_ratio: float = 0.01
    l1_radius: float | None = None
    l1_epsilon: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.init, str) and self.init == "anneal":
            raise InvalidParameterError(
                "init", "cannot be 'anneal' for mini-batches, which anneal anyway."
            )
        if self.schedule == "count" and self.n_passes != "auto":
            raise InvalidParameterError("n_passes", "is for the 'decay' schedule. Use max_steps.")

    @property
    def seeding(self) -> Any:
        # Past this k, relocation mends random seeds sooner than k-means++ can choose better ones.
        is_auto = isinstance(self.init, str) and self.init == "auto"
        relocates = self.decays and self.reassignment_ratio > 0
        return "random" if is_auto and relocates and self.n_clusters > 128 else super().seeding

    @property
    def decays(self) -> bool:
        """Whether the schedule is "decay". "auto" counts where a parameter speaks of counting."""
        if self.schedule != "auto" or self.n_passes != "auto":
            return self.schedule != "count"
        return (
            (self.max_steps, self.l1_radius, self.tol) == (None, None, 0)
            and self.max_no_improvement == MiniBatchSettings.max_no_improvement
            and self.reassignment_ratio in (0, MiniBatchSettings.reassignment_ratio)
            and (self.batch_size == "auto" or int(self.batch_size) >= 64)
        )

    def warnings(self) -> list[str]:
        messages = super().warnings()
        if self.init_size is not None and self.init_size < self.n_clusters:
            messages.append(
                f"init_size={self.init_size} should be larger than n_clusters={self.n_clusters}. "
                "Setting it to min(3*n_clusters, n_samples)"
            )
        return messages
