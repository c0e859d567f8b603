"""What every estimator that ends with centres can do with them."""

import copy
import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator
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
from sklearn.utils.validation import check_is_fitted, validate_data

from ..algorithms.checkpoint import remove_checkpoint
from ..algorithms.fitting import budget_for, fit_array, fit_dataset, fit_parts
from ..algorithms.limits import check_parameters
from ..algorithms.progress import SILENT, PrintedProgress, Progress
from ..algorithms.result import Clustering
from ..algorithms.settings import Settings
from ..data.centers import Centers
from ..data.checks import as_centers, check_width, is_sparse
from ..data.gpu.array import on_host
from ..data.interface import Finder
from ..data.offsets import greatest_products
from ..data.parts.blocks import Batch, joined
from ..data.preparing.centers import ScaledCenters, centers_for
from ..data.preparing.preparation import Preparation
from ..data.preparing.storing import Fitted, model_of
from ..data.queries import Query
from ..data.reading.dataset import Dataset, as_dataset, documents
from ..data.reading.reader import Reader
from ..data.reading.shard import Columns
from ..data.weights import as_weights, total_inertia
from ..data.workers import Workers
from ..io.atomic import write_files
from ..io.model import is_plain
from . import tables
from .answers import Farthest, farthest_rows
from .arrays import as_array, column_names
from .streamed import answers, minus_inertia, prepared_runs, tell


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

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return `transform(X)`."""
        if isinstance(X, Iterator):
            raise ValueError(
                "fit_transform reads X twice. Pass a function that makes the iterator."
            )
        return self.fit(X, sample_weight=sample_weight)._distances(X)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre, as int32. Equal distances go to the lowest index."""
        if dataset := as_dataset(X):
            return answers(*self._streamed(dataset, "labels"))[0]
        return self._answer(X, lambda finder, rows: (finder.labels(rows, self.n_threads),))[0]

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

        def ask(finder: Finder, rows: Any) -> tuple[np.ndarray, np.ndarray]:
            if by == "inner_product":
                return greatest_products(
                    on_host(rows), self._centers.current(), int(top), self.n_threads
                )
            return finder.nearest(rows, int(top), self.n_threads)

        return self._answer(X, ask)

    def farthest(self, X: Any, count: int = 10) -> Farthest:
        """The `count` rows that are farthest from their nearest centres, farthest first.

        Returns their `rows`, `labels` and `distances`, and `ids` if a table's rows have them.
        """
        has_names = hasattr(self, "feature_names_in_") and hasattr(X, "columns")
        return farthest_rows(self, self._table_of(X) if has_names else X, count)

    def transform(self, X: Any) -> np.ndarray:
        """The Euclidean distance from each row to each centre, of shape (rows, clusters)."""
        return self._distances(X)

    def _distances(self, X: Any) -> np.ndarray:
        if dataset := as_dataset(X):
            return answers(*self._streamed(dataset, "distances"))[0]
        return self._answer(X, lambda finder, rows: (finder.distances(rows, self.n_threads),))[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`."""
        if dataset := as_dataset(X):
            return minus_inertia(*self._streamed(dataset, "nearest"), sample_weight)
        squares = self.assign(X)[1][:, 0]
        return -total_inertia(squares, as_weights(sample_weight, len(squares)))

    def write_table(
        self, X: Any, path: str | os.PathLike[str], column: str = "cluster", labels: Any = None
    ) -> None:
        """Write the table `X` with a column added: `labels`, or else `predict(X)`.

        The suffix names the format. Every other cell stays as it was.
        """
        query, reader = self._streamed(self._table_of(X), "labels")
        tables.write_table(query, reader, Path(path), column, labels)

    def profile(self, X: Any, path: str | os.PathLike[str] | None = None) -> Any:
        """An Arrow table of each cluster's size and its means or terms, by the rows of `X`.

        With a `path`, it is also written there as CSV, TSV or Parquet.
        """
        query, reader = self._streamed(self._table_of(X), "nearest")
        return tables.profile(self._fitted(), query, reader, None if path is None else Path(path))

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

    @property
    def _n_features_out(self) -> int:
        return self._centers.current().shape[0]

    def __sklearn_clone__(self) -> Self:
        """A Dask client is shared, as it cannot be copied."""
        parameters = self.get_params(deep=False)
        shared = {"scheduler": parameters["scheduler"]} if "scheduler" in parameters else {}
        bare = copy.copy(self).set_params(**dict.fromkeys(shared))
        return super(CenterModel, bare).__sklearn_clone__().set_params(**shared)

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
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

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

    def _table_of(self, X: Any) -> Dataset:
        """Rows whose columns are found by name, or documents."""
        if self._reads_documents(X):
            return documents(X)
        return as_dataset(X) or Dataset(X)

    def _reads_documents(self, X: Any) -> bool:
        preparation = getattr(self, "preparation_", None)
        return bool(preparation and preparation.vocabulary) and getattr(X, "ndim", 2) == 1

    def _like_training_rows(self, X: Any) -> Any:
        rows, fitted = as_array(X, self), self.__dict__
        # scikit-learn's check takes far longer than assigning a row, so call it only where it acts.
        if "feature_names_in_" in fitted:
            is_alike = column_names(X) == fitted["feature_names_in_"].tolist()
        else:
            is_alike = rows is X
        if not is_alike or rows.shape[1] != fitted.get("n_features_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _streamed(
        self, dataset: Dataset, kind: str, top: int = 1, wants_ids: bool = False
    ) -> tuple[Query, Reader]:
        check_is_fitted(self)
        budget, fitted = budget_for(self._settings()), self._fitted()
        query = Query(fitted.centers, fitted.metric, kind, top, device=self.device)
        return query, fitted.reader(dataset, budget, self.n_threads, tell, wants_ids)

    def _prepared_runs(self, X: Any, preparation: Preparation) -> Iterator[Any]:
        check_parameters(n_threads=self.n_threads)
        if not preparation.columns.coded.names:
            return prepared_runs(
                on_host(self._like_training_rows(X)), preparation, Workers(self.n_threads)
            )
        pieces: Any = self._streamed(self._table_of(X), "labels")[1].pieces()
        return (batch.values for batch in pieces if batch.n_rows)

    def _finder(self, rows: Any) -> Finder:
        if self.device != "cpu":
            check_parameters(device=self.device)
        finder = self._centers.finder(self._metric(), is_sparse(rows), self.device)
        check_width(rows, finder.width)
        return finder

    def _answer(self, X: Any, ask: Callable[[Finder, Any], Any]) -> Any:
        """`ask` gives a tuple of arrays, each with a row for each of the rows."""
        if self.preparation_ is None:
            return ask(*self._query(X))
        runs = self._prepared_runs(X, self.preparation_)
        found = [ask(self._finder(rows), rows) for rows in runs]
        return found[0] if len(found) == 1 else tuple(map(np.concatenate, zip(*found, strict=True)))

    def _query(self, X: Any) -> tuple[Finder, Any]:
        """The prepared centres, and `X` as rows that match them."""
        if "_centers" not in self.__dict__:
            check_is_fitted(self)
        if self.n_threads is not None:
            check_parameters(n_threads=self.n_threads)
        if self.preparation_ is None:
            rows = self._like_training_rows(X)
        else:
            rows = joined(list(map(Batch, self._prepared_runs(X, self.preparation_)))).values
        return self._finder(rows), rows
