"""Saving a fit as it goes, and going on from there only if nothing has changed."""

import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..data.checks import as_csr, is_sparse
from ..data.parts.fingerprint import fingerprint_of
from ..data.parts.parts import Parts
from ..io.atomic import check_outputs, write_files
from ..io.checkpoint import checkpoint_writer, read_checkpoint
from ..io.errors import FileError
from .settings import Settings, seed_from

State = dict[str, Any]
# These change how long a fit takes, and not its result.
_FREE_TO_CHANGE = ("n_threads", "memory_limit", "algorithm")
_MOST_TIME_SAVING = 0.05


class Checkpoint:
    """Saves nothing."""

    saved: State | None = None

    def save_if_due(self, state: Callable[[], State]) -> None:
        pass


NO_CHECKPOINT = Checkpoint()


class FileCheckpoint(Checkpoint):
    def __init__(self, parts: Parts, settings: Settings) -> None:
        assert settings.checkpoint is not None
        self._path, self._due = Path(settings.checkpoint), 0.0
        check_outputs([self._path])
        try:
            found = read_checkpoint(self._path) if self._path.exists() else None
        except ValueError as error:
            raise FileError(str(error)) from error
        parameters = {
            name: _comparable(value)
            for name, value in settings.storable().items()
            if name not in _FREE_TO_CHANGE
        }
        self._job = {"estimator": type(settings).__name__, **parameters}
        if found:
            self._check_same(found["job"])
        self._job["input"] = fingerprint_of(parts)
        if found:
            self._check_same(found["job"])
            self.saved = found["state"]
        self.seed = found["seed"] if found else seed_from(settings.random_state)

    def _check_same(self, earlier: State) -> None:
        for name, value in self._job.items():
            if earlier.get(name) != value:
                change = f"its {name} was {earlier.get(name)!r}, and is now {value!r}"
                raise FileError(
                    f"{self._path} is the checkpoint of another fit: "
                    f"{'the input has changed' if name == 'input' else change}. "
                    "Remove it to start afresh."
                )

    def save_if_due(self, state: Callable[[], State]) -> None:
        began = time.monotonic()
        if began >= self._due:
            contents = {"job": self._job, "seed": self.seed, "state": state()}
            write_files({self._path: checkpoint_writer(contents)})
            self._due = began + (time.monotonic() - began) / _MOST_TIME_SAVING


def remove_checkpoint(settings: Settings) -> None:
    if settings.checkpoint is not None:
        Path(settings.checkpoint).unlink(missing_ok=True)


def _comparable(value: Any) -> Any:
    if not (isinstance(value, np.ndarray) or is_sparse(value)):
        return json.loads(json.dumps(value))
    rows = as_csr(value).astype(np.float64)
    arrays = rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return "centres " + hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest()[:12]
