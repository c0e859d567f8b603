"""Learning a preparation from a data set, and giving its prepared rows."""

import contextlib
import copy
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ...io.errors import Tell
from ..checks import check_present, naming_rows
from ..memory import Budget
from ..parts.blocks import Batch
from ..parts.local import LocalParts, in_memory
from ..parts.part import Needs, Part
from ..parts.parts import Parts
from ..parts.spool import Spool
from ..reading.loading import check_one_weighting, loaded
from ..reading.reader import Reader
from ..reading.shard import Columns
from ..reading.steps import Step
from ..workers import Workers, in_order
from .advice import dominant_column_advice, empty_documents_in
from .preparation import Preparation
from .scaling import learn_scaling


class Recipe(NamedTuple):
    """What is asked for the numbers. Text and categories are named by the `Dataset`."""

    scale: str | None = None
    fill: str | float | None = None


AS_THEY_ARE = Recipe()
# Measured on Zen 5: a fit of fewer counted cells than this loses time by waking other threads.
_LEAST_SHARED_BYTES = 1 << 19


@contextlib.contextmanager
def prepared(
    reader: Reader,
    recipe: Recipe = AS_THEY_ARE,
    sample_weight: Any = None,
    scheduler: Any = None,
    least_width: int = 0,
) -> Iterator[tuple[Parts, Preparation | None]]:
    """As `loaded`, with None if nothing was asked for. Then `reader` gives prepared rows too."""
    loading = partial(loaded, reader, sample_weight, scheduler, least_width)
    coded = reader.dataset.coded
    if coded.is_text and recipe != AS_THEY_ARE:
        raise ValueError("Documents are weighted by TF-IDF, so they take neither scale nor fill.")
    with contextlib.ExitStack() as stack:
        preparation = None
        if not coded.names and recipe == AS_THEY_ARE:
            parts = stack.enter_context(loading())
        else:
            with reader.naming_files():
                found, preparation = _learned(reader, recipe, sample_weight, scheduler, loading)
            # The parts are asked about empty documents, wherever they are.
            reader.step = preparation.step(reader.states_width)._replace(oddity_in=None)
            parts = stack.enter_context(loading()) if found is None else found
        with reader.naming_files():
            _advise(parts, reader.columns.names, preparation, recipe, reader.tell)
        yield parts, preparation


def prepared_array(
    parts: Parts, recipe: Recipe, names: list[str] | None, tell: Tell
) -> tuple[Parts, Preparation | None]:
    """As `prepared`, for the parts of an array, whose columns may have names."""
    preparation = None
    if recipe != AS_THEY_ARE:
        width = parts.shape[1]
        preparation = Preparation(
            Columns(names), width, learn_scaling(parts, *recipe, width, names)
        )
        parts = _finished([parts], preparation, parts.budget)
    _advise(parts, names, preparation, recipe, tell)
    return parts, preparation


def _advise(
    parts: Parts, names: Any, preparation: Preparation | None, recipe: Recipe, tell: Tell
) -> None:
    if preparation and preparation.vocabulary:
        for oddity in empty_documents_in(parts):
            tell(str(oddity))
    elif names and parts.shape[1] > 1:
        names = preparation.names if preparation else names
        if message := dominant_column_advice(parts, names, recipe.scale is not None):
            tell(message)


def _unchanged(values: Any) -> Any:
    return values


def _with_gaps(values: Any) -> Any:
    check_present(values, True)
    return values


