"""The date as of which a table is read."""

import datetime
import math
import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.tables import dates
from rulfront.tables.zones import as_utc

# A date as a user gives it; or a number, on a clock that counts.
Moment: TypeAlias = str | float | datetime.date
# In days. An export may wait out a weekend. Readings that are older than a quarter are a record, and no live feed.
LEAST_PAUSE, RECORD = 3, 90


class NoCalendar(InputError):
    def __init__(self, source: object, time: str) -> None:
        super().__init__(
            f"{source}: there is no calendar, as '{time}' counts each unit's own age. A date needs a --time column of "
            "dates, or of a clock that all units share together with --age or --installed."
        )


class NothingYet(InputError):
    """The date lies before the first reading."""


def on_clock(moment: Moment, *, dated: bool, day_first: bool | None, zone: str | None = None) -> float:
    """As days since 1970, or as the number that it is. A date with no time of day is the start of that day.

    With a `zone` the clock is UTC, and a time that names no zone is in that one.
    """
    text = str(moment).strip().upper()
    if not dated:
        if not math.isfinite(number := float(pd.to_numeric(text, errors="coerce"))):
            raise InputError(f"'{moment}' is no number. The table's time is a count, so give the date as that count.")
        return number
    if text in ("NOW", "TODAY"):
        text = str(pd.Timestamp.now("UTC" if zone else None).floor("s"))
    cells = pd.Series([text], dtype="str")
    orders = dates.possible_orders(cells)
    if len(orders) > 1 and day_first is None:
        raise InputError(f"'{moment}' could be day/month or month/day. Write it as 2024-01-31.")
    days = dates.to_days(cells, orders[0] if len(orders) == 1 else bool(day_first))[0]
    if np.isnan(days) or not cells.str.fullmatch(dates.DATE).all():
        raise InputError(f"'{moment}' is not a date. Write it as 2024-01-31 or '2024-01-31 14:30'.")
    return float(as_utc(np.array([days]), zone)[0] if zone and not re.search(dates.ZONE, text) else days)


def not_after(times: Any, time: float) -> Any:
    """The margin keeps a row that lies on the date from being lost to rounding."""
    return times <= time + 1e-13 * abs(time)


def on_layouts_clock(moment: Moment, layout: Layout, source: object) -> float:
    if not layout.clock:
        raise NoCalendar(source, layout.time)
    dated, zone = bool(layout.date_unit), (layout.timezone or "UTC") if layout.zoned else None
    return on_clock(moment, dated=dated, day_first=layout.day_first, zone=zone) * PER_DAY[layout.date_unit or "days"]
