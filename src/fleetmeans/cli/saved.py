"""Opening the model that a command is given."""

from pathlib import Path
from typing import Any

from ..io.model import read_model
from .methods import settings_class_of


def opened_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """As a `Fitted`, with its attributes."""
    from ..data.preparing.storing import fitted_from

    saved = read_model(path)
    try:
        settings_class_of(saved.estimator)(metric=saved.parameters.get("metric", ""))
        return fitted_from(saved), saved.attributes
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
