"""Nested dictionaries of arrays, CSR arrays and JSON, as an `.npz` archive with no pickles."""

import json
import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from .npy import read_header

Result = TypeVar("Result")
_CSR_PARTS = "data", "indices", "indptr"


def write_archive(file: BinaryIO, kind: str, version: int, contents: dict[str, Any]) -> None:
    """An array's member is named by its keys, joined by dots. The rest is the member `header`."""
    arrays: dict[str, Any] = {}
    shapes: dict[str, list[int]] = {}

    def without_arrays(values: dict[str, Any], prefix: str) -> dict[str, Any]:
        plain = {}
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                arrays[prefix + name] = value
            elif hasattr(value, "indptr"):
                shapes[prefix + name] = list(map(int, value.shape))
                for part in _CSR_PARTS:
                    arrays[f"{prefix}{name}.{part}"] = getattr(value, part)
            else:
                is_nested = isinstance(value, dict)
                plain[name] = without_arrays(value, f"{prefix}{name}.") if is_nested else value
        return plain

    header = {"format": f"fleetmeans-{kind}", "version": version, **without_arrays(contents, "")}
    text = json.dumps(header | ({"sparse": shapes} if shapes else {}), default=np.generic.item)
    np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(
    path: Path, kind: str, newest: int, interpret: Callable[[dict[str, Any]], Result]
) -> Result:
    """`interpret` checks the contents, and may raise anything for bad ones."""
    with path.open("rb") as file:
        try:
            return interpret(_parse(file, path.stat().st_size, kind, newest))
        except Exception as error:  # Zip, NumPy and JSON each raise several kinds for bad bytes.
            reason = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not a readable fleetmeans {kind}: {reason}") from error


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> np.ndarray:
    shape, _, dtype = read_header(archive.open(info))
    if math.prod(shape) * dtype.itemsize > info.file_size:
        raise ValueError(f"{info.filename} is shorter than its header says")
    return np.require(np.lib.format.read_array(archive.open(info)), requirements=["O", "W"])


def _parse(file: BinaryIO, size: int, kind: str, newest: int) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive:
        if sum(info.file_size for info in archive.infolist()) > size:
            raise ValueError("its members are compressed, or larger than the file")
        members: dict[str, Any] = {
            info.filename.removesuffix(".npy"): _member(archive, info)
            for info in archive.infolist()
        }
    header = json.loads(members.pop("header").tobytes())
    if header["format"] != f"fleetmeans-{kind}":
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] not in range(1, newest + 1):
        raise ValueError(
            f"it has format version {header['version']}, and this release reads up to {newest}. "
            "Upgrade fleetmeans"
        )
    for name, shape in header.get("sparse", {}).items():
        from scipy.sparse import csr_array

        from .npz import checked

        parts = tuple(members.pop(f"{name}.{part}") for part in _CSR_PARTS)
        members[name] = checked(csr_array(parts, tuple(shape)))
    for name, array in members.items():
        *sections, key = name.split(".")
        place = header
        for section in sections:
            place = place[section]
        place[key] = array
    return header
