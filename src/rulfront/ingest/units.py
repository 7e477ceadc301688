"""Open a table of readings, and find which unit each row belongs to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.ingest.layout import Layout
from rulfront.ingest.names import TAGS, TIMES, UNITS, VALUES
from rulfront.ingest.options import Options
from rulfront.ingest.patterns import ids_among, with_ids_from_columns, with_ids_from_tags
from rulfront.ingest.renaming import with_renamed_cells, with_renamed_columns
from rulfront.ingest.words import is_flag
from rulfront.notices import OpenQuestions, notice
from rulfront.tables.header import key
from rulfront.tables.read import TableLike, blocks, table_name
from rulfront.tables.table import Table

MAX_UNITS = 100_000
_NUMBERED = r"^([A-Za-z]+[ -]?\d+)[_ ./]"
# A unit's rows are worked on together, in memory.
MAX_ROWS_A_UNIT = 20_000_000
# Ids that no column holds. Each can be given as --unit, the last two with a pattern.
FILE_NAME, RESTARTS, IN_TAG, IN_COLUMN_NAME = MADE_IDS = "(file name)", "(restarts)", "(tag)", "(column name)"


def opened_blocks(source: TableLike, expected: Sequence[str | None], layout: Layout) -> Iterator[Table]:
    """The readings, in blocks, spelled and named as the layout says."""
    for block in blocks(source, [*UNITS, *TIMES, *filter(None, expected)]):
        block = replace(block, missing=layout.missing, decimal=layout.decimal, measures=layout.measures)
        yield with_renamed_columns(with_usual_names(block), layout.rename)


def with_usual_names(table: Table) -> Table:
    """The columns of a table with no header are named as C-MAPSS orders them."""
    width = len(table.columns)
    if table.columns != [f"#{i + 1}" for i in range(width)] or width < 3:
        return table
    settings = [f"setting_{i + 1}" for i in range(3 if width == 26 else 0)]
    names = ["unit", "cycle", *settings, *(f"sensor_{i + 1}" for i in range(width - 2 - len(settings)))]
    table.notices.append(notice("no-header", table.source, columns=names))
    return replace(table, cells=dict(zip(names, table.cells.values(), strict=True)))


def infer_unit(table: Table, options: Options) -> str:
    time = options.time
    if options.unit_pattern:
        return _where_it_matches(table, options.unit_pattern, options.tag)
    # Beside a tag and its value, "unit" may be the unit of measure.
    names = [*UNITS[1:], UNITS[0]] if table.find(*TAGS) and table.find(*VALUES) else UNITS
    if found := table.find(*names):
        table.notices.append(notice("assumed-column", found, role="identifies the unit", option="--unit"))
        return found
    tags = table.find(*TAGS) if table.find(*VALUES) else None
    texts = [column for column in table.columns if table.kind(column) == "text" and column != tags]
    if table.files and not texts:
        return FILE_NAME
    counter = table.find(*([time] if time else TIMES))
    if counter and table.kind(counter) == "number" and not texts and not tags and _restarts_alone(table, counter):
        return RESTARTS
    hints = ""
    if table.files:
        hints += f" If each file is one unit, pass --unit '{FILE_NAME}'."
    if tags or len(ids_among(table.columns, _NUMBERED)) > 1:
        named, example = (f"'{tags}'", "plant/([^/]+)/") if tags else ("each column", _NUMBERED)
        hints += f" If {named} names its unit too, pass --unit-pattern with that part of the name, as '{example}'."
    for column in table.columns:
        if key(column).endswith("id") and len(table.codes(column)[1]) == len(table) > 1:
            hints += f" '{column}' differs on every row: with one row a unit there are no histories to learn from."
    likely = _likely_ids(table)
    if options.for_alerts and counter and not (hints or texts) and len(table.codes(counter)[1]) == len(table):
        return FILE_NAME
    likely = likely or table.columns
    raise OpenQuestions(notice("which-unit", table.source, columns=likely, hints=hints, answers={"unit": likely[0]}))


def _likely_ids(table: Table) -> list[str]:
    """Columns of words or whole numbers, each of which has several rows: together, or once at each time."""
    head, likely = table.slice(0, 100_000), []
    for column in (column for column in table.columns if table.kind(column) in ("text", "number")):
        codes, cells = head.codes(column)
        is_name = table.kind(column) == "text" or (cells.str.isdigit().all() and np.mean(np.diff(codes) != 0) < 0.3)
        if is_name and 1 < len(cells) <= len(head) / 3 and not is_flag(head, column):
            likely.append(column)
    return likely


def _where_it_matches(table: Table, pattern: str, tag: str | None) -> str:
    if len(ids_among(table.columns, pattern)) > 1:
        return IN_COLUMN_NAME
    for unit, column in ((None, table.find(*UNITS)), (IN_TAG, table.find(*([tag] if tag else TAGS)))):
        if column and ids_among(table.codes(column)[1][:1000], pattern):
            return unit or column
    if ids_among(_file_names(table), pattern):
        return FILE_NAME
    if ids_among(table.columns, pattern):
        return IN_COLUMN_NAME
    raise InputError(
        f"{table.source}: --unit-pattern matches no file name, tag or column name. Check it, or add --unit."
    )


def _file_names(table: Table) -> list[str]:
    return [table_name(Path(file)) for file in table.files or [table.source]]


def with_unit_column(tables: Iterable[Table], layout: Layout) -> Iterator[Table]:
    """The blocks of a table with a column of each unit's present id, within the limits."""
    unit, time, pattern = layout.unit, layout.time, layout.unit_pattern
    rows, files = Counter[str](), dict[str, str]()
    life, count = 0, np.inf
    for table in tables:
        if unit == FILE_NAME:
            names = _file_names(table)
            if not pattern and any(
                files.setdefault(name, file) != file for name, file in zip(names, table.files, strict=False)
            ):
                raise InputError(
                    f"{table.source}: files in different folders share a name. Add a column of ids to them."
                )
            ids = pa.array(names).take(table.file_of if table.files else np.zeros(len(table), int))
            table = replace(table, cells={unit: pa.chunked_array([ids])} | table.cells)
        elif unit == RESTARTS:
            counter = table.numbers(table.require(*([time] if time else TIMES)), required=True)
            lives = life + np.cumsum(np.diff(counter, prepend=count) < 0)
            life, count = lives[-1], counter[-1]
            table = replace(table, cells={unit: pa.chunked_array([lives])} | table.cells)
        elif unit == IN_TAG and pattern:
            table = with_ids_from_tags(table, table.require(*([layout.tag] if layout.tag else TAGS)), unit, pattern)
        elif unit == IN_COLUMN_NAME and pattern:
            table = with_renamed_columns(with_ids_from_columns(table, unit, pattern), layout.rename)
        if layout.rename and (tag := table.find(*([layout.tag] if layout.tag else TAGS))):
            table = with_renamed_cells(table, tag, layout.rename)
        if column := table.find(unit):
            table = with_renamed_cells(table, column, layout.rename, None if unit in MADE_IDS[1:] else pattern)
            counts = table.cells[column].value_counts()
            rows.update(dict(zip(*(counts.field(name).to_pylist() for name in ("values", "counts")), strict=True)))
            _check_counts(rows, table.source, column)
        yield table


def _check_counts(rows: Counter[str], source: str, column: str) -> None:
    if len(rows) > MAX_UNITS:
        raise InputError(
            f"{source}: column '{column}' has {len(rows):,} ids or more, over the limit of {MAX_UNITS:,} units. "
            "Check --unit, or split the table."
        )
    if max(rows.values()) > MAX_ROWS_A_UNIT:
        raise InputError(
            f"{source}: unit {rows.most_common(1)[0][0]} is over the limit of {MAX_ROWS_A_UNIT:,} rows a unit. Check "
            "--unit, or summarise its rows."
        )


def _lives(table: Table, counter: str) -> np.ndarray:
    """Each row's life, from 1: a new one begins wherever the counter falls."""
    return np.cumsum(np.diff(table.numbers(counter, required=True), prepend=np.inf) < 0)


def _restarts_alone(table: Table, counter: str) -> bool:
    """Whether the counter restarts now and then, and no other column could be an id of an unusual name."""
    life = _lives(table, counter)
    if not 1 < life.max() <= len(table) / 5:
        return False
    starts = np.diff(life) > 0
    return not any(np.array_equal(np.diff(table.codes(column)[0]) != 0, starts) for column in table.columns)
