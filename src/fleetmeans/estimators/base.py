"""What every estimator that ends with centres can do with them."""

import dataclasses
import os
import warnings
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..algorithms.checkpoint import remove_checkpoint
from ..algorithms.fitting import budget_for, fit_dataset, fit_parts, parts_of
from ..algorithms.progress import SILENT, PrintedProgress, Progress
from ..algorithms.result import Clustering
from ..algorithms.settings import Settings, check_parameters
from ..data.centers import Centers
from ..data.checks import as_centers, as_matrix, check_width, is_sparse
from ..data.gpu.array import as_device_rows, on_host
from ..data.interface import Finder
from ..data.offsets import greatest_products
from ..data.queries import Query
from ..data.reading.dataset import Dataset, as_dataset
from ..data.reading.reader import Reader
from ..data.reading.shard import Columns
from ..data.weights import as_weights, total_inertia
from ..io.atomic import write_files
from ..io.model import Model
from ..kernels.dtypes import KINDS
from .streamed import answers, minus_inertia, tell


def as_array(X: Any, estimator: Any = None, device: Any = "cpu") -> Any:
    """A data frame or nested lists as an array of their own dtype. Values are checked later."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in KINDS:
        return X
    if (on_gpu := as_device_rows(X, getattr(estimator, "device", device))) is not None:
        return on_gpu
    try:
        is_ours = isinstance(X, np.ma.MaskedArray) or sparse.issparse(X)
        checked = (
            X if is_ours else check_array(X, "csr", ensure_all_finite=False, estimator=estimator)
        )
    except ValueError:
        _locate_text(X)
        raise
    return as_matrix(checked)


def _locate_text(X: Any) -> None:
    """Raise for the first cell of a data frame that is no number, if there is one."""
    for name in getattr(X, "columns", ()):
        column = np.asarray(X[name])
        for row, cell in enumerate(column if column.dtype.kind in "OU" else ()):
            try:
                float(np.nan if cell is None else cell)
            except (TypeError, ValueError):
                where = f"at row {row}, column {name!r}"
                raise ValueError(f"X contains {cell!r}, which is not a number, {where}.") from None


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    _settings_class: ClassVar[type[Settings]]
    # The fitted attributes that a model file holds, besides centres and column names.
    _stored: ClassVar[tuple[str, ...]] = (
        "inertia_",
        "n_iter_",
        "converged_",
        "imbalance_",
        "vector_column_",
    )

    device: Any = "cpu"  # also of a model that was pickled without one
    metric: str
    n_threads: int | None
    verbose: int
    labels_: np.ndarray
    n_features_in_: int

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The centres, of shape (clusters, columns). They may be replaced, or edited in place."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(
                f"{type(self).__name__} has no cluster_centers_ until it is fitted"
            )
        return self._centers.lend()

    @cluster_centers_.setter
    def cluster_centers_(self, centers: Any) -> None:
        self._centers = Centers(centers)

    @property
    def sparse_centers_(self) -> Any:
        """A copy of the centres as a CSR array."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(f"{type(self).__name__} has no sparse_centers_ until it is fitted")
        return sparse.csr_array(as_centers(self._centers.current(), "cluster_centers_", False))

    @classmethod
    def from_centers(cls, centers: Any, **parameters: Any) -> Self:
        """A model that is ready to predict with a copy of `centers`, of shape (clusters, columns).

        With `metric="cosine"` they are scaled to length 1. A later `fit` starts from them.
        """
        own = as_centers(as_array(centers), "centers", parameters.get("metric") == "cosine")
        model = cls(**{"n_clusters": own.shape[0], "init": own.copy(), **parameters})
        if (asked := model._settings().n_clusters) != own.shape[0]:
            raise ValueError(f"n_clusters={asked}, but there are {own.shape[0]} centres.")
        model._note_columns(centers, own.shape[1])
        model.cluster_centers_ = own
        return model

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, each counted `sample_weight` times. `y` is ignored.

        `X` is an array, a sparse matrix, a data frame, a `Dataset`, or any source that one takes.
        """
        settings, dataset = self._settings_to_fit(), as_dataset(X)
        if dataset is None and settings.scheduler is None:
            parts = parts_of(as_array(X, self), sample_weight, settings)
            self._keep(X, fit_parts(parts, settings, self._progress()))
        else:
            reader = Reader(dataset or Dataset(X), budget_for(settings), self.n_threads, tell)
            with fit_dataset(reader, sample_weight, settings, self._progress()) as (_, result):
                self._keep(reader.columns, result)
        remove_checkpoint(settings)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return `transform(X)`."""
        return self.fit(X, sample_weight=sample_weight)._distances(X)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre, as int32. Equal distances go to the lowest index."""
        if dataset := as_dataset(X):
            return answers(*self._streamed(dataset, "labels"))[0]
        finder, rows = self._query(X)
        return finder.labels(rows, self.n_threads)

    def assign(self, X: Any, top: int = 1, by: str = "distance") -> tuple[np.ndarray, np.ndarray]:
        """Each row's `top` nearest centres, nearest first, and the squared distances to them.

        Both have shape (rows, top), and are int32 and float64. With `by="inner_product"`, they are
        the centres of greatest inner product with the rows as given, and those products.
        """
        check_parameters(top=top, by=by)
        if self.__sklearn_is_fitted__() and top > self._n_features_out:
            raise ValueError(f"top={top} is more than the {self._n_features_out} centres.")
        if dataset := as_dataset(X):
            kind = "products" if by == "inner_product" else "nearest"
            labels, scores = answers(*self._streamed(dataset, kind, int(top)))
            return labels, scores
        finder, rows = self._query(X)
        if by == "inner_product":
            return greatest_products(
                on_host(rows), self._centers.current(), int(top), self.n_threads
            )
        return finder.nearest(rows, int(top), self.n_threads)

    def transform(self, X: Any) -> np.ndarray:
        """The Euclidean distance from each row to each centre, of shape (rows, clusters)."""
        return self._distances(X)

    def _distances(self, X: Any) -> np.ndarray:
        if dataset := as_dataset(X):
            return answers(*self._streamed(dataset, "distances"))[0]
        finder, rows = self._query(X)
        return finder.distances(rows, self.n_threads)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`."""
        if dataset := as_dataset(X):
            return minus_inertia(*self._streamed(dataset, "nearest"), sample_weight)
        squares = self.assign(X)[1][:, 0]
        return -total_inertia(squares, as_weights(sample_weight, len(squares)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without `labels_`, for `fleetmeans.load`. No suffix is added."""
        check_is_fitted(self)
        attributes = {name: getattr(self, name) for name in self._stored if hasattr(self, name)}
        attributes["cluster_centers_"] = as_centers(
            self._centers.current(), "cluster_centers_", False
        )
        if hasattr(self, "feature_names_in_"):
            attributes["feature_names_in_"] = self.feature_names_in_.tolist()
        parameters = self.get_params(deep=False)
        parameters = {
            name: parameters[name] for name in ("verbose", "copy_x") if name in parameters
        }
        name = next(kind.__name__ for kind in type(self).__mro__ if "_stored" in vars(kind))
        model = Model(name, parameters | self._settings().storable(), attributes)
        write_files({Path(path): model.write})

    @property
    def _n_features_out(self) -> int:
        return self._centers.current().shape[0]

    def __sklearn_is_fitted__(self) -> bool:
        return "_centers" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

    def _settings(self) -> Any:
        check_parameters(verbose=self.verbose, copy_x=getattr(self, "copy_x", True))
        names = (field.name for field in dataclasses.fields(self._settings_class))
        return self._settings_class(**{name: getattr(self, name) for name in names})

    def _settings_to_fit(self) -> Any:
        settings = self._settings()
        for message in settings.warnings():
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return settings

    def _progress(self) -> Progress:
        return PrintedProgress() if self.verbose else SILENT

    def _note_columns(self, X: Any, width: int) -> None:
        if isinstance(X, Columns):
            self.__dict__.pop("feature_names_in_", None)
            for name, value in X.attributes().items():
                setattr(self, name, np.array(value, object) if isinstance(value, list) else value)
        elif hasattr(self, "feature_names_in_") or not (isinstance(X, np.ndarray) or is_sparse(X)):
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = width

    def _keep(self, X: Any, result: Clustering) -> None:
        """Set the fitted attributes at once, so that a failed fit leaves the model as it was."""
        self._note_columns(X, result.centers.shape[1])
        for name in ("labels_", "_increments", *self._stored):
            if name != "vector_column_" or not (isinstance(X, Columns) and X.vector):
                self.__dict__.pop(name, None)
        for name, value in result.attributes().items():
            setattr(self, name, value)
        if result.labels is not None:
            self.labels_ = result.labels
        if message := result.unused_centers_warning():
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _like_training_rows(self, X: Any) -> Any:
        rows, fitted = as_array(X, self), self.__dict__
        # scikit-learn's check takes far longer than assigning a row, so call it only where it acts.
        if (
            rows is not X
            or rows.shape[1] != fitted.get("n_features_in_")
            or "feature_names_in_" in fitted
        ):
            validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _streamed(self, dataset: Dataset, kind: str, top: int = 1) -> tuple[Query, Reader]:
        check_is_fitted(self)
        budget, columns = budget_for(self._settings()), Columns.of(dict(vars(self)))
        query = Query(self._centers.current(), self.metric, kind, top, device=self.device)
        return query, Reader(dataset, budget, self.n_threads, tell, columns)

    def _query(self, X: Any) -> tuple[Finder, Any]:
        """The prepared centres, and `X` as rows that match them."""
        if "_centers" not in self.__dict__:
            check_is_fitted(self)
        if self.n_threads is not None:
            check_parameters(n_threads=self.n_threads)
        if self.device != "cpu":
            check_parameters(device=self.device)
        rows = self._like_training_rows(X)
        finder = self._centers.finder(self.metric, is_sparse(rows), self.device)
        check_width(rows, finder.width)
        return finder, rows
