"""How every estimator takes its parameters, fits, and keeps and saves its centres."""

import copy
import dataclasses
import os
import warnings
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ..algorithms.checkpoint import remove_checkpoint
from ..algorithms.fitting import budget_for, fit_array, fit_dataset, fit_parts
from ..algorithms.limits import check_parameters
from ..algorithms.progress import SILENT, PrintedProgress, Progress
from ..algorithms.result import Clustering
from ..algorithms.settings import Settings
from ..data.centers import Centers
from ..data.checks import as_centers, is_sparse
from ..data.preparing.centers import ScaledCenters, centers_for
from ..data.preparing.fitted import Fitted
from ..data.preparing.preparation import Preparation
from ..data.preparing.storing import model_of
from ..data.reading.dataset import Dataset, as_dataset
from ..data.reading.reader import Reader
from ..data.reading.shard import Columns
from ..io.atomic import write_files
from ..io.model import is_plain
from .arrays import as_array, column_names
from .streamed import tell


class CenterFitter(ClusterMixin, BaseEstimator):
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
    preparation_: Preparation | None = None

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
        if self.preparation_ and self.preparation_.scaling:
            self._centers: Centers = ScaledCenters(None, self.preparation_, centers)
        else:
            self._centers = Centers(centers)

    @property
    def sparse_centers_(self) -> Any:
        """A copy of the centres as a CSR array."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(f"{type(self).__name__} has no sparse_centers_ until it is fitted")
        centers = as_centers(self._centers.current(), "cluster_centers_", False)
        return sparse.csr_array(self._fitted().in_user_units(centers))

    @classmethod
    def from_centers(cls, centers: Any, **parameters: Any) -> Self:
        """A model that is ready to predict with a copy of `centers`, of shape (clusters, columns).

        With `metric="cosine"` they are scaled to length 1. A later `fit` starts from them.
        """
        own = as_centers(as_array(centers), "centers", parameters.get("metric") == "cosine")
        model = cls(**{"n_clusters": own.shape[0], "init": own.copy(), **parameters})
        if (asked := model._settings().n_clusters) != own.shape[0]:
            raise ValueError(f"n_clusters={asked}, but there are {own.shape[0]} centres.")
        model._settings().refuse_preparing("is learned from rows, and from_centers has none.")
        model._note_columns(centers, own.shape[1])
        model.cluster_centers_ = own
        return model

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, each counted `sample_weight` times. `y` is ignored.

        `X` is an array, a sparse matrix, a data frame, a `Dataset`, or any source that one takes.
        """
        return self._fit(X, sample_weight, self._settings_to_fit(), fit_parts)

    def _fit(self, X: Any, sample_weight: Any, settings: Any, fit: Any) -> Self:
        """`fit` is as `fit_parts`, and is given the prepared rows."""
        dataset, arguments = as_dataset(X), (sample_weight, settings, self._progress())
        if dataset is None and settings.scheduler is None:
            self._keep(X, fit_array(as_array(X, self), *arguments, column_names(X), tell, fit))
        else:
            reader = Reader(dataset or Dataset(X), budget_for(settings), self.n_threads, tell)
            with fit_dataset(reader, *arguments, fit) as (_, result):
                self._keep(reader.columns, result)
        remove_checkpoint(settings)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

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
        parameters |= self._settings().storable()
        model = model_of(self._saved_as(), parameters, attributes, self.preparation_)
        write_files({Path(path): model.write})

    def __sklearn_clone__(self) -> Self:
        """A Dask client is shared, as it cannot be copied."""
        parameters = self.get_params(deep=False)
        shared = {"scheduler": parameters["scheduler"]} if "scheduler" in parameters else {}
        bare = copy.copy(self).set_params(**dict.fromkeys(shared))
        return super(CenterFitter, bare).__sklearn_clone__().set_params(**shared)

    def __sklearn_is_fitted__(self) -> bool:
        return "_centers" in self.__dict__

    def _settings(self) -> Any:
        check_parameters(verbose=self.verbose, copy_x=getattr(self, "copy_x", True))
        names = (field.name for field in dataclasses.fields(self._settings_class))
        given = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return self._settings_class(**given)

    def _settings_to_fit(self) -> Any:
        settings = self._settings()
        for message in settings.warnings():
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return settings

    def _progress(self) -> Progress:
        return PrintedProgress() if self.verbose else SILENT

    def _note_columns(self, X: Any, width: int) -> None:
        if names := column_names(X):  # scikit-learn's own look at a frame takes longer than a fit.
            X = Columns(names)
        if isinstance(X, Columns):
            self.__dict__.pop("feature_names_in_", None)
            for name, value in X.attributes().items():
                setattr(self, name, np.array(value, object) if isinstance(value, list) else value)
        elif hasattr(self, "feature_names_in_") or not (isinstance(X, np.ndarray) or is_sparse(X)):
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = width

    def _keep(self, X: Any, result: Clustering) -> None:
        """Set the fitted attributes at once, so that a failed fit leaves the model as it was."""
        preparation = result.preparation
        self._note_columns(X, preparation.n_inputs if preparation else result.centers.shape[1])
        for name in ("labels_", "_increments", *self._stored):
            if name != "vector_column_" or not (isinstance(X, Columns) and X.vector):
                self.__dict__.pop(name, None)
        for name, value in result.attributes().items():
            setattr(self, name, value)
        self._set_centers(result.centers, preparation)
        if result.labels is not None:
            self.labels_ = result.labels
        if message := result.unused_centers_warning():
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _set_centers(self, centers: Any, preparation: Preparation | None) -> None:
        """`centers` lie among the prepared rows, as do those that `_centers.current` gives."""
        self.preparation_, self._centers = preparation, centers_for(centers, preparation)

    def _saved_as(self) -> str:
        return next(kind.__name__ for kind in type(self).__mro__ if "_stored" in vars(kind))

    def _metric(self) -> str:
        return self.preparation_.metric(self.metric) if self.preparation_ else self.metric

    def _fitted(self) -> Fitted:
        centers, preparation = self._centers.current(), self.preparation_
        columns = preparation.columns if preparation else Columns.of(dict(vars(self)))
        return Fitted(centers, self._metric(), columns, preparation, is_plain(self._saved_as()))
