"""Open a table of readings, and find which unit each row belongs to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.ingest.names import TAGS, TIMES, UNITS, VALUES
from rulfront.notices import notice
from rulfront.tables.header import key
from rulfront.tables.read import TableLike, blocks, table_name
from rulfront.tables.table import Table

MAX_UNITS = 100_000
# A unit's rows are worked on together, in memory.
MAX_ROWS_A_UNIT = 20_000_000
# Ids that no column holds. Either can be given as --unit.
FILE_NAME, RESTARTS = "(file name)", "(restarts)"


def opened_blocks(
    source: TableLike, expected: Sequence[str | None], missing: Sequence[str], decimal: str | None
) -> Iterator[Table]:
    """The readings, in blocks."""
    for block in blocks(source, [*UNITS, *TIMES, *filter(None, expected)]):
        yield with_usual_names(replace(block, missing=missing, decimal=decimal))


def with_usual_names(table: Table) -> Table:
    """The columns of a table with no header are named as C-MAPSS orders them."""
    width = len(table.columns)
    if table.columns != [f"#{i + 1}" for i in range(width)] or width < 3:
        return table
    settings = [f"setting_{i + 1}" for i in range(3 if width == 26 else 0)]
    names = ["unit", "cycle", *settings, *(f"sensor_{i + 1}" for i in range(width - 2 - len(settings)))]
    table.notices.append(notice("no-header", table.source, columns=names))
    return replace(table, cells=dict(zip(names, table.cells.values(), strict=True)))


def infer_unit(table: Table, time: str | None) -> str:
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
    if tags:
        hints += f" If '{tags}' names the unit too, split it into two columns."
    for column in table.columns:
        if key(column).endswith("id") and len(table.codes(column)[1]) == len(table) > 1:
            hints += f" '{column}' differs on every row: with one row a unit there are no histories to learn from."
    raise InputError(notice("which-unit", table.source, columns=list(table.columns), hints=hints))


def with_unit_column(tables: Iterable[Table], unit: str, time: str | None) -> Iterator[Table]:
    """The blocks of a table with the ids that `unit` stands for, where they are in no column, within the limits."""
    rows, files = Counter[str](), dict[str, str]()
    life, count = 0, np.inf
    for table in tables:
        if unit == FILE_NAME:
            names = [table_name(Path(file)) for file in table.files or [table.source]]
            if any(files.setdefault(name, file) != file for name, file in zip(names, table.files, strict=False)):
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
        if column := table.find(unit):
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
