"""Turning a model file back into an estimator."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..data.preparing.storing import fitted_from
from ..io.errors import naming_file
from ..io.model import read_model
from .kmeans import KMeans
from .minibatch import MiniBatchKMeans
from .robust import KMedians, KMedoids

_ESTIMATORS = {kind.__name__: kind for kind in (KMeans, MiniBatchKMeans, KMedians, KMedoids)}


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator that `save` or `fleetmeans fit --model` wrote. No code in it can run."""
    model = read_model(Path(path))
    try:
        estimator = _ESTIMATORS[model.estimator](**model.parameters)
        estimator._settings()
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} holds a model that this release cannot use: {error}") from error
    with naming_file(path):
        fitted = fitted_from(model)
    estimator._set_centers(fitted.centers, fitted.preparation)
    for name in estimator._stored:
        if name in model.attributes:
            setattr(estimator, name, model.attributes[name])
    estimator.n_features_in_ = fitted.n_inputs
    if "feature_names_in_" in model.attributes:
        estimator.feature_names_in_ = np.array(model.attributes["feature_names_in_"], object)
    return estimator
