"""A life table as the rows that a model learns from: each unit at even ages, with no sensor."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.ingest.layout import LifeColumns
from rulfront.ingest.life_tables.lives import UnitLives, read_lives
from rulfront.ingest.options import Options
from rulfront.ingest.records import level_codes
from rulfront.ingest.units import MAX_UNITS
from rulfront.tables.table import Table

# The columns that are made. A fleet must have a sensor, so it gets one that says nothing.
UNIT, AGE, FAILED, NO_SENSOR = "(unit)", "(age)", "(failed)", "(no sensor)"
_STEPS_A_LIFE, _MOST_ROWS = 60, 300_000
_MOST_LEVELS = 12


def with_inputs(columns: LifeColumns, lives: UnitLives, options: Options) -> LifeColumns:
    """With the columns to learn from, and the span between rows.

    Numbers must be named, as any may have been filled in at the failure. Text need not, if every unit has one of a few
    values, and those do not tell the outcome.
    """
    table, data = lives.table, lives.data
    roles = {*columns.model_dump(include={"unit", "age", "installed", "event", "removed"}).values(), *columns.mode}
    roles |= set(map(table.find, options.ignore))

    def is_condition(name: str) -> bool:
        codes, levels = level_codes(table, name)
        if not 1 < len(levels) <= _MOST_LEVELS or (codes < 0).any() or {"true", "false"} & set(levels):
            return False
        return len(set(codes[data.failed]) & set(codes[lives.in_service])) > 1 or not lives.in_service.any()

    texts = [name for name in table.columns if name not in roles and table.kind(name) == "text"]
    conditions = filter(is_condition, texts) if options.conditions is None else options.conditions
    kept = dict.fromkeys(map(table.require, [*(options.settings or ()), *conditions]))
    watched = float((data.end - data.entry) @ data.count)
    if not watched:
        raise InputError(f"{table.source}: no unit has any time on record. Check --age and --entry.")
    typical = np.quantile(data.end, 0.9, weights=data.count, method="inverted_cdf")
    return columns.model_copy(
        update={"kept": tuple(kept), "step": rounded(max(typical / _STEPS_A_LIFE, watched / _MOST_ROWS))}
    )


def options_for(columns: LifeColumns, table: Table, options: Options) -> Options:
    """Those that describe the rows."""
    conditions = [name for name in columns.kept if table.kind(name) == "text"]
    return Options(
        unit=UNIT,
        time=AGE,
        age=AGE,
        event=FAILED,
        event_marks="unit",
        time_unit=columns.time_unit,
        sensors=[NO_SENSOR],
        settings=[name for name in columns.kept if name not in conditions],
        conditions=conditions,
        trust=[name for name in options.trust if table.find(name) in columns.kept],
        cap=options.cap,
        confirm=options.confirm,
        recorded=options.recorded,
    )


def for_a_list(table: Table, columns: LifeColumns) -> Table:
    """Without the units that were removed."""
    lives = read_lives(table, columns)
    if not (listed := lives.in_service | lives.data.failed).any():
        raise InputError(f"{table.source}: no unit is still in service. Add those that are, each with its age.")
    return as_readings(lives, columns, listed)


def as_readings(lives: UnitLives, columns: LifeColumns, wanted: np.ndarray | None = None) -> Table:
    """A failure that was found at an inspection is put midway since the one before."""
    data, table = lives.data, lives.table
    count = (data.count * (True if wanted is None else wanted)).astype(int)
    if count.sum() > MAX_UNITS:
        raise InputError(
            f"{table.source}: its {count.sum():,} units are over the limit of {MAX_UNITS:,} for a model. "
            "`rulfront life` takes them all."
        )
    row = np.repeat(np.arange(len(count)), count)
    number = _numbered(count) + 1
    ids = [name if count[i] == 1 else f"{name}/{n}" for name, i, n in zip(lives.ids[row], row, number, strict=True)]

    entry, end = data.entry[row], data.middle[row]
    lengths = np.ceil((end - entry) / columns.step - 1e-9).clip(0, 50 * _STEPS_A_LIFE).astype(int) + 1
    unit, step = np.repeat(np.arange(len(row)), lengths), _numbered(lengths)
    age = np.where(step == lengths[unit] - 1, end[unit], entry[unit] + step * columns.step)
    made = {UNIT: pa.array(ids).take(unit), AGE: age, FAILED: data.failed[row][unit], NO_SENSOR: np.zeros(len(unit))}
    cells = {name: pa.chunked_array([values]) for name, values in made.items()}
    cells |= {name: table.cells[table.require(name)].take(row[unit]) for name in columns.kept}
    file_of = table.file_of[row[unit]] if table.files else table.file_of
    return replace(table, cells=cells, rows=table.rows[row[unit]], file_of=file_of, proven=frozenset(table.decimals))


def _numbered(lengths: np.ndarray) -> np.ndarray:
    """From 0 within each run of these lengths."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
