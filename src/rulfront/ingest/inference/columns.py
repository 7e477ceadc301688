"""Infer what each column of a table of readings is, and say what was assumed."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError, NoRows
from rulfront.ingest import words
from rulfront.ingest.counters import ordering_days
from rulfront.ingest.ids import natural
from rulfront.ingest.layout import COMPONENT, Layout
from rulfront.ingest.names import COMPONENTS, EVENTS, INSTALLED, RULS, TIMES, UNITS
from rulfront.ingest.options import SOURCES, Options
from rulfront.ingest.records import level_codes
from rulfront.ingest.tags import signal_names
from rulfront.notices import Notice, OpenQuestions, notice
from rulfront.tables import dates
from rulfront.tables.header import key
from rulfront.tables.read import blocks
from rulfront.tables.table import Table

_SETTING = re.compile(r"(op|os|(op|operational|operating)?(setting|condition|mode|regime))\d*")
_MOST_LEVELS = 12
_SAYS_FAILED = re.compile(r"(is|has|currently)?(failed|failure|fail|broken|event)(flag)?")


def infer_columns(table: Table, options: Options, fixed: list[str]) -> tuple[Options, Layout]:
    """The options with the table's own names filled in, and the layout as far as the columns show it.

    The options already have the columns of the unit and the tags. `fixed` are the columns that came from the assets.
    """
    assert options.unit is not None
    names, unit = signal_names(table, options.tag, options.value), options.unit
    options = ending(names, table, _times(names, options, fixed))
    assert options.time is not None
    taken = {unit, options.time, options.age, options.installed, options.event, options.rul, options.status}
    taken |= {*map(names.require, options.ignore)}
    kinds = {column: names.kind(column) for column in names.columns if column not in taken}
    measures, switches = _readings_in_words(table, options, [name for name in kinds if kinds[name] == "text"])
    kinds |= dict.fromkeys([*measures, *switches], "number")
    settings = _settings(names, options, kinds, fixed)
    named = [*settings, *map(names.require, options.conditions or ())]
    left_out = _left_out(names, table, options, kinds, named)

    categories = {}
    for column in (column for column, kind in kinds.items() if kind == "text" and column not in left_out):
        levels, objection = _levels(table, column, unit, named=column in named)
        if objection:
            left_out[column] = objection
        else:
            categories[column] = levels
            if options.conditions is None:
                table.notices.append(notice("text-condition", column, levels=len(levels)))
    table.notices.extend(notice("column-left-out", column, reason=reason) for column, reason in left_out.items())
    if options.by_component and (clash := names.find(COMPONENT, *COMPONENTS)) in kinds:
        raise InputError(
            f"{table.source}: the readings have their own column '{clash}', and --by-component is for readings of the "
            f"whole machine. Join it to the ids in every table, or pass --ignore '{clash}'."
        )

    numeric = [column for column, kind in kinds.items() if kind == "number" and column not in left_out]
    sensors = [column for column in numeric if column not in settings]
    if not sensors:
        raise InputError(f"{table.source}: no numeric column is left to use as a sensor. Check the options.")
    ignores_flag = options.fails_when and names.find(*EVENTS) in [names.require(name) for name in options.ignore]
    return options, Layout(
        unit=unit,
        unit_pattern=options.unit_pattern,
        rename=dict(options.rename or {}),
        time=options.time,
        sensors=tuple(sorted(sensors, key=natural)),
        settings=tuple(sorted((column for column in numeric if column in settings), key=natural)),
        categories=dict(sorted(categories.items())),
        date_unit="days" if options.time_is == "dates" else None,
        day_first=options.day_first,
        tag=options.tag,
        value=options.value,
        missing=tuple(options.missing),
        bad_quality=tuple(options.bad_quality),
        duplicates=options.duplicates,
        measures=measures,
        confirmed=(*options.confirm, *(["failed-otherwise"] if ignores_flag else [])),
        log_time=tuple(options.log_time),
        status=options.status,
        broken_when=tuple(options.broken_when),
        running_when=options.running_when,
        read_when=options.read_when,
        decimal=next(iter(table.decimals)) if len(table.decimals) == 1 else table.decimal,
        event=options.event,
        event_means=options.event_means or "failed",
        rul=options.rul,
        all_failed=options.all_failed,
        fails_when=options.fails_when,
        count_dips=options.count_dips,
    )


def _readings_in_words(table: Table, options: Options, texts: list[str]) -> tuple[dict[str, str], list[str]]:
    """The columns of text that change along a record, and hold numbers with their units of measure, or a switch."""
    assert options.unit is not None
    conditions = options.conditions if options.sensors is not None else options.settings
    measures, switches = {}, []
    for column in texts:
        measure = table.usual_measure(column)
        if not (measure or table.is_switch(column)):
            continue
        (codes, cells), units = table.codes(column), table.codes(options.unit)[0].astype(np.int64)
        is_fixed = len(pd.unique(units * len(cells) + codes)) == len(pd.unique(units))
        if is_fixed or (column in map(table.find, conditions or ()) and len(cells) <= _MOST_LEVELS):
            continue
        if measure:
            measures[column] = measure
        else:
            switches.append(column)
    return measures, switches


def _times(table: Table, options: Options, fixed: list[str]) -> Options:
    """With the columns of time, age and installation, and whether the time is dates."""
    if options.age and options.installed:
        raise InputError("Give only one of --age and --installed.")
    age, installed = (name and table.require(name) for name in (options.age, options.installed))
    if not (age or installed or options.time_is) and (found := table.find(*INSTALLED)) and found in fixed:
        installed = _assumed(table, found, "holds each unit's installation", "--installed")

    time, dated = time_column(table, options, fixed)
    unlike = installed and table.kind(installed) == ("number" if dated else "date")
    if installed and unlike and not (dated and table.holds_serial_dates(installed)):
        whose = "In the table of assets," if installed in fixed else f"{table.source}:"
        raise InputError(
            f"{whose} '{installed}' and the readings' '{time}' must both hold dates, or both numbers. Write a "
            "year as 2019-07-01."
        )
    return replace(options, time=time, age=age, installed=installed, time_is="dates" if dated else options.time_is)


def time_column(table: Table, options: Options, fixed: list[str]) -> tuple[str, bool]:
    """Its name, and whether it holds dates."""
    # A column of ages is the time only where there is no other, as it may be too coarse to tell the rows apart.
    usual = [name for name in TIMES if key(name) not in {key(options.age or ""), *map(key, fixed)}]
    if options.time:
        time = table.require(options.time)
    elif found := table.find(*usual):
        dated = next((name for name in map(table.find, usual) if name and table.kind(name) == "date"), None)
        if dated and table.kind(found) == "number" and not _counts_up(table, found, dated, options):
            found = dated
        time = _assumed(table, found, "holds the time", "--time")
    elif options.age:
        time = table.require(options.age)
    else:
        likely = _likely_times(table) or table.columns
        raise OpenQuestions(notice("which-time", table.source, columns=likely, answers={"time": likely[0]}))
    if options.time_is == "dates" or table.kind(time) == "date":
        return time, True
    if not options.time_is and table.holds_dates_as_digits(time, dates.COMPACT):
        return time, True
    if not options.time_is and table.holds_dates_as_digits(time, dates.SINCE_1970) and _speaks_of_dates(options):
        return time, True
    if not options.time_is and re.search("date|datum|timestamp", key(time)) and table.holds_serial_dates(time):
        table.tell(notice("serial-dates", time))
        return time, True
    return time, False


def _counts_up(table: Table, counter: str, dated: str, options: Options) -> bool:
    """From date to date. The hours run on each day may be named as a meter is."""
    head, unit = table.slice(0, 20_000), table.find(*([options.unit] if options.unit else UNITS))
    units = head.codes(unit)[0] if unit else head.file_of if head.files else np.zeros(len(head))
    days = ordering_days(head, dated, Layout(day_first=options.day_first is not False))
    counts = replace(head, notices=[]).readings(counter)
    order = np.lexsort((counts, days, units))
    falls = np.diff(counts[order])[np.diff(units[order]) == 0] < 0
    return bool(falls.sum() <= len(falls) / 4)


def _likely_times(table: Table) -> list[str]:
    """The columns of dates, and those of numbers that nearly always rise from row to row."""
    head = table.slice(0, 2000)
    rising = [
        name
        for name in head.columns
        if head.kind(name) == "number" and np.mean(np.diff(head.readings(name), prepend=-np.inf) > 0) > 0.8
    ]
    return [*(name for name in table.columns if table.kind(name) == "date"), *rising]


def _speaks_of_dates(options: Options) -> bool:
    """Whether an option or a log shows that a count since 1970 is a date. Alone, it is a clock like any other."""
    if options.timezone or options.time_unit in ("days", "hours", "minutes", "weeks"):
        return True
    for source in (source for name in SOURCES if name != "test" and (source := getattr(options, name)) is not None):
        with suppress(NoRows):
            table = next(blocks(source, [*UNITS, *TIMES]))
            if "date" in map(table.kind, table.columns):
                return True
    return False


def ending(names: Table, table: Table, options: Options) -> Options:
    """With the columns that say how lives end. A flag beside a RUL says which units it ran out for."""
    # Beside a flag, a log of events may still have replacements and retirements.
    logged = options.failures is not None or (options.events is not None and not options.event)
    ways = sum(map(bool, [options.event or options.rul, logged, options.fails_when, options.all_failed]))
    if ways > 1:
        raise InputError("Give only one of --event, --rul, --events or --failures, --fails-when and --all-failed.")
    if options.broken_when and not options.status:
        raise InputError("--broken-when needs --status, with the column that holds those values.")
    event, rul, status = (name and names.require(name) for name in (options.event, options.rul, options.status))
    # A status that only tells running from idle leaves open how lives end.
    ways += bool(status and (options.broken_when or not names.find(*EVENTS, *RULS) or names.find(*EVENTS) == status))
    if not ways and (found := names.find(*RULS)):
        rul = _assumed(table, found, "holds the remaining life", "--rul")
    flag = names.find(*EVENTS)
    if flag in [names.require(name) for name in (*options.ignore, *options.trust)]:
        flag = None
    beside_rul = rul and options.sensors is None and flag and words.is_flag(names, flag)
    if flag and not event and (beside_rul or not (ways or rul)):
        event = _assumed(table, flag, "marks the units that failed", "--event")
    if not (ways or event or rul or options.for_alerts):
        raise OpenQuestions(_which_failed(table))
    means = options.event_means
    if event and not means:
        opposite = not options.event_words and words.says_the_opposite(names, event)
        means = "running" if opposite else "failed"
        if opposite:
            table.notices.append(notice("event-inverted", event, answers={"event_means": "running"}))
    return replace(options, event=event, rul=rul, status=status, event_means=means)


def _which_failed(table: Table) -> Notice:
    head, hints, answers = table.spread(), "", dict[str, object]({"all_failed": True})
    for column in reversed(head.columns):
        cells = set(words.column_words(head, column)[1]) - {""}
        if len(cells) > 1 and (words.is_flag(head, column) or cells & words.BROKEN):
            option = "event" if words.is_flag(head, column) else "status"
            hints, answers = f" Perhaps --{option} '{column}'.{hints}", {option: column}
    return notice("which-failed", table.source, hints=hints, answers=answers)


def _settings(table: Table, options: Options, kinds: dict[str, str], fixed: list[str]) -> list[str]:
    """The numbers that came from the assets are fixed for each unit, and so are settings."""
    of_assets = [column for column in fixed if kinds.get(column) == "number" and options.sensors is None]
    if options.settings is not None:
        return [column for column in (*map(table.require, options.settings), *of_assets) if column in kinds]
    by_name = [column for column in kinds if _SETTING.fullmatch(key(column)) and options.sensors is None]
    if by_name:
        table.notices.append(notice("settings-by-name", columns=by_name))
    return [*by_name, *of_assets]


def _left_out(names: Table, table: Table, options: Options, kinds: dict[str, str], named: list[str]) -> dict[str, str]:
    """The columns that can be no input, each with the reason. Text is judged later."""
    wanted = {*named, *map(names.require, [*options.trust, *(options.sensors or ())])}
    reasons = {}
    for column, kind in kinds.items():
        listed = options.conditions if kind == "text" else options.sensors
        if kind in ("empty", "date"):
            reasons[column] = "is empty" if kind == "empty" else "holds dates"
        elif column in wanted:
            if kind == "text" and column not in named and options.sensors is not None:
                raise InputError(f"{table.source}: the sensor '{column}' holds mostly text. Pass that as --missing.")
        elif listed is not None:
            reasons[column] = "is not listed in the config file"
        elif _SAYS_FAILED.fullmatch(key(column)) and words.is_flag(names, column):
            reasons[column] = "is a second mark of failure"
        elif options.tag and kind == "number" and column in table.cells:
            reasons[column] = "is no tag of this long table (--settings keeps it)"
    numeric = [name for name, kind in kinds.items() if kind == "number" and name not in reasons]
    unlisted = [name for name in numeric if name in table.cells and name not in wanted and len(numeric) > 1]
    return reasons | {
        name: "numbers the rows" for name in unlisted if _numbers_the_rows(table, name, options.unit or "")
    }


def _numbers_the_rows(table: Table, column: str, unit: str) -> bool:
    """Whole numbers that rise all through a table of several units, or are each of 1 to n once."""
    if not table.slice(0, 20).text(column).str.isdigit().all() or len(table.codes(unit)[1]) < 2:
        return False
    values = table.readings(column)
    return bool(
        (np.diff(values) > 0).all() or (np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values))
    )


def _assumed(table: Table, column: str, role: str, option: str) -> str:
    table.tell(notice("assumed-column", column, role=role, option=option))
    return column


def _levels(table: Table, column: str, unit: str, *, named: bool) -> tuple[tuple[str, ...], str]:
    """The values of a text column, and the objection to using it as a condition, if there is one.

    Unless the user names it, it must be fixed for each unit and shared by several: a remark or a status that changes
    along a life would give the ending away.
    """
    codes, levels = level_codes(table, column)
    if named and len(levels) > _MOST_LEVELS:
        raise InputError(f"{table.source}: setting '{column}' has {len(levels)} values; the limit is {_MOST_LEVELS}.")
    if named:
        return tuple(levels), ""
    if len(levels) < 2:
        return (), "is the same for all"
    units = table.codes(unit)[0].astype(np.int64)
    owner, level = np.divmod(pd.unique((units * len(levels) + codes)[codes >= 0]), len(levels))
    sharing = np.bincount(level)
    if len(set(owner)) < len(owner):
        return (), "holds text that changes along a record (--settings makes it a condition)"
    if len(levels) > _MOST_LEVELS:
        return (), f"has {len(levels):,} values, where a condition may have {_MOST_LEVELS}"
    shared = np.mean(sharing[level] > 1) >= 0.5
    return tuple(levels), "" if shared else "has values that too few units share (--settings makes it a condition)"
