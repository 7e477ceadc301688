"""Tell a life table from a table of readings, and infer what each of its columns is."""

import re
from typing import Literal

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest import words
from rulfront.ingest.config import is_set
from rulfront.ingest.layout import DAYS_IN, LifeColumns
from rulfront.ingest.names import EVENTS, INSTALLED, RULS, TAGS, TIMES, UNITS, VALUES
from rulfront.ingest.options import Options, flag_of
from rulfront.notices import OpenQuestions, notice
from rulfront.tables.table import Table

IDS = (*UNITS, "sn", "serial no", "system", "system id", "item", "vehicle", "vehicle id")
_OUTCOMES = (
    *(*EVENTS, "dead", "died", "censored", "suspended", "status", "state", "outcome", "observed", "event observed"),
    *("f/s", "f or s", "event type", "type", "category", "censor", "cens", "censoring", "running", "in service"),
)
# Each is matched with a column's whole name, as lower-case words.
_NAMED = {
    "entry": r"(.* )?(entry|entered|first seen|first observed|truncat\w*)( .*)?",
    "last_good": r"(.* )?(last (good|ok|seen (good|ok|working))|(last|previous) inspection|lower)( .*)?|left",
    "count": r"count|counts|n|qty|quantity|freq|frequency|units|anzahl|nombre|cantidad|"
    r"(number|no|num|n)( of)? (units|items|parts|in state)",
    "removed": r"(is )?(out|taken out|removed|retired|scrapped|decommissioned|sold)",
    "mode": r"((failure|fail) )?(mode|cause)",
}
_MEASURES = {
    "hours": "hours?|hrs?|h",
    "days": "days?",
    "weeks": "weeks?",
    "months": "months?",
    "years": "years|yrs?",
    "miles": "miles|mileage",
    "km": "km|kilometers|kilometres",
    "cycles": "cycles?",
}
_AGE = (
    rf"(.* )?(age|time|life|lifetime|duration|distance|ttf|upper|{'|'.join(_MEASURES.values())})( .*)?|t|right|stop|end"
)
_INSTALLED = r"(.* )?(install\w*|commission\w*|built|start)( .*)?"
_ENDED = r"(.* )?(fail\w*|remov\w*|end|ended|last seen|event)( .*)?"
_SAYS_FAILED = r"(.* )?(fail\w*|ttf)( .*)?"
_SAYS_REMOVED = r"(.* )?(remov|retir|scrap|decommission)\w*( .*)?"
# It may be the age at entry, or that at the last good inspection.
_UNCLEAR = r"(.* )?(start|begin|from)( .*)?"
_OF_READINGS = ("status", "running_when", "rul", "fails_when", "tag", "unit_pattern", "alarms", "test", "sensors")


