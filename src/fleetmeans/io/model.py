"""The model file. `docs/model-file.md` specifies it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .archive import read_archive, write_archive

VERSION = 2


@dataclass
class Model:
    """Parameters and attributes are arrays, CSR arrays or anything that JSON holds."""

    estimator: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]
    preparation: dict[str, Any] | None = None

    def write(self, file: BinaryIO) -> None:
        """In the earliest version that can hold it, so that earlier releases read what they can."""
        contents = {name: value for name, value in vars(self).items() if value is not None}
        write_archive(file, "model", 1 if self.preparation is None else 2, contents)


def is_plain(estimator: str) -> bool:
    """Whether its inertia is of distances, and not of their squares."""
    return estimator in ("KMedians", "KMedoids")


def read_model(path: Path) -> Model:
    return read_archive(path, "model", VERSION, _interpret)


def _interpret(header: dict[str, Any]) -> Model:
    model = Model(str(header["estimator"]), dict(header["parameters"]), dict(header["attributes"]))
    if header["version"] > 1:
        model.preparation = dict(header["preparation"])
    centers = model.attributes["cluster_centers_"]
    values = centers if isinstance(centers, np.ndarray) else centers.data
    if centers.ndim != 2 or centers.dtype.kind != "f" or not np.isfinite(values).all():
        raise ValueError("its centres are not a matrix of finite numbers")
    _check_shapes(model.attributes, *centers.shape)
    return model


def _check_shapes(attributes: dict[str, Any], n_clusters: int, width: int) -> None:
    if not (n_clusters and width):
        raise ValueError("it has no centres")
    if "cluster_weights_" in attributes:
        for values in attributes["cluster_weights_"], attributes["mean_lengths_"]:
            if values.shape != (n_clusters,) or not ((values >= 0) & (values < np.inf)).all():
                raise ValueError("its weights are not one number for each centre")
    if not isinstance(attributes.get("n_steps_", 0), int):
        raise ValueError("its number of steps is not a whole number")
