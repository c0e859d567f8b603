"""The mini-batch estimator."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from ..algorithms.fitting import among_prepared, budget_for
from ..algorithms.incremental import Increments
from ..algorithms.limits import InvalidParameterError
from ..algorithms.minibatch import result_centers
from ..algorithms.settings import MiniBatchSettings
from ..data.checks import as_centers, check_width, is_sparse, result_dtype
from ..data.dense.layout import by_rows, is_by_columns
from ..data.preparing.centers import centers_for
from ..data.weights import as_weights, total_inertia
from ..data.workers import Workers
from .arrays import as_array
from .base import CenterModel


class MiniBatchKMeans(CenterModel):
    """k-means from small random batches, with the interface of scikit-learn's `MiniBatchKMeans`.

    Parameters
    ----------
    n_clusters, verbose, random_state, metric, n_threads, device
    memory_limit, scratch_dir, checkpoint, scheduler
    max_cluster_size, balance, max_rows_per_cluster
        As for `KMeans`. `partial_fit` takes none of the last three.
    scale, fill
        As for `KMeans`. `partial_fit` keeps to what `fit` learned, and cannot learn them itself.
    init : {"auto", "k-means++", "k-means||", "random"}, array or callable, default="auto"
        As for `KMeans`, on a sample of `init_size` rows. "auto" is k-means++, or random rows where
        more than 128 centres will be relocated anyway.
    n_init : int or "auto", default="auto"
        Seedings to try, of which the best on a sample is trained. "auto" is 3 for "random" and
        callables, and otherwise 1.
    init_size : int or None, default=None
        None is three batches, or under "decay" three rows a cluster and at least 3,072.
        Fewer than `n_clusters` is raised to three times that.
    schedule : {"auto", "count", "decay"}, default="auto"
        "count" is Sculley's algorithm, and with `batch_size=1` it is online SGD. "decay" forgets
        old batches and relocates centres, and reaches Lloyd's objective in a few passes. "auto" is
        our choice of what is best, and may change between releases. `partial_fit` always counts.
    n_passes : float or "auto", default="auto"
        How many passes' worth of rows "decay" reads. "auto" is 3 for most inputs.
    batch_size : int or "auto", default="auto"
        Rows in a step. "auto" is our choice of what is best.
    max_steps : int or None, default=None
        Take exactly this many steps, whatever `max_iter`, `tol` and `max_no_improvement` are.
    max_iter : int, default=100
        The most passes' worth of rows.
    tol : float, default=0.0
        Above 0, stop when a step's squared shifts sum to at most this times the mean variance.
    max_no_improvement : int or None, default=10
        Stop when the smoothed inertia has not fallen for this many steps.
    reassignment_ratio : float, default=0.01
        Reseed centres that have had less than this share of the most rows. 0 never reseeds.
    compute_labels : bool, default=True
        If False, `fit` reads only the rows that it draws, and `inertia_` is an estimate.
    l1_radius : float or None, default=None
        After each step, project the centres to this L1 norm, which makes them sparse.
    l1_epsilon : float, default=0.0
        0 projects exactly. Above 0, bisection finds a norm of up to `1 + l1_epsilon` radii.

    Attributes
    ----------
    cluster_centers_, sparse_centers_, labels_, inertia_, imbalance_
        As for `KMeans`. After `partial_fit`, `labels_` and `inertia_` are of its batch.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight of rows behind each centre, from which `partial_fit` goes on.
    mean_lengths_ : ndarray of shape (n_clusters,)
        By cosine, the length of each mean before it was scaled to 1. Otherwise 1.
    n_steps_ : int
    n_iter_ : int
        Passes' worth of rows that `fit` drew, rounded up.
    converged_ : bool
        False if `max_iter` or `max_steps` ended the fit.
    schedule_, batch_size_
        What `fit` used.
    """

    mean_lengths_: np.ndarray

    _settings_class = MiniBatchSettings
    _stored = (
        *CenterModel._stored,
        "n_steps_",
        "schedule_",
        "batch_size_",
        "cluster_weights_",
        "mean_lengths_",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        max_iter: int = 100,
        batch_size: int | str = "auto",
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        schedule: str = "auto",
        max_steps: int | None = None,
        n_passes: float | str = "auto",
        l1_radius: float | None = None,
        l1_epsilon: float = 0.0,
        metric: str = "euclidean",
        n_threads: int | None = None,
        max_cluster_size: int | None = None,
        balance: float = 0.0,
        max_rows_per_cluster: int | None = None,
        memory_limit: int | str | None = None,
        scratch_dir: str | os.PathLike[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        scale: str | None = None,
        fill: str | float | None = None,
        device: str | Sequence[str] = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.schedule = schedule
        self.max_steps = max_steps
        self.n_passes = n_passes
        self.l1_radius = l1_radius
        self.l1_epsilon = l1_epsilon
        self.metric = metric
        self.n_threads = n_threads
        self.max_cluster_size = max_cluster_size
        self.balance = balance
        self.max_rows_per_cluster = max_rows_per_cluster
        self.memory_limit = memory_limit
        self.scratch_dir = scratch_dir
        self.checkpoint = checkpoint
        self.scheduler = scheduler
        self.scale = scale
        self.fill = fill
        self.device = device

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one step on all rows of `X`. A batch that is refused leaves the model as it was.

        Rows are held until there are `n_clusters` of them, and until then the model is not fitted.
        """
        is_first = not hasattr(self, "n_features_in_")
        settings = self._settings_to_fit() if is_first else self._settings()
        for name in ("max_cluster_size", "balance", "max_rows_per_cluster"):
            if getattr(settings, name):
                raise InvalidParameterError(
                    name, "needs all the rows, so partial_fit cannot follow it."
                )
        if self.preparation_ is None:
            settings.refuse_preparing("is learned from all the rows: call fit before partial_fit.")
            rows = as_array(X, self) if is_first else self._like_training_rows(X)
        else:
            rows, settings = self._query(X)[1], among_prepared(settings, self.preparation_)
        weights = as_weights(sample_weight, rows.shape[0])
        if is_by_columns(rows) and budget_for(settings).allows(rows.nbytes):
            rows = by_rows(rows, Workers(self.n_threads))
        increments = getattr(self, "_increments", None) or Increments(self.random_state)
        if not self.__sklearn_is_fitted__():
            self._dtype = rows.dtype
        elif not (self._centers.is_as_learned() and increments.can_continue(rows, settings)):
            centers = as_centers(
                self._centers.current(), "cluster_centers_", settings.metric == "cosine"
            )
            check_width(rows, centers.shape[1])
            masses = getattr(self, "cluster_weights_", np.zeros(0))
            if len(masses) == centers.shape[0]:
                increments.resume(rows, centers, masses, self.mean_lengths_, settings)
            else:
                nothing = np.zeros(centers.shape[0])
                increments.resume(rows, centers, nothing, nothing, settings)
            self._dtype = centers.dtype
        learner = increments.take(rows, weights, settings)
        self._increments = increments
        if is_first:
            self._note_columns(X, rows.shape[1])
        if learner is not None:
            self._dtype = np.promote_types(result_dtype(self._dtype), result_dtype(rows.dtype))
            self.mean_lengths_ = learner.mean_lengths(np.arange(len(learner.masses)))
            self.__dict__.pop("imbalance_", None)
            # Copying the centres out would cost more than a step, so it waits until they are used.
            self._centers = centers_for(
                partial(result_centers, learner, self._dtype, settings), self.preparation_
            )
            self.cluster_weights_, self.n_steps_ = (
                learner.masses.copy(),
                getattr(self, "n_steps_", 0) + 1,
            )
            if self.compute_labels:
                labels, squares = self._nearest_learned(learner, rows)
                self.labels_, self.inertia_ = labels, total_inertia(squares, weights)
            else:
                self.__dict__.pop("labels_", None)
        return self

    def _nearest_learned(self, learner: Any, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        if is_sparse(rows) and self._dtype == np.float64 and (found := learner.nearest(rows)):
            return found
        labels, squares = self._finder(rows).nearest(rows, 1, self.n_threads)
        return labels[:, 0], squares[:, 0]
