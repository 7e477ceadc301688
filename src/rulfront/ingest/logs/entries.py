"""What logs of work orders and of alarms share: each row has an asset and a time, on the clock of the readings."""

import re
from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError, NoRows
from rulfront.ingest import words
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.doubts.names import renaming
from rulfront.ingest.ids import matched, natural, resembling
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.names import STATUSES, TIMES, UNITS
from rulfront.ingest.records import times
from rulfront.ingest.renaming import new_names, with_renamed_columns
from rulfront.notices import notice
from rulfront.tables import dates
from rulfront.tables.read import TableLike, read_table
from rulfront.tables.table import Table
from rulfront.tables.time_of_day import with_times_of_day

_NUMBER = re.compile(r"\d+")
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

    def keep(self, mask: np.ndarray) -> "Entries":
        return replace(self, table=self.table.keep(mask), assets=self.assets[mask], time=self.time[mask])


def read_entries(source: TableLike, coverage: Coverage, layout: Layout) -> Entries:
    """Their notices join those of the readings."""
    table = read_table(source, [layout.unit, layout.time, *layout.log_time, *UNITS, *TIMES])
    coverage.notices.extend(table.notices)
    table = replace(table, notices=coverage.notices, decimal=layout.decimal)
    table = with_times_of_day(table) if layout.joins_times_of_day else table
    table = with_renamed_columns(table, layout.rename)
    unit, column = _unit_column(table, coverage, layout), _time_column(table, layout)
    table, time, late = _timed(_without_undated_plans(table, column, layout), column, coverage, layout)
    codes, ids = table.codes(unit)
    table.refuse((ids == "").to_numpy()[codes], unit, "is empty. Fill it in or remove the row")
    meant = _meant(ids.tolist(), coverage, layout)
    if strangers := sorted(set(meant.values()) - set(coverage.assets), key=natural):
        if pairs := _misspelled(strangers, coverage):
            table.tell(renaming("ids-resemble", pairs, table.source))
        else:
            code = "log-of-strangers" if len(strangers) == len(set(meant.values())) else "no-readings"
            table.tell(notice(code, table.source, count=len(strangers), assets=strangers[:3]))
    others = [name for name in table.columns if name not in (unit, column, table.find("time"))]
    return Entries(table, np.array([meant[name] for name in ids], object)[codes], time, late, others)


def _unit_column(table: Table, coverage: Coverage, layout: Layout) -> str:
    """By its name, or else as the only one that holds the readings' ids."""
    if column := table.find(layout.unit, *UNITS):
        return column
    ids = {name: table.codes(name)[1].tolist() for name in table.columns if table.kind(name) == "text"}
    holding = [name for name, own in ids.items() if set(_meant(own, coverage, layout).values()) & set(coverage.assets)]
    return holding[0] if len(holding) == 1 else table.require(layout.unit)


def _meant(ids: list[str], coverage: Coverage, layout: Layout) -> dict[str, str]:
    """The asset that each stands for. The pattern applies only to those that name none as they are."""
    meant: dict[str, str] = {}
    for pattern in dict.fromkeys([None, layout.unit_pattern]):
        names = dict(zip(ids, new_names(ids, layout.rename, pattern), strict=True))
        found = matched(names.values(), coverage.assets)
        meant |= {name: found[names[name]] for name in ids}
        ids = [name for name in ids if meant[name] not in coverage.by_asset.index]
    return meant


def _misspelled(strangers: list[str], coverage: Coverage) -> dict[str, str]:
    """Ids with a further number, as 7-2 beside 7, are those of other machines as often as not."""
    pairs = resembling(strangers, coverage.assets)
    return {old: new for old, new in pairs.items() if len(_NUMBER.findall(old)) == len(_NUMBER.findall(new))}


def _without_undated_plans(table: Table, column: str, layout: Layout) -> Table:
    """An order that was never carried out has no date of finishing."""
    status = table.find(*STATUSES)
    if status is None or not table.cells[column].null_count:
        return table
    codes, cells = words.column_words(table, status)
    is_undone = np.array([words.progress_of(cell, layout.event_words) not in ("done", None) for cell in cells])[codes]
    kept = table.keep(~(is_undone & (table.text(column) == "").to_numpy()))
    return kept if len(kept) else table


def _timed(table: Table, column: str, coverage: Coverage, layout: Layout) -> tuple[Table, np.ndarray, float]:
    """The entries that were known, their times, and how far a bare date's was moved."""
    time, late, day = times(table, column, layout), 0.0, PER_DAY[layout.date_unit or "days"]
    is_bare = False
    if layout.date_unit:
        as_written = table.days(column, layout.day_first)
        _refuse_placeholders(table, column, as_written, coverage.first / day)
        is_bare = dates.are_whole(as_written[not_after(time, np.inf if coverage.as_of is None else coverage.as_of)])
    table, time = _known(table, time, coverage.as_of)
    if is_bare and not coverage.whole_days:
        late = day * (1 - 1 / 86400)
        table.tell(notice("log-without-times", table.source))
    elif (
        layout.date_unit
        and not (is_bare or coverage.whole_days or layout.timezone)
        and table.has_zone(column) != layout.zoned
    ):
        table.tell(notice("zones-differ", table.source, answers={"timezone": "Europe/Berlin"}))
    return *_known(table, time + late, coverage.as_of), late


def _known(table: Table, time: np.ndarray, as_of: float | None) -> tuple[Table, np.ndarray]:
    known = not_after(time, np.inf if as_of is None else as_of)
    if not known.any():
        raise NoRows(f"{table.source}: it has no entry yet.")
    return table.keep(known), time[known]


def _time_column(table: Table, layout: Layout) -> str:
    if column := table.find(*layout.log_time):
        return column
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
        _ask_for_time(table, dated[0], dated[1:])
    return dated[0] if dated else table.require(layout.time, *TIMES)


def _mention_other_dates(table: Table, column: str, others: list[str]) -> None:
    """The column with the plainest name may hold the day of the export, or that on which an order was closed."""
    varied = [name for name in others if len(table.codes(name)[1]) > 1]
    if (varied and len(table.codes(column)[1]) == 1) or any(map(_WHEN_IT_HAPPENED.search, others)):
        _ask_for_time(table, column, others)
    elif others:
        table.tell(notice("log-time", table.source, column=column, others=others))


def _ask_for_time(table: Table, column: str, others: list[str]) -> None:
    likeliest = next(filter(_WHEN_IT_HAPPENED.search, [column, *others]), column)
    table.tell(
        notice("log-time-doubted", table.source, column=column, others=others, answers={"log_time": [likeliest]})
    )


def _refuse_placeholders(table: Table, column: str, days: np.ndarray, first_reading: float) -> None:
    unset = dates.are_placeholders(days) | ((days == 0) & (first_reading > _YEARS_AFTER_1970 * 365))
    if first_reading > 0:
        table.refuse(unset, column, "is what some programs write for no date. Correct it or remove the row")
