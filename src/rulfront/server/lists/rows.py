"""The rows of a list, in the form that its pages need."""

from typing import Any, NamedTuple

import pandas as pd

from rulfront.report.work_view import WorkView
from rulfront.server.clock import Clock
from rulfront.server.folder import current

MOMENT_COLUMNS = ("time", "due", "order_by")


class Row(NamedTuple):
    """A unit on the list. `shown` has its cells in the words of the printed list, and times are moments.

    `place` and `position` find it in the list's arrays, and are -1 if it is not there. `rank` orders the rows.
    """

    rank: float
    place: int
    position: int
    unit: str
    component: str
    action: str
    change: str
    quiet: bool
    has_forecast: bool
    saving: float
    first_read: float
    began: float
    read_at: float
    date: float
    resembles: str
    shown: dict[str, str]
    sought_by: str


def rows_of(frame: pd.DataFrame, summary: dict[str, Any], clock: Clock) -> list[Row]:
    if frame.empty:
        return []
    cells = WorkView(in_the_plants_zone(frame.drop(columns="saving"), clock), summary, []).cells()
    short = {heading: "Chance" if heading.startswith("Chance") else heading for heading in cells}
    short |= {heading: "Range" for heading in cells if heading.endswith(" range")}
    shown = [dict(zip(short.values(), own, strict=True)) for own in zip(*cells.values(), strict=True)]
    frame = frame.assign(resembles=frame.get("resembles", ""))
    sought_by = (frame["unit"] + " " + frame["component"] + " " + frame["reasons"]).str.casefold()
    columns: list[Any] = [frame[name].tolist() for name in Row._fields[:-2]]
    return list(map(Row._make, zip(*columns, shown, sought_by, strict=True)))


def in_the_plants_zone(frame: pd.DataFrame, clock: Clock, *, with_offset: bool = False) -> pd.DataFrame:
    local = {}
    for name in frame.columns.intersection([*MOMENT_COLUMNS, "planned_for"]) if clock.zoned else ():
        stamps = pd.to_datetime(frame[name], utc=True, format="ISO8601").dt.tz_convert(current().config.time_zone)
        local[name] = (
            (stamps if with_offset else stamps.dt.tz_localize(None)).map(str, na_action="ignore").astype("str")
        )
    return frame.assign(**local)
