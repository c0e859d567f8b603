"""The model file: an `.npz` archive with no pickles. `docs/model-file.md` specifies it."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

FORMAT, VERSION = "fleetmeans-model", 1
_CSR_PARTS = "data", "indices", "indptr"


@dataclass
class Model:
    """Parameters and attributes are arrays, CSR arrays or anything that JSON holds."""

    estimator: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]

    def write(self, file: BinaryIO) -> None:
        header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "estimator": self.estimator}
        arrays: dict[str, Any] = {}
        for section, values in (("parameters", self.parameters), ("attributes", self.attributes)):
            header[section] = {}
            for name, value in values.items():
                if isinstance(value, np.ndarray):
                    arrays[f"{section}.{name}"] = value
                elif hasattr(value, "indptr"):
                    header.setdefault("sparse", {})[f"{section}.{name}"] = list(
                        map(int, value.shape)
                    )
                    arrays |= {
                        f"{section}.{name}.{part}": getattr(value, part) for part in _CSR_PARTS
                    }
                else:
                    header[section][name] = value.item() if isinstance(value, np.generic) else value
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(file, header=text, **arrays)


def read_model(path: Path) -> Model:
    with path.open("rb") as file:
        try:
            return _parse(file, path.stat().st_size)
        except Exception as error:  # Zip, NumPy and JSON each raise several kinds for bad bytes.
            reason = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not a readable fleetmeans model: {reason}") from error


def _parse(file: BinaryIO, size: int) -> Model:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("its members are compressed, or larger than the file")
        members: dict[str, Any] = {
            name.removesuffix(".npy"): np.array(np.lib.format.read_array(archive.open(name)))
            for name in archive.namelist()
        }
    header = json.loads(members.pop("header").tobytes())
    if header["format"] != FORMAT:
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] not in range(1, VERSION + 1):
        raise ValueError(
            f"it has format version {header['version']}, and this release reads up to {VERSION}. "
            "Upgrade fleetmeans"
        )
    for name, shape in header.get("sparse", {}).items():
        from scipy.sparse import csr_array

        from .npz import checked

        members[name] = csr_array(
            tuple(members.pop(f"{name}.{part}") for part in _CSR_PARTS), tuple(shape)
        )
        checked(members[name])
    for name, array in members.items():
        section, _, key = name.partition(".")
        header[section][key] = array
    model = Model(str(header["estimator"]), dict(header["parameters"]), dict(header["attributes"]))
    centers = model.attributes["cluster_centers_"]
    values = centers if isinstance(centers, np.ndarray) else centers.data
    if centers.ndim != 2 or centers.dtype.kind != "f" or not np.isfinite(values).all():
        raise ValueError("its centres are not a matrix of finite numbers")
    return model
