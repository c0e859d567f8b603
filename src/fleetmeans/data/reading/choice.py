"""Choosing the columns of a table that are clustered, and finding columns by name."""

import difflib
import re

import numpy as np
import pyarrow as pa

from ...io.errors import FileError, Tell
from ...io.tables.converting import to_numpy
from ...io.tables.file import TableFile
from .dataset import Coded, Dataset
from .fields import Fields, is_numeric, width_of
from .shard import Columns

_ID_NAME = re.compile(r"(.* )?(ids?|uuid|guid) ?\d*|id .*|index( level \d+)?|unnamed 0|row ?id|")
# Also the ends of names such as "humid" and "price index", so the values must agree.
_MAYBE_ID_NAME = re.compile(
    r".*id|(.* )?(key|index|idx|no|nr|num|number|code|row|sku|pk|zip|serial)"
    r"|customer|client|account|user|member|patient|order|product|item"
)
_WRITTEN_BACK = re.compile(r"cluster(_\d+)?")  # by --output
_LEAST_COUNTED, _LEAST_RISING = 8, 20


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W_]+", spaced))


def _is_named_as_id(name: str) -> bool:
    return _ID_NAME.fullmatch(_words(name)) is not None and (bool(_words(name)) or name == "#")


def _counts_rows(name: str, column: pa.ChunkedArray, is_first: bool) -> bool:
    """Whether these numbers tell rows apart rather than describe them."""
    if pa.types.is_boolean(column.type) or column.null_count:
        return False
    values = to_numpy(column.cast(pa.float64(), safe=False).combine_chunks())
    if not (np.isfinite(values).all() and (values == values.round()).all()):
        return False
    if len(np.unique(values)) < len(values):
        return False
    digits = np.log10(np.maximum(values, 1)).astype(int)
    is_serial = digits.min() == digits.max() >= 5 or (is_first and (np.diff(values) > 0).all())
    return bool(
        _MAYBE_ID_NAME.fullmatch(_words(name))
        or (len(values) >= _LEAST_COUNTED and np.ptp(values) == len(values) - 1)
        or (len(values) >= _LEAST_RISING and is_serial)
    )


def find_column(file: TableFile, name: str, by_place: bool = False) -> str | None:
    """Exactly, or else whatever the case and spacing, or else by its place from 0."""
    names, alike = file.names, file.spellings.get(name.strip().casefold(), [])
    if name in alike:
        return name
    if len(alike) == 1:
        return alike[0]
    return names[int(name)] if by_place and name.isdecimal() and int(name) < len(names) else None


def column_named(file: TableFile, name: str, by_place: bool = False) -> str:
    if found := find_column(file, name, by_place):
        return found
    names = file.sample.column_names
    shown = difflib.get_close_matches(name, names, 8, 0) if len(names) > 8 else names
    has = f"{'Its closest' if len(names) > 8 else 'Its'} columns are {listed(shown)}"
    hint = has if file.has_header else "It has no header, so its columns are numbered from 0"
    raise FileError(f"{file.name} has no column {name!r}. {hint}.")


