"""Putting a preparation into a model file, and taking it out again."""

from typing import Any

import numpy as np

from ...io.model import Model, is_plain
from ..checks import as_centers
from ..reading.dataset import Coded
from ..reading.shard import Columns
from .fitted import Fitted
from .preparation import Preparation
from .scaling import Scaling


def fitted_from(model: Model) -> Fitted:
    centers, metric = model.attributes["cluster_centers_"], model.parameters.get("metric", "")
    if model.preparation is None:
        return Fitted(
            centers, metric, Columns.of(model.attributes), None, is_plain(model.estimator)
        )
    try:
        preparation = _restored(model.preparation)
        if preparation.scaling:
            centers = as_centers(model.preparation["centers"], "its centres", False)
        _check(centers.shape[1] == preparation.width, "it does not match the centres")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The model's preparation is damaged: {reason}.") from error
    metric = preparation.metric(metric)
    return Fitted(centers, metric, preparation.columns, preparation, is_plain(model.estimator))


def model_of(
    estimator: str,
    parameters: dict[str, Any],
    attributes: dict[str, Any],
    preparation: Preparation | None,
) -> Model:
    """`attributes` has the centres among the prepared rows."""
    if preparation is None:
        return Model(estimator, parameters, attributes)
    state, centers = _state_of(preparation), attributes["cluster_centers_"]
    if preparation.scaling:  # The way there and back would round them.
        state["centers"] = centers
    shown = {"cluster_centers_": preparation.in_user_units(centers)}
    return Model(estimator, parameters, attributes | shown, state)


def _state_of(preparation: Preparation) -> dict[str, Any]:
    columns = preparation.columns
    state: dict[str, Any] = {
        "columns": columns._asdict() | {"coded": columns.coded._asdict()},
        "n_numbers": preparation.n_numbers,
        "categories": [known.strings().tolist() for known in preparation.categories],
    }
    if preparation.scaling:
        state["scaling"] = preparation.scaling._asdict()
    if vocabulary := preparation.vocabulary:
        state["vocabulary"] = vocabulary.terms.strings()._asdict() | {"idf": vocabulary.rarities}
    return state


def _check(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _numbers(array: Any, count: int) -> Any:
    _check(array.shape == (count,) and np.isfinite(array).all(), "an array is not as it should be")
    return array.astype(np.float64)


def _restored(state: dict[str, Any]) -> Preparation:
    coded = Coded(**state["columns"]["coded"])
    coded = coded._replace(names=tuple(map(str, coded.names)))
    preparation = Preparation(
        Columns(**state["columns"] | {"coded": coded}), int(state["n_numbers"])
    )
    if "scaling" in state:
        *arrays, dtype = Scaling(**state["scaling"])
        offsets, scales, fills = (
            None if array is None else _numbers(array, preparation.n_numbers) for array in arrays
        )
        _check(scales is not None and scales.min(initial=1) > 0, "a scale is not above 0")
        _check(dtype in ("float32", "float64"), f"its dtype is {dtype!r}")
        preparation.scaling = Scaling(offsets, np.asarray(scales), fills, str(dtype))
    if not coded.names:
        return preparation
    from ..reading.terms import Strings, Terms
    from .coding import Vocabulary

    if not coded.is_text:
        preparation.categories = [Terms(Strings.of(known)) for known in state["categories"]]
        _check(len(preparation.categories) == len(coded.names), "it lacks categories")
        return preparation
    saved = state["vocabulary"]
    strings = Strings(saved["text"].astype(np.uint8), saved["edges"].astype(np.int64))
    steps = np.diff(strings.edges, prepend=0, append=len(strings.text))
    _check(strings.text.ndim == steps.ndim == 1 and steps.min() >= 0, "its terms are out of order")
    _check(coded.char_ngrams is None or coded.char_ngrams > 0, "its n-grams have no length")
    terms = Terms(strings)
    preparation.vocabulary = Vocabulary(terms, _numbers(saved["idf"], len(terms)))
    return preparation
