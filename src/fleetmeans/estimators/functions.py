"""The public functions."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..algorithms.limits import check_parameters
from ..algorithms.many import Fits, fit_problems
from ..algorithms.plusplus import plusplus_rows
from ..algorithms.settings import check_enough_rows, generator_for
from ..data.checks import as_dense, as_matrix, check_values
from ..data.factory import held_rows
from ..data.gpu.names import workers_for
from ..data.weights import as_weights
from ..kernels.projection import Ball, project_vector
from .arrays import as_array
from .kmeans import KMeans
from .minibatch import MiniBatchKMeans


def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    return_n_iter: bool = False,
    **parameters: Any,
) -> tuple[Any, ...]:
    """Fit `KMeans(n_clusters, **parameters)` and return its centres, labels and inertia.

    With `return_n_iter`, the number of iterations follows.
    """
    model = KMeans(n_clusters, **parameters).fit(X, sample_weight=sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    metric: str = "euclidean",
    n_threads: int | None = None,
    device: str | Sequence[str] = "cpu",
) -> tuple[np.ndarray, np.ndarray]:
    """Choose seeds by greedy k-means++, and return them with their row numbers.

    Each seed is the best of `n_local_trials` draws, by default 2 + log(n_clusters); 1 gives plain
    k-means++. `x_squared_norms` is not needed. The other parameters are those of `KMeans`.
    """
    check_parameters(
        n_clusters=n_clusters,
        random_state=random_state,
        n_local_trials=n_local_trials,
        metric=metric,
        n_threads=n_threads,
        device=device,
    )
    values = as_array(X, device=device)
    workers = workers_for(n_threads, device)
    rows = held_rows(values, as_weights(sample_weight, values.shape[0]), metric, workers)
    check_enough_rows(rows.n_rows, n_clusters)
    if x_squared_norms is not None and len(x_squared_norms) != rows.n_rows:
        raise ValueError(
            f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the length "
            f"of n_samples {rows.n_rows}."
        )
    n_trials = None if n_local_trials is None else int(n_local_trials)
    chosen = plusplus_rows(rows, int(n_clusters), generator_for(random_state), n_trials=n_trials)
    return as_dense(rows.take(chosen)).astype(rows.dtype), chosen


def fit_many(X: Any, n_clusters: int, *, minibatch: bool = False, **parameters: Any) -> Fits:
    """Cluster each of the problems in `X`, of shape (problems, rows, columns), on its own.

    The parameters are those of `KMeans`, or of `MiniBatchKMeans` if `minibatch`. An array `init`
    has centres for each problem. Returns `centers`, `labels` and `inertias`, by problem.
    """
    settings = (MiniBatchKMeans if minibatch else KMeans)(
        n_clusters, **parameters
    )._settings_to_fit()
    fits, messages = fit_problems(X, settings)
    if messages:
        warnings.warn("\n".join(messages), ConvergenceWarning, stacklevel=2)
    return fits


def project_l1(v: Any, radius: float, epsilon: float = 0.0) -> np.ndarray:
    """The nearest vector to `v` whose L1 norm is at most `radius`, as a new float64 array.

    With `epsilon` above 0, bisection gives a norm from `radius` to `radius * (1 + epsilon)`, and a
    vector whose norm is no more than that is left as it is.
    """
    check_parameters(radius=radius, epsilon=epsilon)
    vector = np.asarray(v)
    if vector.ndim != 1:
        raise ValueError(f"v must have one dimension, but its shape is {vector.shape}.")
    if len(vector):
        check_values(as_matrix(vector[None], "v"), "v")
    projected = vector.astype(np.float64)
    project_vector(projected, Ball(float(radius), float(epsilon)), np.empty(len(vector) + 1))
    return projected
