"""`choose_k`: a sweep over k for any input, which ends in a fitted estimator."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from ..algorithms.fitting import budget_for, parts_of
from ..algorithms.settings import InvalidParameterError
from ..data.parts.parts import Parts
from ..data.reading.dataset import Dataset, as_dataset
from ..data.reading.loading import loaded
from ..data.reading.reader import Reader
from ..estimators.base import as_array
from ..estimators.kmeans import KMeans
from ..estimators.streamed import tell
from ..io.errors import naming_file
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
        Those of `KMeans`, such as `metric`, `random_state` and `memory_limit`.
    """
    if "n_clusters" in parameters:
        raise InvalidParameterError("n_clusters", "is what is being chosen. Give ks instead.")
    model = KMeans(**parameters)
    asked = checked_request(model._settings(), ks, sample_size)
    settings = model.set_params(n_clusters=asked[-1])._settings()
    with _opened(X, sample_weight, settings, model) as (parts, columns):
        choice = sweep(
            parts, settings, None if ks is None else asked, sample_size, model._progress()
        )
        model._keep(columns, labelled_best(parts, choice, settings.metric))
    choice.model = model.set_params(n_clusters=choice.best_k)
    if not choice.is_clear:
        warnings.warn(choice.verdict, stacklevel=2)
    return choice


@contextlib.contextmanager
def _opened(
    X: Any, sample_weight: Any, settings: Any, model: KMeans
) -> Iterator[tuple[Parts, Any]]:
    """The rows, and what tells a model their columns' names."""
    dataset = as_dataset(X)
    if dataset is None and settings.scheduler is None:
        yield parts_of(as_array(X, model), sample_weight, settings), X
        return
    reader = Reader(dataset or Dataset(X), budget_for(settings), settings.n_threads, tell)
    with (
        loaded(reader, sample_weight, settings.scheduler) as parts,
        naming_file(reader.name if reader.files else None),
    ):
        yield parts, reader.columns
