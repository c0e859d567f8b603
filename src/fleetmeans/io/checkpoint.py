"""The checkpoint file. `docs/model-file.md` specifies it."""

from pathlib import Path
from typing import Any

from .archive import read_archive, write_archive
from .atomic import Writer

VERSION = 1


def checkpoint_writer(contents: dict[str, Any]) -> Writer:
    return lambda file: write_archive(file, "checkpoint", VERSION, contents)


def read_checkpoint(path: Path) -> dict[str, Any]:
    def interpret(header: dict[str, Any]) -> dict[str, Any]:
        return {"job": dict(header["job"]), "seed": header["seed"], "state": dict(header["state"])}

    return read_archive(path, "checkpoint", VERSION, interpret)
