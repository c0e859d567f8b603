"""The parameters of k-medians and k-medoids."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

from ..limits import METRICS, check_parameters, require
from ..settings import Settings

ROBUST_METRICS = (*METRICS, "manhattan")
_SHARED = (
    "n_clusters", "init", "n_init", "max_iter", "random_state", "n_threads", "memory_limit",
    "scratch_dir", "scheduler", "scale", "fill",
)  # fmt: skip


@dataclass
class RobustSettings(Settings, abc.ABC):
    """Only the `parameters` may be set. The other fields keep their defaults."""

    parameters: ClassVar[tuple[str, ...]]

    max_outliers: float = 0.05

    def __post_init__(self) -> None:
        check_parameters(**{name: getattr(self, name) for name in _SHARED})
        init, metric, share = self.init, self.metric, self.max_outliers
        is_known = not isinstance(init, str) or self.seeding in ("k-means++", "random")
        require(is_known, "init", "'k-means++', 'random', an array of centres or a callable", init)
        is_known = isinstance(metric, str) and metric in ROBUST_METRICS
        require(is_known, "metric", f"one of {', '.join(map(repr, ROBUST_METRICS))}", metric)
        is_share = isinstance(share, Real) and 0 <= share <= 0.5
        require(is_share, "max_outliers", "a number from 0 to 0.5", share)
        self._widen_numbers()

    @abc.abstractmethod
    def driver(self) -> Callable[..., Any]:
        """What fits `Parts` with these settings. Its kernels are imported only now."""

    def storable(self) -> dict[str, Any]:
        stored = super().storable()
        return {name: stored[name] for name in self.parameters if name in stored}


@dataclass
class MedianSettings(RobustSettings):
    estimator = "KMedians"
    parameters = (*_SHARED, "max_outliers", "metric")

    metric: str = "manhattan"

    def __post_init__(self) -> None:
        wanted = "'manhattan', the only distance that medians minimise"
        is_manhattan = isinstance(self.metric, str) and self.metric == "manhattan"
        require(is_manhattan, "metric", wanted, self.metric)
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
        holds = size >= self.n_clusters if isinstance(size, Integral) else size in (None, "auto")
        require(holds, "sample_size", "'auto', None or an integer of at least n_clusters", size)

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
