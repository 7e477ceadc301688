"""A table as it was known on a date. It is cut before anything is inferred from it."""

import datetime
import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.records import Records
from rulfront.tables import dates
from rulfront.tables.header import spelling
from rulfront.tables.table import Table

# A date as a user gives it; or a number, on a clock that counts.
Moment: TypeAlias = str | float | datetime.date


class NoCalendar(InputError):
    def __init__(self, source: object, time: str) -> None:
        super().__init__(
            f"{source}: there is no calendar, as '{time}' counts each unit's own age. A date needs a --time column of "
            "dates, or of a clock that all units share together with --age or --installed."
        )


class NothingYet(InputError):
    """The date lies before the first reading."""


@dataclass(frozen=True)
class Cut:
    """`time` is in days since 1970, or on the table's own clock. The ids that are `running_on` have later rows."""

    time: float
    running_on: frozenset[str]

    def applied(self, records: Records, layout: Layout) -> Records:
        if not layout.clock:
            raise NoCalendar(records.table.source, layout.time)
        running_on = frozenset(asset for asset in records.assets if spelling(asset) in self.running_on)
        return replace(records, as_of=self.time * PER_DAY[layout.date_unit or "days"], running_on=running_on)


def on_clock(moment: Moment, *, dated: bool, day_first: bool | None) -> float:
    """As days since 1970, or as the number that it is. A date with no time of day is the start of that day."""
    text = str(moment).strip().upper()
    if not dated:
        if not math.isfinite(number := float(pd.to_numeric(text, errors="coerce"))):
            raise InputError(f"'{moment}' is no number. The table's time is a count, so give the date as that count.")
        return number
    cells = pd.Series([str(pd.Timestamp.now().floor("s")) if text in ("NOW", "TODAY") else text], dtype="str")
    orders = dates.possible_orders(cells)
    if len(orders) > 1 and day_first is None:
        raise InputError(f"'{moment}' could be day/month or month/day. Write it as 2024-01-31.")
    days = dates.to_days(cells, orders[0] if len(orders) == 1 else bool(day_first))[0]
    if np.isnan(days) or not cells.str.fullmatch(dates.DATE).all():
        raise InputError(f"'{moment}' is not a date. Write it as 2024-01-31 or '2024-01-31 14:30'.")
    return float(days)


def known_by(
    table: Table, unit: str, time: str, as_of: Moment, *, dated: bool, day_first: bool | None
) -> tuple[Table, Cut]:
    cut = on_clock(as_of, dated=dated, day_first=day_first)
    times = table.days(time, day_first) if dated else table.numbers(time, required=True)
    known = not_after(times, cut)
    if not known.any():
        first = table.cells[time][int(times.argmin())]
        raise NothingYet(f"{table.source}: its first reading, at {first}, comes after {as_of}. Give a later date.")
    later_ids = table.keep(~known).codes(unit)[1] if not known.all() else []
    return table.keep(known), Cut(cut, frozenset(map(spelling, later_ids)))


def not_after(times: np.ndarray, time: float) -> np.ndarray:
    """The margin keeps a row that lies on the date from being lost to rounding."""
    return times <= time + 1e-13 * abs(time)
