"""`choose_k`: a sweep over k for any input, which ends in a fitted estimator."""

import warnings
from collections.abc import Iterable
from typing import Any

from ..algorithms.limits import InvalidParameterError
from ..algorithms.progress import Progress
from ..algorithms.result import Clustering
from ..data.parts.parts import Parts
from ..estimators.kmeans import KMeans
from .sweep.choice import KChoice
from .sweep.request import SAMPLE_SIZE, checked_request
from .sweep.run import labelled_best, sweep


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    sample_weight: Any = None,
    sample_size: int = SAMPLE_SIZE,
    **parameters: Any,
) -> KChoice:
    """Fit k-means for each of `ks`, score the fits and recommend one. Warns if no k is clear.

    Parameters
    ----------
    X
        Whatever `KMeans.fit` takes.
    ks : iterable of int, default=None
        None is 2 to 20, or to half of the rows if they are fewer than 40.
    sample_weight : array of shape (n_samples,), default=None
    sample_size : int, default=3000
        The silhouette and the separation are measured on this many rows. All else is of every row.
    **parameters
        Those of `KMeans`, such as `scale`, `metric`, `random_state` and `memory_limit`.
    """
    if "n_clusters" in parameters:
        raise InvalidParameterError("n_clusters", "is what is being chosen. Give ks instead.")
    model = KMeans(**parameters)
    asked = checked_request(model._settings(), ks, sample_size)
    found: list[KChoice] = []

    def fit(parts: Parts, settings: Any, progress: Progress) -> Clustering:
        found.append(sweep(parts, settings, None if ks is None else asked, sample_size, progress))
        return labelled_best(parts, found[0], settings.metric)

    model._fit(X, sample_weight, model.set_params(n_clusters=asked[-1])._settings(), fit)
    in_user_units = model._fitted().in_user_units
    choice = found[0]
    choice.centers = {k: in_user_units(centers) for k, centers in choice.centers.items()}
    choice.model = model.set_params(n_clusters=choice.best_k)
    if not choice.is_clear:
        warnings.warn(choice.verdict, stacklevel=2)
    return choice
