"""The rows of a life table as lives."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest import words
from rulfront.ingest.as_of import Moment, on_clock
from rulfront.ingest.layout import DAYS_IN, EventKind, LifeColumns
from rulfront.ingest.records import level_codes
from rulfront.notices import notice
from rulfront.survival.life_data import LifeData
from rulfront.tables.table import Table

_MOST_UNITS, MOST_MODES = 1e9, 30
_MANY_AGES, _SURELY_MISSING = 10, 12
# Numbers above this are calendar years.
_A_YEAR = 1800
_FOUND_FAILED = r"(left|interval)([ _-]?cens\w*)?|found (failed|broken|dead)"
_RUNNING = r"right([ _-]?cens\w*)?|cens\w*|susp\w*|surviv\w*|still (running|working|in service)|not failed|end|none"
_REMOVED = r"removed|removal|taken out|out of service|withdrawn"


@dataclass(frozen=True)
class UnitLives:
    """Each [rows], as is `data`. `modes` marks the failures of each mode, and `table` has the cells to group by."""

    ids: np.ndarray
    data: LifeData
    in_service: np.ndarray
    modes: dict[str, np.ndarray]
    table: Table


def without_repeats(table: Table, columns: LifeColumns) -> Table:
    """A row that repeats another, with its id, was exported twice."""
    if not columns.unit or columns.count:
        return table
    repeats = pd.DataFrame({name: table.codes(name)[0] for name in table.columns}).duplicated().to_numpy()
    if repeats.any():
        table.tell(notice("rows-repeated", table.where(int(repeats.argmax())), rows=int(repeats.sum())))
    return table.keep(~repeats)


def read_lives(table: Table, columns: LifeColumns, as_of: Moment | None = None) -> UnitLives:
    """With dates, a record with no end runs until `as_of`, or else until the last date in the table."""
    table = without_repeats(table, columns)
    count = _counts(table, columns.count)
    table, count = table.keep(count > 0), count[count > 0]
    end, is_open = _ends(table, columns, as_of)
    _ask_about_the_oldest(table, columns.age, end)
    kinds, found_failed = outcomes(table, columns, is_open)
    failed = kinds == "failure"
    table.refuse(failed & is_open, table.require(columns.age), "is empty, although the unit failed. Fill it in")

    entry = _entries(table, columns, end, failed * count, count)
    last_good = _ages(table, columns.last_good) if columns.last_good else np.full(len(table), np.nan)
    end = np.where(np.isnan(end), last_good, end)
    table.refuse(np.isnan(end), table.require(columns.age), "is empty. Fill it in or remove the row")
    # Where only the bounds say which units failed, an empty lower one means the first inspection.
    found_failed |= bool(columns.last_good and not columns.event)
    survived = np.where(failed, np.where(np.isnan(last_good), np.where(found_failed, entry, end), last_good), end)
    for column, ages in ((columns.entry, entry), (columns.last_good, survived)):
        if column:
            table.refuse(ages > end, table.require(column), f"is later than '{columns.age}'. Correct one of them")

    gone = (kinds != "none") | _removed(table, columns)
    data = LifeData(entry, np.maximum(survived, entry), end, failed, count)
    return UnitLives(_ids(table, columns), data, ~gone, _modes(table, columns, failed), table)


def _counts(table: Table, column: str | None) -> np.ndarray:
    if column is None:
        return np.ones(len(table))
    count = table.numbers(column := table.require(column), required=True)
    table.refuse((count < 0) | (count % 1 > 0), column, "is no number of units. Correct it")
    if not 0 < count.sum() <= _MOST_UNITS:
        raise InputError(
            f"{table.source}: '{column}' adds up to {count.sum():,.0f}, not 1 to {_MOST_UNITS:,.0f} units."
        )
    return count


def _ages(table: Table, column: str) -> np.ndarray:
    """NaN where empty or infinite."""
    ages = table.numbers(column := table.require(column))
    table.refuse(ages < 0, column, "is no age. Correct it or remove the row")
    return np.where(np.isinf(ages), np.nan, ages)


def moments(table: Table, column: str, columns: LifeColumns) -> np.ndarray:
    """Dates in the time unit since 1970, or numbers as they are. NaN where empty."""
    if table.kind(table.require(columns.age)) != "date":
        return table.numbers(table.require(column))
    return table.days(table.require(column), columns.day_first, required=False) / DAYS_IN[columns.time_unit]


def present(table: Table, columns: LifeColumns, as_of: Moment | None, latest: float) -> float:
    """The moment at which the records stop."""
    dated = table.kind(table.require(columns.age)) == "date"
    days = DAYS_IN[columns.time_unit] if dated else 1
    shown = _shown(table, columns, latest)
    if as_of is None:
        table.tell(notice("records-until", last=shown))
        return latest
    if (now := on_clock(as_of, dated=dated, day_first=columns.day_first) / days) < latest - 1 / days:
        raise InputError(f"{table.source}: it runs until {shown}, past --as-of. Give a later date, or cut the table.")
    return max(now, latest)


def _ends(table: Table, columns: LifeColumns, as_of: Moment | None) -> tuple[np.ndarray, np.ndarray]:
    """The age at the end of each record, and whether its cell is empty."""
    if columns.installed is None:
        if as_of is not None:
            raise InputError(
                f"{table.source}: '{columns.age}' holds ages, so --as-of has no date to move. Leave it out."
            )
        end = _ages(table, columns.age)
        return end, np.isnan(end)
    began, ended = (moments(table, name, columns) for name in (columns.installed, columns.age))
    table.refuse(np.isnan(began), table.require(columns.installed), "is empty. Fill it in or remove the row")
    table.refuse(ended < began, table.require(columns.age), f"is before '{columns.installed}'. Correct one of them")
    is_open = np.isnan(ended)
    if columns.removed and not words.is_flag(table, table.require(columns.removed)):
        ended = np.fmin(ended, moments(table, columns.removed, columns))
        table.refuse(ended < began, table.require(columns.removed), f"is before '{columns.installed}'. Correct it")
    if np.isnan(ended).any():
        ended[np.isnan(ended)] = present(table, columns, as_of, float(np.nanmax([began, ended])))
    return ended - began, is_open


def outcomes(
    table: Table, columns: LifeColumns, is_open: np.ndarray, *, is_log: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's kind of event, which is "none" for a unit still running; and whether it was only found failed."""
    nowhere = np.zeros(len(table), bool)
    if columns.event is None:
        has_mode = np.any([*_mode_rows(table, columns).values(), nowhere], axis=0)
        return np.where(has_mode if columns.mode else ~is_open, "failure", "none"), nowhere
    column = table.require(columns.event)
    codes, cells = words.column_words(table, column)
    guessed = {word: _kind_of(word, set(cells)) for word in cells}
    if is_log:
        guessed |= {word: "repair" for word in cells if re.fullmatch(r"repair(ed|s)?", word)}
    if columns.event_means == "running":
        guessed = {word: "none" if kind == "failure" else "failure" for word, kind in guessed.items()}
    elif column in columns.mode:
        guessed = {word: kind or "failure" for word, kind in guessed.items()}
    if not is_log and "failure" not in [*guessed.values(), *columns.event_words.values()]:
        # Where nothing is called a failure, those that left may be the failures.
        guessed = {word: kind if kind == "none" else None for word, kind in guessed.items()}
    kinds = words.read_words(table, column, columns.event_words, guessed)
    found_failed = np.array([re.fullmatch(_FOUND_FAILED, word) is not None for word in cells])
    return np.array([kinds.get(word, "none") for word in cells])[codes], found_failed[codes]


