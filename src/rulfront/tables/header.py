"""Find the separator and the header row among a file's first rows."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from rulfront.errors import InputError

# The header is sought among this many rows.
HEAD_ROWS = 200
RULED_LINE = re.compile(r"[\s+|:]*[-=]{3}[-=+|:\s]*")
_SEPARATORS = ("\t", ";", ",", "|")
_VALUE = re.compile(r"[-+−(]?[.,]?\d[\d\s.,:/+\-−±()%eETZ]*")


@lru_cache(10_000)
def key(name: str) -> str:
    """The form in which column names are compared: letter case, spacing and punctuation do not count."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(200_000)
def spelling(text: str) -> str:
    """The form in which ids and words are compared: letter case and the kind or number of spaces do not count."""
    return " ".join(
        re.sub(r"[\u200b-\u200d\ufeff]", "", unicodedata.normalize("NFKC", text)).casefold().split()
    ).rstrip(".")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return _VALUE.fullmatch(cell.strip()) is not None


@dataclass(frozen=True)
class Header:
    """`names` is None for a file of bare numbers. The data starts at row `start`, counted from 0."""

    names: list[str] | None
    start: int
    width: int
    skipped: tuple[int, ...] = ()


def split_rows(lines: list[str]) -> tuple[str | None, list[list[str]]]:
    """The separator that gives the most rows of one width, and those rows. None means runs of spaces."""
    lines = ["" if RULED_LINE.fullmatch(line) else line for line in lines]
    best: tuple[int, str | None, list[list[str]]] = (0, None, [line.split() for line in lines])
    for separator in _SEPARATORS:
        reader = csv.reader((line + "\n" for line in lines), delimiter=separator)
        rows: list[list[str]] = []
        widths = Counter[int]()
        for row in reader:
            widths[len(row)] += (reader.line_num - len(rows)) * (len(row) > 1)
            # A row with a line break in a cell stands at its last line, so positions stay line numbers.
            rows += [*[[]] * (reader.line_num - len(rows) - 1), row]
        count = max(widths.values(), default=0)
        if count > best[0] and (count > 1 or len(lines) < 3 or len({len(row) for row in best[2] if row}) > 1):
            best = (count, separator, rows)
    spaced = Counter(len(row) for line in lines if len(row := line.split()) > 1)
    if max(spaced.values(), default=0) > 2 * best[0] and len(lines) > 20:
        return None, [line.split() for line in lines]
    return best[1], best[2]


def find_header(rows: list[list[str]], source: str, expected: Collection[str]) -> Header:
    """Choose the header among the rows above the data: it may lie under titles and over a row of units."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError(f"{source}: the file is empty. Export it again.")
    wanted = {key(name) for name in expected}
    known = [len({key(cell) for cell in cells} & wanted) for cells in filled]
    widest = max(len(cells) for cells in filled)
    named = [i for i, cells in enumerate(filled) if cells and 2 * sum(map(is_value, cells)) < len(cells)]
    full = [i for i, cells in enumerate(filled) if any(map(is_value, cells)) and 2 * len(cells) > widest]
    if full and not any(known) and full[0] not in named and not any(i < full[0] and len(filled[i]) > 1 for i in named):
        first, width = filled[full[0]], len(filled[full[0]])
        # pandas numbers the columns of a table that has no names.
        numbered = width > 3 and first in ([str(i) for i in range(width)], [str(i + 1) for i in range(width)])
        return Header(None, full[0] + numbered, len(rows[full[0]]))
    above = [i for i, cells in enumerate(filled) if cells and (known[i] or not full or i <= full[0])]
    above = [i for i in above if 2 * len(filled[i]) > widest or known[i] > 1] or above
    row = max(above, key=lambda i: (known[i], i in named, len(set(filled[i])), -i))
    below = row + 1
    has_units = below < len(rows) and _is_units_row(rows[below], rows[below + 1 :])
    return Header(rows[row], below + has_units, len(rows[row]), (below + 1,) if has_units else ())


def _is_units_row(row: list[str], rest: list[list[str]]) -> bool:
    """A row with no number in it, and words over columns that hold numbers."""
    data = next((other for other in rest if any(map(is_value, other))), [])
    words = [cell.strip().casefold() for cell, value in zip(row, data, strict=False) if is_value(value)]
    return not any(map(is_value, row)) and bool(set(words) - {"", "nan", "na", "n/a", "inf", "#n/a", "null"})
