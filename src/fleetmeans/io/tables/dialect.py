"""How a delimited file is laid out, judged from its first lines: separator, decimals, header."""

import collections
import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import LONGEST_RECORD
from .file import SAMPLE_ROWS

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"])
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.A)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 can be read either way.
VECTOR = re.compile(r"\s*\[\s*[-+.\d][-+.\deE,\s]*\]\s*")  # as pandas writes one: [0.1, 0.2]
_MOST_CELLS = 20_000


class Record(NamedTuple):
    cells: list[str]
    first_line: int  # counted from 1
    last_line: int


class Dialect(NamedTuple):
    delimiter: str
    decimal: str
    header: Record | None
    titles: list[Record]  # what stands above the header
    rows: list[Record]


def records(
    text: str, delimiter: str, first_line: int = 1, blank_lines: list[int] | None = None
) -> Iterator[Record]:
    """Those that are not blank. The lines that have only separators are added to `blank_lines`."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), first_line
    for cells in reader:
        # A lone "" is how a table of one column writes an empty cell.
        if "".join(cells).strip() or cells == [""]:
            yield Record(cells, line, first_line + reader.line_num - 1)
        elif len(cells) > 1 and blank_lines is not None:
            blank_lines.append(line)
        line = first_line + reader.line_num


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def _is_word(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell) or VECTOR.fullmatch(cell))


def holds_numbers(cells: list[str]) -> bool:
    """Whether at least half of those that are filled do. The others are then errors."""
    n_numbers = sum(map(is_number, cells))
    return n_numbers > 0 and (n_numbers == len(cells) or n_numbers >= sum(map(_is_word, cells)))


def _first_records(text: str, delimiter: str, most: int, most_cells: int) -> list[Record]:
    found, n_cells = [], 0
    with contextlib.suppress(csv.Error):
        for record in itertools.islice(records(text, delimiter), most):
            found.append(record)
            if (n_cells := n_cells + len(record.cells)) > most_cells and len(found) >= 24:
                break
    return found


def _usual_width(found: list[Record]) -> int:
    widths = collections.Counter(len(record.cells) for record in found[len(found) // 4 :])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _delimiter_of(text: str, likely: str) -> str:
    def merit(delimiter: str) -> tuple[bool, float, float]:
        found = _first_records(text, delimiter, 40, 2000)
        width = _usual_width(found)
        even = [record.cells[:64] for record in found if len(record.cells) == width]
        cells = [cell for row in even for cell in row]
        numbers = sum(map(is_number, cells)) / max(len(cells), 1)
        if (
            delimiter == ","
            and any(";" in cell for row in even for cell in row[-1:])
            and "," not in text.lstrip().partition("\n")[0]
        ):
            numbers = 0.0  # These commas are decimal marks: the first line has none.
        splits = width > 1 and 2 * len(even) >= len(found) and (numbers > 0 or delimiter != " ")
        # Commas also split decimals and spaces split words, so the others are trusted first.
        trust = {",": 0.0, " ": -1.0}.get(delimiter, 0.01 if numbers else 0.0)
        return splits, splits * (numbers + trust), len(even) / max(len(found), 1) * splits

    return max([likely, *(each for each in ",;\t| " if each in text)], key=merit)


def _decimal_of(cells: list[str], delimiter: str) -> str:
    marked = [cell.strip() for cell in cells if ("." in cell or "," in cell) and is_number(cell)]
    clear = collections.Counter(
        "," if "," in cell else "." for cell in marked if not _GROUPED.fullmatch(cell)
    )
    if clear:
        return "," if clear[","] > clear["."] else "."
    usual = "," if delimiter == ";" else "."
    if doubtful := next((cell for cell in marked if usual not in cell), None):
        raise ValueError(
            f"{doubtful!r} may have a decimal mark or a thousands separator. "
            "Name the decimal mark with --decimal, or remove the separators"
        )
    return usual if marked else "."


def _is_title(record: Record, width: int) -> bool:
    filled = [cell for cell in record.cells if cell.strip()]
    is_short = len(record.cells) != width or (
        len(filled) == 1 and record.cells[0].strip() and width > 1
    )
    return bool(is_short) and 2 * sum(map(_is_word, filled)) >= len(filled)


def _is_header(record: Record, rows: list[Record], numeric: list[int]) -> bool:
    cells = [record.cells[column].strip() for column in numeric]
    n_words, numbers = sum(map(_is_word, cells)), [cell for cell in cells if is_number(cell)]
    if any(VECTOR.fullmatch(cell) for cell in record.cells):
        return False
    if not numeric or (n_words and n_words >= len(numbers)):
        return True
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in numbers):
        return False
    # Names can be numbers too: 0, 1, 2 as pandas writes them, or years, or wavelengths.
    start, named = int(numbers[0]), [c for c in numeric if is_number(record.cells[c])]
    counts = numbers == list(map(str, range(start, start + len(numbers))))
    is_usual = counts and (start == 0 or 1900 <= start <= 2100)
    below = [row.cells[column].strip() for row in rows if row is not record for column in named]
    stands_out = not any(cell.lstrip("+-").isdecimal() for cell in below)
    has_other_names = len(numbers) < len(cells)
    if is_usual + has_other_names + (stands_out and (is_usual or bool(below))) >= 2:
        return True
    if is_usual or (stands_out and len(below) > 2 * len(named)):
        line = record.first_line
        raise ValueError(f"line {line} may be a header or a row: add --header or --no-header")
    return False


def dialect_of(
    text: str, likely: str, delimiter: str | None, decimal: str | None, has_header: bool | None
) -> Dialect:
    """`text` is whole records from the start of the file. What the user has named is not judged."""
    separator = delimiter or _delimiter_of(text, likely)
    found = _first_records(text, separator, SAMPLE_ROWS, _MOST_CELLS)
    width, titles, header = _usual_width(found), [], None
    while len(found) > 1 and _is_title(found[0], width):
        titles.append(found.pop(0))
    even = [record for record in found[1:] or found if len(record.cells) == width]
    later = even[len(even) // 2 :] if len(even) < 8 else even[2:]
    numeric = [c for c in range(width) if holds_numbers([record.cells[c] for record in later])]
    if found and len(found[0].cells) == width and has_header is not False:
        if has_header or _is_header(found[0], even, numeric):
            header = found.pop(0)
        # A title can have as many cells as the header.
        while header and len(found) > 1 and _is_second_header(found[0], header, numeric):
            titles.append(header)
            header = found.pop(0)
    if header is None and titles and has_header is not False:
        header = _short_header(titles, even, width, named=bool(delimiter) or separator != ",")
    cells = [
        record.cells[column] for record in found if len(record.cells) == width for column in numeric
    ]
    return Dialect(separator, decimal or _decimal_of(cells, separator), header, titles, found)


def _is_second_header(record: Record, above: Record, numeric: list[int]) -> bool:
    if len(record.cells) != len(above.cells) or not numeric:
        return False
    has_room = len(numeric) > 1 or any(" " in cell.strip() for cell in above.cells)
    return has_room and all(_is_word(record.cells[column]) for column in numeric)


def _short_header(
    titles: list[Record], rows: list[Record], width: int, named: bool
) -> Record | None:
    """A header with no name for R's row names, or for what follows a line's last separator."""
    cells = titles[-1].cells
    if len(cells) != width - 1:
        return None
    if not any(row.cells[-1].strip() for row in rows):
        return titles.pop()._replace(cells=[*cells, ""])
    if width > 2:
        return titles.pop()._replace(cells=["", *cells])
    if not named and all("".join(row.cells).lstrip("+-").isdecimal() for row in rows):
        raise ValueError(
            f"line {titles[-1].first_line} may name one column with decimal commas, or be a title "
            "above two columns: add --delimiter ';' or --delimiter ','"
        )
    return None
