"""Infer what a table's time is: dates and their unit, a clock that the units share, or each unit's own age."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.counters import ROWS
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.lives import ages, endings
from rulfront.ingest.options import Options
from rulfront.ingest.records import Records
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables import dates
from rulfront.tables.header import key
from rulfront.tables.table import Table
from rulfront.tables.zones import zone_named


def with_zone(table: Table, layout: Layout, options: Options) -> Layout:
    """Bare dates are in no zone."""
    if not options.timezone:
        return layout
    zone = zone_named(options.timezone).key
    has_times = layout.date_unit and not dates.are_whole(table.days(layout.time, layout.day_first))
    return layout.but(timezone=zone) if has_times else layout


def with_order(table: Table, layout: Layout, options: Options) -> Layout:
    """A counter may start again, and the dates beside it then tell the order of the rows."""
    if layout.date_unit:
        return layout
    if options.order_by:
        return layout.but(order_by=ROWS if options.order_by == ROWS else table.require(options.order_by))
    dated = [
        name for name in table.columns if table.kind(name) == "date" and name not in map(table.find, options.ignore)
    ]
    return layout.but(order_by=max(dated, key=lambda name: len(table.codes(name)[1]), default=None))


def infer_clock(records: Records, layout: Layout, options: Options) -> tuple[Records, Layout]:
    """The records with their times in the layout's unit. Dates come to it in days."""
    table = records.table
    pace = endings.rul_pace(records, records.numbers(layout.rul)) if layout.rul else None
    if not layout.date_unit:
        layout = layout.but(counter_unit=options.time_unit)
    if layout.date_unit:
        layout = _with_dates(records, layout, options.time_unit, pace)
        per_day = PER_DAY[layout.time_unit]
        records, pace = replace(records, time=records.time * per_day), pace and pace / per_day
    elif options.age == layout.time:
        table.refuse(table.numbers(layout.time) < 0, layout.time, "is no age. Correct it or remove the row")
    elif options.age or options.installed or options.time_is:
        layout = layout.but(clock=bool(options.age or options.installed or options.time_is == "clock"))
    else:
        layout = layout.but(clock=_is_shared(records, layout))
    if options.age and layout.clock:
        if options.age == layout.time:
            raise InputError(f"{table.source}: '{options.age}' holds dates, not ages. Did you mean --installed?")
        pace_of_age, fastest = ages.age_pace(records, options.age, options.age_pace)
        layout = layout.but(age=options.age, age_pace=pace_of_age, fastest_pace=fastest)
        if layout.own_meter:
            table.notices.append(notice("own-meter", options.age))
        table.notices.append(notice("age-pace", options.age, pace=layout.age_pace, time_unit=layout.time_unit))
    if pace is not None and not 0.8 < pace < 1.25:
        raise InputError(
            f"{table.source}: '{layout.rul}' falls by {pace:.3g} for each 1 of '{layout.time}', so their units "
            "differ. Pass the --time column that the RUL is counted in."
        )
    return records, layout.but(installed=options.installed)


def _with_dates(records: Records, layout: Layout, unit: str | None, rul_pace: float | None) -> Layout:
    table = records.table
    if unit is None:
        first, last = _ends(records)
        wanted = rul_pace or (1 if np.median(last - first) >= 10 else 24)
        unit = min(PER_DAY, key=lambda name: abs(np.log(PER_DAY[name] / wanted)))
        table.notices.append(notice("timestamps", layout.time, time_unit=unit))
    if unit not in PER_DAY:
        raise InputError(f"With dates, --time-unit is one of {listing(PER_DAY)}, and not '{unit}'.")
    orders = table.date_orders(layout.time)
    day_first = orders[0] if len(orders) == 1 and layout.day_first is None else layout.day_first
    is_zoned = bool(layout.timezone) or table.has_zone(layout.time)
    return layout.but(date_unit=unit, clock=True, day_first=day_first, zoned=is_zoned)


def _is_shared(records: Records, layout: Layout) -> bool:
    # Units installed at different times end more unevenly than they last; records begun in mid-life do the reverse.
    first, last = _ends(records)
    if not (first.min() < 0 or np.median(first) > 2 * np.median(last - first) or _staggered(first, last)):
        return False
    is_age = first.min() >= 0
    if is_age and (key(layout.time) in map(key, ages.AGES) or _differs_on_one_date(records, layout)):
        records.table.notices.append(
            notice("assumed-column", layout.time, role="holds each unit's age", option="--age")
        )
        return False
    records.table.notices.append(notice("shared-clock", layout.time))
    return True


def _ends(records: Records) -> tuple[np.ndarray, np.ndarray]:
    return records.time[records.bounds[:-1]], records.time[records.bounds[1:] - 1]


def _staggered(first: np.ndarray, last: np.ndarray) -> bool:
    span = last - first
    if np.median(first) <= 0.1 * np.median(span):
        return False
    # One export date for all running units also shows a clock.
    return bool(last.std() > 1.1 * span.std() or np.mean(last == last.max()) > max(0.2, 2 / len(last)))


def _differs_on_one_date(records: Records, layout: Layout) -> bool:
    """A shared clock reads the same for all on a given date. A meter of each unit's own does not."""
    table, (first, last) = records.table, _ends(records)
    for column in (column for column in table.columns if table.kind(column) == "date"):
        days = table.codes(column)[0][records.order]
        changes_within_units = np.mean(np.diff(days) != 0) > 2 * len(first) / len(days)
        by_date = pd.Series(records.time).groupby(days)
        if changes_within_units and (by_date.max() - by_date.min()).median() > np.median(last - first) / 2:
            return True
    return False