def _learned(
    reader: Reader, recipe: Recipe, sample_weight: Any, scheduler: Any, loading: Any
) -> tuple[Parts | None, Preparation]:
    """With no parts if the rows must be read again, as they must on a cluster."""
    allows_missing, budget = recipe.fill is not None, reader.budget
    preparation, kept = Preparation(Columns()), None
    if reader.dataset.coded.names:
        from .survey import Survey

        reader.step = Step(_unchanged, allows_missing, growth=4.0)
        survey = Survey(reader, scheduler)
        if reader.dataset.coded.is_text:
            preparation.vocabulary = survey.vocabulary()
            reader.budget = _besides_terms(budget, preparation.width)
        else:
            preparation.categories = survey.categories()
        kept, survey.kept = survey.kept, None
        preparation.columns, preparation.n_numbers = reader.columns, sum(reader.fields.widths)
        if preparation.vocabulary or recipe == AS_THEY_ARE or not preparation.n_numbers:
            step = preparation.step()
            return _spooled(kept, step, reader, sample_weight) if kept else None, preparation
        reader.step = Step(preparation.coded, allows_missing, growth=2.0)
    elif allows_missing:
        reader.step = Step(_with_gaps, True)
    with contextlib.ExitStack() as stack:
        with _on_less_memory(reader):
            if kept and reader.step:
                raw = [_spooled(kept, reader.step, reader, sample_weight)]
            else:
                raw = [stack.enter_context(loading())]
        preparation.columns = reader.columns
        preparation.n_numbers = count = raw[0].shape[1] - len(preparation.categories)
        preparation.scaling = learn_scaling(raw[0], *recipe, count, reader.columns.names)
    if not isinstance(raw[0], LocalParts):
        return None, preparation
    return _finished(raw, preparation, budget), preparation


def _besides_terms(budget: Budget, n_terms: int) -> Budget:
    """What is left for rows, besides the vocabulary and centres that may hold all of it."""
    left = copy.copy(budget)
    if budget.limit is not None:
        taken = n_terms * (128 + 48 * budget.n_clusters)
        left.working = max(budget.working - taken, budget.working // 3)
    return left


@contextlib.contextmanager
def _on_less_memory(reader: Reader) -> Iterator[None]:
    """The raw rows are held while the prepared ones are made."""
    budget, reader.budget = reader.budget, copy.copy(reader.budget)
    reader.budget.n_clusters = 0
    if budget.limit is not None:
        reader.budget.working = budget.working // 3
    try:
        yield
    finally:
        reader.budget = budget


def _spooled(batches: list[Batch], step: Step, reader: Reader, sample_weight: Any) -> Parts:
    """Empties the list as it goes."""
    check_one_weighting(reader, sample_weight)
    is_small = sum(batch.values.nbytes for batch in batches) < _LEAST_SHARED_BYTES
    workers, count = Workers(1 if is_small else reader.n_threads), len(batches)
    jobs = (partial(step.of, batches.pop(0)) for _ in range(count))
    pieces = in_order(jobs, workers.n_threads if count > 1 else 0)
    return Spool(reader.budget).extend(pieces).parts(sample_weight, workers)


def _finished(held: list[Parts], preparation: Preparation, budget: Budget) -> Parts:
    """Takes the raw parts out of their list, so that they are freed as early as can be."""
    raw = held.pop()
    workers, extent = raw.workers, raw.extent
    assert preparation.scaling is not None
    row_bytes = preparation.step().growth * extent.n_stored / len(raw)
    row_bytes *= 4 if preparation.scaling.dtype == "float32" else 8
    needs = len(raw) * (row_bytes + budget.row_needs(preparation.width, raw.is_sparse))
    if raw.whole and not raw.is_sparse and budget.allows(raw.held_bytes + needs):
        values = preparation.finished(raw.whole.values, workers)
        parts = in_memory(raw.whole._replace(values=values), workers, budget)
        parts.held_bytes = parts.extent.nbytes
        return parts
    spool, step = Spool(budget), int(budget.batch_bytes / (row_bytes + 8)) + 1

    def add(part: Part) -> None:
        batch = Batch(part.values, part.weights, part.block.ids())
        for start in range(0, part.n_rows, step):
            values, weights, ids = batch.cut(start, start + step)
            with naming_rows(None, start):
                values = preparation.finished(values, workers)
            spool.extend([Batch(values, None if weights is None else weights.copy(), ids)])

    raw.fold(add, lambda *_: None, Needs())
    del raw
    return spool.parts(None, workers)
