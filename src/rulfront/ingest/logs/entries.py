"""What logs of work orders and of alarms share: each row has an asset and a time, on the clock of the readings."""

import re
from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError, NoRows
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.names import TIMES, UNITS
from rulfront.ingest.records import times
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables import dates
from rulfront.tables.read import TableLike, read_table
from rulfront.tables.table import Table
from rulfront.tables.time_of_day import with_times_of_day

_DATES_FIRST = ("timestamp", "datetime", "date", "time", "start time")
_WHEN_IT_HAPPENED = re.compile(r"(?i)fail|break|malfunc|occur|event|actual")
# Readings that begin this long after it show that 1 January 1970 in a log is an empty timestamp.
_YEARS_AFTER_1970 = 20


@dataclass(frozen=True)
class Entries:
    """An entry that has only a date lies `late` after its start, at the end of the day. `others` are unread columns."""

    table: Table
    assets: np.ndarray
    time: np.ndarray
    late: float
    others: list[str]


def read_entries(source: TableLike, coverage: Coverage, layout: Layout) -> Entries:
    """Their notices join those of the readings."""
    table = read_table(source, [layout.unit, layout.time, *UNITS, *TIMES])
    coverage.notices.extend(table.notices)
    table = replace(table, notices=coverage.notices, decimal=layout.decimal)
    table = with_times_of_day(table) if layout.joins_times_of_day else table
    unit, column = table.require(layout.unit, *UNITS), _time_column(table, layout)
    table, time, late = _timed(table, column, coverage, layout)
    codes, ids = table.codes(unit)
    table.refuse((ids == "").to_numpy()[codes], unit, "is empty. Fill it in or remove the row")
    meant = matched(ids, coverage.assets)
    if strangers := sorted(set(meant.values()) - set(coverage.assets), key=natural):
        code = "log-of-strangers" if len(strangers) == len(set(meant.values())) else "no-readings"
        table.tell(notice(code, table.source, count=len(strangers), assets=strangers[:3]))
    others = [name for name in table.columns if name not in (unit, column, table.find("time"))]
    return Entries(table, np.array([meant[name] for name in ids], object)[codes], time, late, others)


def _timed(table: Table, column: str, coverage: Coverage, layout: Layout) -> tuple[Table, np.ndarray, float]:
    """The entries that were known, their times, and how far a bare date's was moved."""
    time, late, day = times(table, column, layout), 0.0, PER_DAY[layout.date_unit or "days"]
    if layout.date_unit:
        _refuse_placeholders(table, column, time / day, coverage.first / day)
    table, time = _known(table, time, coverage.as_of)
    if layout.date_unit and dates.are_whole(time / day) and not coverage.whole_days:
        late = day * (1 - 1 / 86400)
        table.tell(notice("log-without-times", table.source))
    elif layout.date_unit and table.has_zone(column) != layout.zoned and not dates.are_whole(time / day):
        table.tell(notice("zones-differ", table.source))
    return *_known(table, time + late, coverage.as_of), late


def _known(table: Table, time: np.ndarray, as_of: float | None) -> tuple[Table, np.ndarray]:
    known = not_after(time, np.inf if as_of is None else as_of)
    if not known.any():
        raise NoRows(f"{table.source}: it has no entry yet.")
    return table.keep(known), time[known]


def _time_column(table: Table, layout: Layout) -> str:
    dated = [column for column in table.columns if table.kind(column) == "date"]
    if layout.date_unit is None:
        column = table.find(layout.time, *TIMES)
        if dated and column in (None, *dated):
            raise InputError(
                f"{table.source}: it has dates, and the readings count '{layout.time}'. Give it a column of that name, "
                "or pass a --time column of dates."
            )
        return column or table.require(layout.time)
    if column := table.find(layout.time, *_DATES_FIRST):
        _mention_other_dates(table, column, [name for name in dated if name != column])
        return column
    if len(dated) > 1:
        raise InputError(
            f"{table.source}: {listing(dated)} could each be the time. Name the right one '{layout.time}'."
        )
    return dated[0] if dated else table.require(layout.time, *TIMES)


def _mention_other_dates(table: Table, column: str, others: list[str]) -> None:
    """The column with the plainest name may hold the day of the export, or that on which an order was closed."""
    varied = [name for name in others if len(table.codes(name)[1]) > 1]
    if varied and len(table.codes(column)[1]) == 1:
        raise InputError(
            f"{table.source}: '{column}' is the same on every row. If the time is in {listing(varied)}, remove "
            f"'{column}' and give that name to the right column."
        )
    if others:
        likelier = any(_WHEN_IT_HAPPENED.search(name) for name in others)
        table.tell(notice("log-time-doubted" if likelier else "log-time", table.source, column=column, others=others))


def _refuse_placeholders(table: Table, column: str, days: np.ndarray, first_reading: float) -> None:
    unset = dates.are_placeholders(days) | ((days == 0) & (first_reading > _YEARS_AFTER_1970 * 365))
    if first_reading > 0:
        table.refuse(unset, column, "is what some programs write for no date. Correct it or remove the row")
