"""Fast, exact k-means."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Dataset",
    "KMeans",
    "KMedians",
    "KMedoids",
    "MiniBatchKMeans",
    "choose_k",
    "dedup",
    "documents",
    "fit_many",
    "k_means",
    "kmeans_plusplus",
    "load",
    "project_l1",
    "report",
]
_HOMES = {
    "choose_k": ".analysis.choosing",
    "dedup": ".analysis.duplicates.inputs",
    "report": ".analysis.reporting.inputs",
}

if TYPE_CHECKING:
    from .analysis.choosing import choose_k
    from .analysis.duplicates.inputs import dedup
    from .analysis.reporting.inputs import report
    from .estimators import (
        Dataset,
        KMeans,
        KMedians,
        KMedoids,
        MiniBatchKMeans,
        documents,
        fit_many,
        k_means,
        kmeans_plusplus,
        load,
        project_l1,
    )


def __getattr__(name: str) -> Any:
    # scikit-learn takes most of a second to import, and the command line does without it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(_HOMES.get(name, ".estimators"), __name__)
    found = globals()[name] = getattr(home, name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
