"""Decide what each column of a fleet's table is, and say what was assumed."""

import re
from dataclasses import replace

import numpy as np

from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.readers.layout import Layout, Options
from rulfront.tables.header import key
from rulfront.tables.read import TableLike, read_table
from rulfront.tables.table import Table

_THINGS = ("unit", "asset", "engine", "machine", "battery", "cell", "device", "equipment", "serial", "pump", "turbine")
UNITS = (*(thing + suffix for thing in _THINGS for suffix in ("", " id", " number", " nr", " no", " name")), "id")
TIMES = (
    *("cycle", "cycles", "cycle index", "cycle number", "time cycles", "time in cycles", "age", "operating hours"),
    *("running hours", "run hours", "hours", "timestamp", "datetime", "date", "time", "start time", "day", "days", "t"),
)
_EVENTS = ("event", "failed", "failure", "fail", "has failed")
_RULS = ("rul", "remaining useful life", "remaining life", "time to failure", "ttf")
_SETTING = re.compile(r"(op|os|(op|operational|operating)?(setting|condition|mode|regime))\d*")
_MOST_LEVELS = 12


def open_fleet_table(source: TableLike, *expected: str | None) -> Table:
    """Read a table, naming the columns of a headerless one as C-MAPSS orders them."""
    table = read_table(source, [*UNITS, *TIMES, *filter(None, expected)])
    width = len(table.columns)
    if table.columns != [f"#{i + 1}" for i in range(width)] or width < 3:
        return table
    settings = [f"setting_{i + 1}" for i in range(3 if width == 26 else 0)]
    names = ["unit", "cycle", *settings, *(f"sensor_{i + 1}" for i in range(width - 2 - len(settings)))]
    table.notices.append(notice("no-header", table.source, columns=names))
    return replace(table, cells=dict(zip(names, table.cells.values(), strict=True)))


def resolve(table: Table, options: Options) -> tuple[Options, Layout]:
    """The options with the table's own column names filled in, and the layout as far as the columns show it."""
    unit = _column(table, options.unit, UNITS, "--unit", "identifies the unit")
    if options.age and options.installed:
        raise InputError("Give only one of --age and --installed.")
    age, installed = (name and table.require(name) for name in (options.age, options.installed))
    time = _time_column(table, options.time, age, installed)
    options = _ending(table, replace(options, unit=unit, time=time, age=age, installed=installed))
    named = {unit, time, age, installed, options.event, options.rul, *map(table.require, options.ignore)}
    kinds = {column: table.kind(column) for column in table.columns if column not in named}
    if options.settings is None:
        settings = [column for column in kinds if _SETTING.fullmatch(key(column))]
        if settings:
            table.notices.append(notice("settings-by-name", columns=settings))
    else:
        settings = [column for column in map(table.require, options.settings) if column in kinds]
    categories = {}
    for column, kind in kinds.items():
        levels = _levels(table, column, unit, column in settings) if kind == "text" else ()
        if levels:
            categories[column] = levels
            table.notices.append(notice("text-condition", column, levels=len(levels)))
        elif kind != "number":
            reason = {"empty": "is empty", "date": "holds dates", "text": "holds text that is no condition"}[kind]
            table.notices.append(notice("column-left-out", column, reason=reason))
    numeric = [column for column, kind in kinds.items() if kind == "number"]
    sensors = [column for column in numeric if column not in settings]
    if not sensors:
        raise InputError(f"{table.source}: no numeric column is left to use as a sensor. Check the options.")
    return options, Layout(
        unit=unit,
        time=time,
        sensors=tuple(sorted(sensors, key=natural)),
        settings=tuple(sorted((column for column in numeric if column in settings), key=natural)),
        categories=dict(sorted(categories.items())),
        date_unit="days" if table.kind(time) == "date" else None,
        day_first=options.day_first,
        event=options.event,
        fails_when=options.fails_when,
    )


def natural(name: str) -> tuple[list[str], str]:
    """A sort key that puts unit 2 before unit 10. Sorting makes results independent of row and column order."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())], name


def level_codes(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct values, ignoring letter case; -1 where empty."""
    cells = table.text(column).str.lower().str.rstrip(".")
    codes, levels = cells.mask(cells == "").factorize(sort=True)
    return codes, list(levels)


def _column(table: Table, given: str | None, usual: tuple[str, ...], option: str, role: str) -> str:
    if given:
        return table.require(given)
    found = table.find(*usual)
    if found is None:
        raise InputError(
            f"{table.source}: which column {role}? Pass {option} with one of {listing(table.columns, 30)}."
        )
    table.notices.append(notice("assumed-column", found, role=role, option=option))
    return found


def _time_column(table: Table, given: str | None, age: str | None, installed: str | None) -> str:
    """A column of ages is the time only where there is no other, as it may be too coarse to tell the rows apart."""
    usual = tuple(name for name in TIMES if key(name) != key(age or ""))
    if age and not given and table.find(*usual) is None:
        return age
    time = _column(table, given, usual, "--time", "holds the time")
    if installed and {table.kind(time), table.kind(installed)} == {"date", "number"}:
        raise InputError(f"{table.source}: '{installed}' and '{time}' must both hold dates, or both numbers.")
    return time


def _ending(table: Table, options: Options) -> Options:
    given = [options.event, options.rul, options.events is not None, options.fails_when, options.all_failed]
    if sum(map(bool, given)) > 1:
        raise InputError("Give only one of --event, --rul, --events, --fails-when and --all-failed.")
    if any(given):
        return replace(
            options,
            event=options.event and table.require(options.event),
            rul=options.rul and table.require(options.rul),
        )
    if rul := table.find(*_RULS):
        table.notices.append(notice("assumed-column", rul, role="holds the remaining life", option="--rul"))
        return replace(options, rul=rul)
    if event := table.find(*_EVENTS):
        table.notices.append(notice("assumed-column", event, role="marks the units that failed", option="--event"))
        return replace(options, event=event)
    raise InputError(
        f"{table.source}: which units failed? Pass --event COL, --rul COL, --events FILE or --fails-when 'COL<NUMBER', "
        "or --all-failed if every unit failed at its last row."
    )


def _levels(table: Table, column: str, unit: str, named: bool) -> tuple[str, ...]:
    """The values of a text column that can serve as a condition; none if it cannot.

    Unless the user names it, it must be fixed for each unit and shared by several: a remark or a status that changes
    along a life would give the ending away.
    """
    codes, levels = level_codes(table, column)
    if named and len(levels) > _MOST_LEVELS:
        raise InputError(f"{table.source}: setting '{column}' has {len(levels)} values; the limit is {_MOST_LEVELS}.")
    if named:
        return tuple(levels)
    if not 1 < len(levels) <= _MOST_LEVELS:
        return ()
    units = table.text(unit).factorize()[0]
    owner, level = np.divmod(np.unique((units * len(levels) + codes)[codes >= 0]), len(levels))
    return tuple(levels) if len(set(owner)) == len(owner) and np.median(np.bincount(level)) >= 3 else ()
