"""What every estimator that ends with centres can do with them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..algorithms.fitting import budget_for
from ..algorithms.limits import check_parameters
from ..data.checks import check_width, is_sparse
from ..data.farthest import Farthest
from ..data.gpu.array import on_host
from ..data.interface import Finder
from ..data.offsets import greatest_products
from ..data.parts.blocks import Batch, joined
from ..data.preparing.preparation import Preparation
from ..data.queries import Query
from ..data.reading.dataset import Dataset, as_dataset, documents
from ..data.reading.reader import Reader
from ..data.weights import as_weights, total_inertia
from ..data.workers import Workers
from . import tables
from .arrays import as_array, column_names
from .fitter import CenterFitter
from .nearest import farthest_rows
from .streamed import answers, minus_inertia, prepared_runs, tell


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CenterFitter):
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

    @property
    def _n_features_out(self) -> int:
        return self._centers.current().shape[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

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
