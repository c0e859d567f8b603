"""The parameters of a fit, and what follows from them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from .limits import InvalidParameterError, check_parameters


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


@dataclass
class Settings:
    """Checked parameters that every estimator has. The estimators document them."""

    estimator: ClassVar[str]  # its name in a model file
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
    estimator = "KMeans"

    algorithm: str = "auto"


@dataclass
class MiniBatchSettings(Settings):
    estimator = "MiniBatchKMeans"
    auto_runs = 3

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
