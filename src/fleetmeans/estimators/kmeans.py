"""The exact estimator."""

import os
from collections.abc import Sequence
from typing import Any

from ..algorithms.settings import ExactSettings
from .base import CenterModel


class KMeans(CenterModel):
    """Exact k-means, with the interface of scikit-learn's `KMeans`.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "k-means||", "random", "anneal"}, array or callable, default="k-means++"
        An array has shape (n_clusters, n_features). A callable is called as
        `init(X, n_clusters, random_state=random_state)` and returns one. "anneal" trains with
        mini-batches and relocation first, and usually ends lower than many restarts do.
    n_init : int or "auto", default="auto"
        Runs from different seeds, of which the one with the least inertia is kept.
        "auto" is 10 for "random" and callables, and otherwise 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        A run stops when no label changes, or when the centres' squared shifts sum to at most
        `tol` times the mean variance of the columns.
    verbose : int, default=0
        Above 0, print a line for each iteration.
    random_state : int, RandomState, Generator or None, default=None
        One seed gives one result, whatever the number of threads.
    copy_x : bool, default=True
        Has no effect: `X` is never changed.
    algorithm : {"auto", "lloyd", "elkan", "hamerly", "yinyang"}, default="auto"
        Which bounds skip distances. All give the same result.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" scales rows and centres to length 1, in `fit` and `predict` alike. A row of zeros
        moves no centre, is at distance 1 from them all, and so has label 0.
    scale : {"standard", "minmax", "robust"} or None, default=None
        Divide each column by its standard deviation, range or interquartile range, in `fit` and
        every query. Centres and an array `init` are in the units of `X`; distances are scaled.
    fill : {"mean", "median"}, float or None, default=None
        What stands in for a missing number, in `fit` and every query. None makes it an error.
    n_threads : int or None, default=None
        None is `OMP_NUM_THREADS` if that is set, and otherwise every usable core.
    memory_limit : int, str or None, default=None
        The most that a fit takes besides an array that it is given, as bytes or a size such as
        "2GB". Rows and bounds that do not fit are streamed. None is half of what the machine or
        container has left. On a cluster it is for each worker.
    scratch_dir : path or None, default=None
        Where what does not fit is kept. None is the system's folder for temporary files.
    checkpoint : path or None, default=None
        Save progress to this file, go on from it if it exists, and remove it at the end.
    scheduler : str, distributed.Client or None, default=None
        The Dask cluster whose workers read the files. A Dask collection uses the current client.
    device : str or list of str, default="cpu"
        "cuda", or a GPU such as "cuda:1", fits and predicts dense rows there. Each GPU of a list
        takes a shard. `X` may then be a tensor. A saved model does not keep its device.
    max_cluster_size : int or None, default=None
        No cluster gets more rows than this in `labels_`. `predict` still gives the nearest centre.
    balance : float, default=0.0
        Above 0, a row pays this times the mean squared distance for each mean cluster's worth of
        rows in the cluster that it joins. 0.1 is mild and 1 is strong. It too binds only `labels_`.
    max_rows_per_cluster : int or None, default=None
        Train on a sample of at most this many rows a cluster. Labels and inertia cover every row.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 input that is not scaled or filled, and otherwise float64.
        For sparse rows it is built when first used.
    sparse_centers_ : csr_array of shape (n_clusters, n_features)
        A copy of the centres, which is how a model of sparse rows keeps them.
    labels_ : ndarray of shape (n_samples,)
        Equal to `predict(X)`, unless `max_cluster_size` or `balance` is set. It is mapped from a
        scratch file if it is too large for memory, and a Dask array if `X` is on a cluster.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    restart_inertias_ : ndarray of shape (runs,)
        The final inertia of each run, on the rows that were trained on and before any balancing.
    inertia_history_ : ndarray of shape (n_iter_,)
        The inertia of each iteration's labels, before its centres moved.
    imbalance_ : float
        `n_clusters` times the sum of the clusters' squared shares of the rows: 1 if all are equal.
    n_iter_ : int
    converged_ : bool
        False if `max_iter` ended the run.
    algorithm_ : str
        The algorithm that ran.
    skipped_share_ : float
        The share of distances from a row to a centre that bounds made needless.
    bytes_read_ : int
        How much of the rows the kept run's passes read, as opposed to their 8-bit codes.
    preparation_ : Preparation or None
        The scaling, fills, categories or vocabulary. Its `names` are those of the centres' columns.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only after fitting a table whose columns have names.
    vector_column_ : str
        Only after fitting a table's column of vectors: its name.
    """

    _settings_class = ExactSettings
    _stored = (
        *CenterModel._stored,
        "inertia_history_",
        "restart_inertias_",
        "algorithm_",
        "skipped_share_",
        "bytes_read_",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        metric: str = "euclidean",
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        max_cluster_size: int | None = None,
        balance: float = 0.0,
        max_rows_per_cluster: int | None = None,
        scratch_dir: str | os.PathLike[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        scale: str | None = None,
        fill: str | float | None = None,
        device: str | Sequence[str] = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.max_cluster_size = max_cluster_size
        self.balance = balance
        self.max_rows_per_cluster = max_rows_per_cluster
        self.scratch_dir = scratch_dir
        self.checkpoint = checkpoint
        self.scheduler = scheduler
        self.scale = scale
        self.fill = fill
        self.device = device
