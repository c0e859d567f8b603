"""What every estimator that ends with centres can do with them."""

import dataclasses
import os
import warnings
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..algorithms.lloyd import Clustering
from ..algorithms.progress import SILENT, PrintedProgress, Progress
from ..algorithms.settings import Settings, check_parameters
from ..data.checks import as_centers, as_weights
from ..data.factory import queries_for
from ..data.interface import Queries
from ..io.atomic import write_files
from ..io.model import Model


def as_array(X: Any, estimator: Any = None) -> Any:
    """A data frame or nested lists as an array of their own dtype. Values are checked later."""
    is_array = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
    if is_array and X.size:
        return X
    return check_array(X, ensure_all_finite=False, estimator=estimator, input_name="X")


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    _settings_class: ClassVar[type[Settings]] = Settings
    # The fitted attributes that a model file holds.
    _stored: ClassVar[tuple[str, ...]] = ("cluster_centers_", "inertia_", "n_iter_")

    metric: str
    n_threads: int | None
    verbose: int
    cluster_centers_: np.ndarray
    labels_: np.ndarray
    n_features_in_: int

    @classmethod
    def from_centers(cls, centers: Any, **parameters: Any) -> Self:
        """A model that is ready to predict with a copy of `centers`, of shape (clusters, columns).

        With `metric="cosine"` they are scaled to length 1. A later `fit` starts from them.
        """
        own = as_centers(as_array(centers), "centers", parameters.get("metric") == "cosine")
        model = cls(len(own), **{"init": own.copy(), **parameters})
        model._settings()
        model._note_columns(centers, own.shape[1])
        model.cluster_centers_ = own
        return model

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return `transform(X)`."""
        return self.fit(X, sample_weight=sample_weight)._queries(X).distances()

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre, as int32. Equal distances go to the lowest index."""
        return self._queries(X).labels()

    def assign(self, X: Any, top: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Each row's `top` nearest centres, nearest first, and the squared distances to them.

        Both have shape (rows, top), and are int32 and float64.
        """
        check_parameters(top=top)
        queries = self._queries(X)
        if top > self._n_features_out:
            raise ValueError(f"top={top} is more than the {self._n_features_out} centres.")
        return queries.nearest(int(top))

    def transform(self, X: Any) -> np.ndarray:
        """The Euclidean distance from each row to each centre, of shape (rows, clusters)."""
        return self._queries(X).distances()

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`."""
        squares = self._queries(X).nearest(1)[1][:, 0]
        weights = as_weights(sample_weight, len(squares))
        return -float((squares if weights is None else squares * weights).sum())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without `labels_`, for `fleetmeans.load`. No suffix is added."""
        check_is_fitted(self)
        attributes = {name: getattr(self, name) for name in self._stored if hasattr(self, name)}
        attributes["cluster_centers_"] = as_centers(
            self.cluster_centers_, "cluster_centers_", False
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
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _settings(self) -> Any:
        check_parameters(verbose=self.verbose)
        names = (field.name for field in dataclasses.fields(self._settings_class))
        return self._settings_class(**{name: getattr(self, name) for name in names})

    def _progress(self) -> Progress:
        return PrintedProgress() if self.verbose else SILENT

    def _note_columns(self, X: Any, width: int) -> None:
        if hasattr(self, "feature_names_in_") or not isinstance(X, np.ndarray):
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = width

    def _keep(self, X: Any, width: int, result: Clustering) -> None:
        """Set the fitted attributes at once, so that a failed fit leaves the model as it was."""
        self._note_columns(X, width)
        for name, value in result.attributes().items():
            setattr(self, name, value)
        self.labels_ = result.labels
        if message := result.unused_centers_warning():
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _like_training_rows(self, X: Any) -> Any:
        array = as_array(X, self)
        # scikit-learn's check takes longer than predicting one row, so call it only where it acts.
        other_width = array.shape[1] != getattr(self, "n_features_in_", array.shape[1])
        if other_width or array is not X or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return array

    def _queries(self, X: Any) -> Queries:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        check_parameters(metric=self.metric, n_threads=self.n_threads)
        array = self._like_training_rows(X)
        return queries_for(array, self.cluster_centers_, self.metric, self.n_threads)