def listed(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _remembered(file: TableFile, expected: Columns) -> list[str] | None:
    """The columns of a model, unless the table has only places or vectors to go by."""
    if expected.vector and (found := find_column(file, expected.vector)):
        return [found]
    if not expected.names or not file.has_header:
        return None
    has_vectors = any(width_of(column) and not is_numeric(column) for column in file.sample.columns)
    if has_vectors and not any(find_column(file, name) for name in expected.names):
        return None
    return [column_named(file, name) for name in expected.names]


def _coded(file: TableFile, dataset: Dataset, expected: Columns) -> Coded:
    """The user may name another column of documents than a model was fitted on."""
    coded = expected.coded if expected.coded.names else dataset.coded
    names = dataset.coded.names if coded.is_text and dataset.coded.names else coded.names
    found = tuple(dict.fromkeys(column_named(file, name, by_place=True) for name in names))
    return coded._replace(names=found)


def _usual(file: TableFile, names: list[str], ids: list[str], may_be_none: bool) -> list[str]:
    sample = file.sample
    vectors = [name for name in names if not is_numeric(sample[name]) and width_of(sample[name])]
    if len(vectors) > 1:
        raise FileError(f"{file.name} has vectors in {listed(vectors)}. Choose with --columns.")
    numeric = [name for name in names if is_numeric(sample[name]) and name not in ids]
    numeric = [name for name in numeric if not _WRITTEN_BACK.fullmatch(name)]
    if not vectors and not numeric and not may_be_none:
        raise FileError(
            f"{file.name} has no column of numbers to cluster. Its columns are "
            f"{listed(sample.column_names)}. Choose with --columns, --one-hot or --text-column."
        )
    return vectors or numeric


def _ids_among(file: TableFile, names: list[str]) -> list[str]:
    sample, first = file.sample, file.sample.column_names[0]
    indexes = (sample.schema.pandas_metadata or {}).get("index_columns", [])
    scalars = [name for name in names if not pa.types.is_nested(sample[name].type)]
    ids = [name for name in scalars if _is_named_as_id(name) or name in indexes]
    numeric = [name for name in names if is_numeric(sample[name]) and name not in ids]
    counting = [name for name in numeric if _counts_rows(name, sample[name], name == first)]
    if len(counting) == len(numeric):  # Then they are what there is to cluster.
        counting = [name for name in counting if _MAYBE_ID_NAME.fullmatch(_words(name))]
    return sorted(ids + counting, key=lambda name: (_words(name) != "id", names.index(name)))


def _without(names: list[str], others: list[str]) -> list[str]:
    unwanted = set(others)
    return [name for name in names if name not in unwanted]


def choose_fields(
    file: TableFile,
    dataset: Dataset,
    expected: Columns,
    wants_ids: bool,
    tell: Tell,
) -> Fields:
    names = file.sample.column_names
    if len(set(names)) < len(names):
        raise FileError(f"{file.name} has two columns of one name.")
    id_column, weight_column = (
        None if name is None else column_named(file, str(name), by_place=True)
        for name in (dataset.id_column, dataset.weight_column)
    )
    coded = _coded(file, dataset, expected)
    free, remembered = [n for n in names if n not in (id_column, weight_column, *coded.names)], None
    if coded.is_text or expected.names == []:
        chosen: list[str] = []
        remembered = chosen
    elif dataset.chosen is not None:
        chosen = [column_named(file, name, by_place=True) for name in dataset.chosen]
        chosen = [name for name in chosen if name not in coded.names]
        known = [find_column(file, name) for name in expected.names or ()]
        chosen = known if set(known) == set(chosen) else chosen  # type: ignore[assignment]
    else:
        remembered = _remembered(file, expected)
        chosen = remembered or []
    ids = _ids_among(file, _without(free, chosen))
    if is_automatic := dataset.chosen is None and remembered is None:
        chosen = _usual(file, free, ids, bool(coded.names))
        _tell_left_out(file, _without(free, chosen), ids, tell)
    if not (chosen or coded.names) or len(set(chosen) - {id_column, weight_column}) < len(chosen):
        raise FileError(f"{file.name}: name each column once, as data, as the id or as the weight.")
    id_column = (id_column or next(iter(ids), None)) if wants_ids else None
    return Fields.of(file, chosen, id_column, weight_column, is_automatic, coded)


def _tell_left_out(file: TableFile, left_out: list[str], ids: list[str], tell: Tell) -> None:
    def reason(name: str) -> str:
        column = file.sample[name]
        if name in ids:
            return "looks like an id"
        if _WRITTEN_BACK.fullmatch(name):
            return "the labels of an earlier fit"
        if is_numeric(column):
            return "beside a column of vectors"
        return "empty" if column.null_count == len(column) else "not numbers"

    # A separator at the end of each line makes an empty column with no name.
    shown = [name for name in left_out if reason(name) != "empty" or not name.startswith("Unnamed")]
    if shown:
        reasons = ", ".join(f"{name!r} ({reason(name)})" for name in shown)
        tell(f"{file.name}: these columns are not clustered: {reasons}. Choose with --columns.")


def fields_in(file: TableFile, fields: Fields, first: str) -> Fields:
    """The same fields in another shard, whose columns may be in another order."""
    names = file.sample.column_names
    is_placed = not file.has_header or not fields.has_header
    if (is_placed or fields.is_automatic) and len(names) != len(fields.all_names):
        raise FileError(
            f"{file.name} has {len(names)} columns, but {first} has {len(fields.all_names)}."
        )

    by_place = dict(zip(fields.all_names, names, strict=False))

    def same(name: str) -> str:
        return by_place[name] if is_placed else column_named(file, name)

    id_column, weight_column = (
        name and same(name) for name in (fields.id_column, fields.weight_column)
    )
    coded = fields.coded._replace(names=tuple(map(same, fields.coded.names)))
    found = Fields.of(file, list(map(same, fields.chosen)), id_column, weight_column, False, coded)
    kinds = [each.id_type for each in (found, fields) if each.id_type is not None]
    if len({pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds}) > 1:
        raise FileError(
            f"The ids in {file.name} are {kinds[0]}, but in {first} they are {kinds[1]}."
        )
    return found._replace(id_type=fields.id_type)