def _kind_of(word: str, others: set[str]) -> EventKind | None:
    if word == "f":
        return "none" if others & words.YES else "failure"
    if word in words.NO | words.ALIVE | words.RUNNING or re.fullmatch(_RUNNING, word):
        return "none"
    if word == "died" or re.fullmatch(_FOUND_FAILED, word):
        return "failure"
    return "retired" if re.fullmatch(_REMOVED, word) else words.kind_of_order(word, of_parts=True)


def _removed(table: Table, columns: LifeColumns) -> np.ndarray:
    """By a flag, or by having a date."""
    if columns.removed is None:
        return np.zeros(len(table), bool)
    column = table.require(columns.removed)
    is_dated = table.kind(column) in ("date", "number") and not words.is_flag(table, column)
    return (table.text(column) != "").to_numpy() if is_dated else _flags(table, column)


def _ask_about_the_oldest(table: Table, column: str, end: np.ndarray) -> None:
    ages = np.unique(end[np.isfinite(end)])
    if len(ages) >= _MANY_AGES and ages[-1] > 10 * ages[-2]:
        table.tell(notice("age-far-out", table.where(int(np.nanargmax(end)), table.require(column))))


def _entries(
    table: Table, columns: LifeColumns, end: np.ndarray, failures: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """Ages, which beside installations may be given as dates or years, or be shown by when the failures begin."""
    began = moments(table, columns.installed, columns) if columns.installed else None
    if columns.entry is None:
        return (
            np.zeros(len(table)) if began is None else _since_records_began(table, columns, began, end, failures, count)
        )
    column = table.require(columns.entry)
    if began is not None and (
        table.kind(column) == "date" or np.nanmin(table.numbers(column), initial=np.inf) > _A_YEAR
    ):
        return np.nan_to_num(moments(table, column, columns) - began).clip(0, end)
    return np.nan_to_num(_ages(table, column))


def _since_records_began(
    table: Table, columns: LifeColumns, began: np.ndarray, end: np.ndarray, failures: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """A register that was begun later lacks the failures before. The hazard since (Nelson-Aalen) says how many."""
    if not failures.any():
        return np.zeros(len(end))
    first = (began + end)[failures > 0].min()
    entry = (first - began).clip(0, end)
    ages, at = np.unique(end[failures > 0], return_inverse=True)

    def units_under(limits: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        order = np.argsort(limits)
        return np.append(0, np.cumsum(count[order]))[np.searchsorted(limits[order], ages, side)]

    at_risk = units_under(entry, "right") - units_under(end, "left")
    hazard = np.append(0, np.cumsum(np.bincount(at, failures[failures > 0]) / at_risk))
    expected = float(hazard[np.searchsorted(ages, entry)] @ count)
    if expected < _SURELY_MISSING or len(np.unique((began + end)[failures > 0])) < _MANY_AGES:
        return np.zeros(len(end))
    table.tell(notice("records-begin", first=_shown(table, columns, first), expected=expected))
    return entry


def _shown(table: Table, columns: LifeColumns, moment: float) -> str:
    if table.kind(table.require(columns.age)) != "date":
        return f"{moment:g}"
    return f"{pd.Timestamp(round(moment * DAYS_IN[columns.time_unit] * 86_400), unit='s'):%Y-%m-%d}"


def _flags(table: Table, column: str) -> np.ndarray:
    codes, cells = words.column_words(table, column := table.require(column))
    unclear = np.array([word not in {"", "f", *words.YES, *words.NO} for word in cells])
    table.refuse(unclear[codes], column, "is neither true nor false. Correct it")
    return np.array([word in words.YES for word in cells])[codes]


def _mode_rows(table: Table, columns: LifeColumns) -> dict[str, np.ndarray]:
    if len(columns.mode) != 1:
        return {name: _flags(table, name) for name in columns.mode}
    codes, names = levels(table, table.require(columns.mode[0]))
    is_mode = [word != "-" and _kind_of(word, set()) != "none" for word in map(words.plain, names)]
    if sum(is_mode) > MOST_MODES:
        raise InputError(
            f"{table.source}: '{columns.mode[0]}' has {sum(is_mode):,} failure modes, over the limit of {MOST_MODES}. "
            f"Join some, or pass --ignore '{columns.mode[0]}'."
        )
    return {name: codes == position for position, name in enumerate(names) if is_mode[position]}


def levels(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's values, or -1; and each value as it is first spelled."""
    codes, _ = level_codes(table, column)
    values, firsts = np.unique(codes, return_index=True)
    return codes, [re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in table.text(column).iloc[firsts[values >= 0]]]


def _modes(table: Table, columns: LifeColumns, failed: np.ndarray) -> dict[str, np.ndarray]:
    modes = {name: rows & failed for name, rows in _mode_rows(table, columns).items() if (rows & failed).any()}
    unnamed = failed & ~np.any([*modes.values(), ~failed], axis=0)
    return modes | {"not given": unnamed} if modes and unnamed.any() else modes


def _ids(table: Table, columns: LifeColumns) -> np.ndarray:
    """A row with no id is named by its place, and a place that held several lives numbers the later ones."""
    places = pd.Series([f"{table.row_word} {row}" for row in table.rows.tolist()], dtype="str")
    ids = table.text(table.require(columns.unit)) if columns.unit else places
    ids = ids.where(ids != "", places)
    number = ids.groupby(ids).cumcount() + 1
    return ids.where(number == 1, ids + " (" + number.astype("str") + ")").to_numpy(object)