def spelled(column: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def _matching(columns: list[str], pattern: str) -> list[str]:
    return [name for name in columns if re.fullmatch(pattern, spelled(name))]


def id_column(table: Table, options: Options) -> str | None:
    """By its name, or else a first column of text that differs on every row."""
    first = table.columns[0]
    is_distinct = table.kind(first) == "text" and len(table.codes(first)[1]) == len(table) > 3
    return table.find(options.unit) if options.unit else table.find(*IDS) or (first if is_distinct else None)


def _sensors(table: Table, options: Options) -> list[str]:
    """The columns of numbers, beside the ages, that no life table needs."""
    named = {options.entry, options.count, options.last_good, id_column(table, options), *options.ignore}
    named |= set(_matching(table.columns, "|".join([*_NAMED.values(), _UNCLEAR, _INSTALLED, _SAYS_REMOVED])))
    taken = {table.find(name) for name in named if name}
    numbers = [name for name in table.columns if name not in taken and table.kind(name) == "number"]
    numbers = [name for name in numbers if not words.is_flag(table.spread(), name)]
    is_dated = any(table.kind(name) == "date" for name in map(table.find, TIMES) if name)
    return numbers if is_dated and not options.age else numbers[1:]


def _may_lack_readings(table: Table, options: Options) -> bool:
    is_long = table.find(*TAGS) and table.find(*VALUES)
    return not (options.logs or is_long or any(is_set(name, getattr(options, name)) for name in _OF_READINGS))


def has_no_readings(table: Table, options: Options) -> bool:
    """Whether it is a life table, or a log of repairs."""
    unit = id_column(table, options)
    has_one_row_each = unit is not None and len(table.codes(unit)[1]) == len(table)
    time = table.find(*([options.time] if options.time else TIMES))
    is_history = table.files or not time or table.kind(time) != "number" or _counts_evenly(table, time)
    has_one_row_each |= unit is None and not options.unit and not is_history and bool(table.find(*_OUTCOMES))
    lacks_readings = _may_lack_readings(table, options) and (has_one_row_each or not _sensors(table, options))
    return lacks_readings or is_life_table(table, options)


def is_life_table(table: Table, options: Options) -> bool:
    if options.entry or options.count or options.mode or options.last_good or options.removed:
        return True
    if not _may_lack_readings(table, options) or len(table) < 2:
        return False
    unit = id_column(table, options)
    if (options.unit and not unit) or (unit and len(table.codes(unit)[1]) < len(table) / 2):
        return False
    if not _sensors(table, options):
        return True
    # One day's readings have a row for each unit too.
    time = table.find(*([options.time] if options.time else TIMES))
    if time and time != table.find(options.age or ""):
        return False
    if unit:
        return len(table.codes(unit)[1]) == len(table) and not table.find(*RULS)
    if not (options.age and (age := table.find(options.age)) and not table.files):
        return False
    return not _counts_evenly(table, age)


def _counts_evenly(table: Table, column: str) -> bool:
    """As the rows of a history do."""
    steps = np.diff(table.readings(column))
    return bool(np.mean(steps == np.nanmedian(steps)) > 0.5)


def infer_life_columns(table: Table, options: Options, *, is_log: bool = False) -> LifeColumns:
    """The `age` of a log may be a column of dates."""
    unit = table.require(options.unit) if options.unit else id_column(table, options)
    given = [options.age, options.time, options.event, options.installed, *(options.settings or ()), *options.ignore]
    given += [options.entry, options.count, options.last_good, options.removed, *options.mode]
    taken = {unit, *(table.require(name) for name in given if name)}
    free = [name for name in table.columns if name not in taken and table.kind(name) != "empty"]

    def role(option: str, candidates: list[str], what: str) -> str | None:
        if name := getattr(options, option):
            return table.require(name)
        if not (candidates := [name for name in candidates if name in free]):
            return None
        free.remove(candidates[0])
        table.tell(notice("assumed-column", candidates[0], role=what, option=flag_of(option)))
        return candidates[0]

    numbers = [name for name in free if table.kind(name) == "number" and not words.is_flag(table, name)]
    flags = [name for name in free if words.is_flag(table, name)]
    entry = role("entry", _matching(numbers, _NAMED["entry"]), "holds the age when first seen")
    last_good = role("last_good", _matching(numbers, _NAMED["last_good"]), "holds the last age seen working")
    count = role("count", _matching(free, _NAMED["count"]), "says how many units a row stands for")
    removed = role("removed", _matching(flags, _NAMED["removed"]), "marks the units that are out of service")
    outcomes = [name for name in map(table.find, _OUTCOMES) if name and table.kind(name) != "date"]
    outcomes = [name for name in outcomes if name in flags or table.kind(name) == "text" or name not in _years(table)]
    event = None if options.all_failed else role("event", outcomes, "says which units failed")
    mode = tuple(map(table.require, options.mode)) or _mode_columns(table, free, event)
    numbers = [name for name in numbers if name in free and name not in mode]

    moments = [name for name in free if table.kind(name) == "date" or name in _years(table)]
    ages = _matching([name for name in numbers if name not in moments], _AGE)
    starts = _matching(ages, _UNCLEAR)
    ages = [name for name in ages if name not in starts]
    began = [*filter(None, [table.find(*INSTALLED)]), *_matching(moments, _INSTALLED)]
    installed = None
    if name := options.age or options.time:
        age = table.require(name)
    elif ages:
        age = _one_of(_matching(ages, "age") or ages, table)
    else:
        ends = [name for name in moments if name not in began]
        age = _one_of(_matching(ends, _SAYS_FAILED) or _matching(ends, _ENDED) or ends or numbers, table)
    if options.installed or table.kind(age) == "date" or age in _years(table):
        installed = role("installed", [name for name in began if name != age], "holds each unit's installation")
        if not (installed or is_log):
            raise InputError(f"{table.source}: '{age}' holds dates, not ages. Name the installations with --installed.")
    if not removed:
        removed = role(
            "removed", [n for n in _matching(moments, _SAYS_REMOVED) if n != age], "says when a unit left service"
        )
    _refuse_mixed_units(table, free)
    if not (options.age or options.time):
        table.tell(notice("assumed-column", age, role="says when each record ends", option="--age"))
    if not (entry or last_good or is_log) and (unclear := _matching([n for n in numbers if n != installed], _UNCLEAR)):
        table.tell(notice("entry-or-inspection", unclear[0], answers={"entry": unclear[0]}))

    ends_say = last_good or (installed and re.fullmatch(_SAYS_FAILED, spelled(age))) or is_log
    if not (event or mode or ends_say or options.all_failed):
        raise OpenQuestions(notice("which-outcome", table.source, columns=table.columns, answers={"all_failed": True}))
    return LifeColumns(
        unit=unit,
        age=age,
        installed=installed,
        event=event,
        event_means=options.event_means or (_means(table, event) if event else "failed"),
        event_words=words.given_words(options.event_words),
        entry=entry,
        count=count,
        mode=mode,
        last_good=last_good,
        removed=removed,
        day_first=options.day_first,
        time_unit=_time_unit(table, age, options.time_unit, is_log=is_log),
    )


def _refuse_mixed_units(table: Table, columns: list[str]) -> None:
    for column in (column for column in columns if table.kind(column) == "text"):
        cells = set(words.column_words(table.spread(), column)[1]) - {""}
        units = {next((unit for unit, usual in _MEASURES.items() if re.fullmatch(usual, cell)), None) for cell in cells}
        if len(units) > 1 and None not in units:
            raise InputError(f"{table.source}: by '{column}', ages are in different units. Convert them to one.")


def _years(table: Table) -> list[str]:
    """The columns that hold calendar years."""
    named = _matching(table.columns, f"{_INSTALLED}|{_ENDED}|(.* )?year( .*)?")
    values = {name: table.readings(name) for name in named if table.kind(name) == "number"}
    return [name for name, years in values.items() if not ((years < 1850) | (years > 2100)).any()]


def _one_of(candidates: list[str], table: Table) -> str:
    if len(candidates) != 1:
        columns = candidates or table.columns
        raise OpenQuestions(notice("which-age", table.source, columns=columns, answers={"age": columns[0]}))
    return candidates[0]


def _mode_columns(table: Table, free: list[str], event: str | None) -> tuple[str, ...]:
    """A column named so, or flags whose names begin with that of the failure flag, as `dead_fan` with `dead`."""
    found = _matching(free, _NAMED["mode"])[:1]
    if not found and event:
        flags = [name for name in _matching(free, f"{re.escape(spelled(event))} .+") if words.is_flag(table, name)]
        found = flags if len(flags) > 1 else []
    if found:
        table.tell(notice("assumed-column", "', '".join(found), role="gives the failure mode", option="--mode"))
    return tuple(found)


def _means(table: Table, event: str) -> Literal["failed", "running"]:
    if not words.says_the_opposite(table, event):
        return "failed"
    # Statistical packages use these names both ways round.
    if spelled(event) in ("cens", "censor", "censoring"):
        table.tell(notice("which-way", event, answers={"event_means": "failed or running"}))
    else:
        table.tell(notice("flag-is-survival", event))
    return "running"


def _time_unit(table: Table, age: str, given: str | None, *, is_log: bool) -> str:
    if table.kind(age) == "date":
        if given and given not in DAYS_IN:
            raise InputError(f"With dates, --time-unit is one of {', '.join(DAYS_IN)}, and not '{given}'.")
        return given or ("days" if is_log else "years")
    named = (unit for unit, pattern in _MEASURES.items() if re.search(rf"\b({pattern})\b", spelled(age)))
    return given or ("years" if age in _years(table) else next(named, f"units of '{age}'"))
