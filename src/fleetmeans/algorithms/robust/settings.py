"""The parameters of k-medians and k-medoids."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

from ..settings import METRICS, InvalidParameterError, Settings, check_parameters

ROBUST_METRICS = (*METRICS, "manhattan")
_SHARED = (
    "n_clusters", "init", "n_init", "max_iter", "random_state", "n_threads", "memory_limit",
    "scratch_dir", "scheduler", "scale", "fill",
)  # fmt: skip


@dataclass
class RobustSettings(Settings, abc.ABC):
    """Only the `parameters` may be set. The other fields keep their defaults."""

    estimator: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]]

    max_outliers: float = 0.05

    def __post_init__(self) -> None:
        check_parameters(**{name: getattr(self, name) for name in _SHARED})
        if isinstance(self.init, str) and self.seeding not in ("k-means++", "random"):
            self._refuse("init", "'k-means++', 'random', an array of centres or a callable")
        if not (isinstance(self.metric, str) and self.metric in ROBUST_METRICS):
            self._refuse("metric", f"one of {', '.join(map(repr, ROBUST_METRICS))}")
        if not (isinstance(self.max_outliers, Real) and 0 <= self.max_outliers <= 0.5):
            self._refuse("max_outliers", "a number from 0 to 0.5")
        self._widen_numbers()

    @abc.abstractmethod
    def driver(self) -> Callable[..., Any]:
        """What fits `Parts` with these settings. Its kernels are imported only now."""

    def _refuse(self, name: str, wanted: str) -> None:
        raise InvalidParameterError(name, f"must be {wanted}. Got {getattr(self, name)!r} instead.")

    def storable(self) -> dict[str, Any]:
        stored = super().storable()
        return {name: stored[name] for name in self.parameters if name in stored}


@dataclass
class MedianSettings(RobustSettings):
    estimator = "KMedians"
    parameters = (*_SHARED, "max_outliers", "metric")

    metric: str = "manhattan"

    def __post_init__(self) -> None:
        if not (isinstance(self.metric, str) and self.metric == "manhattan"):
            self._refuse("metric", "'manhattan', the only distance that medians minimise")
        super().__post_init__()

    def driver(self) -> Callable[..., Any]:
        from .medians import cluster_by_medians

        return cluster_by_medians


@dataclass
class MedoidSettings(RobustSettings):
    estimator = "KMedoids"
    parameters = (*_SHARED, "max_outliers", "metric", "sample_size")

    sample_size: int | str | None = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        size = self.sample_size
        if not (size >= self.n_clusters if isinstance(size, Integral) else size in (None, "auto")):
            self._refuse("sample_size", "'auto', None or an integer of at least n_clusters")

    def driver(self) -> Callable[..., Any]:
        from .medoids import cluster_by_medoids

        return cluster_by_medoids

    def sampling_notice(self, n_sampled: int | None) -> str | None:
        """What to tell a user who did not ask for a sample."""
        if n_sampled is None or self.sample_size != "auto":
            return None
        return (
            f"The medoids were chosen from a random sample of {n_sampled:,} rows, as the search "
            "takes time that grows with their square. Labels and inertia cover every row."
        )
