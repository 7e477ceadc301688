"""A fleet's latest list, held in memory in the form that its pages need."""

import threading
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.ids import matched
from rulfront.report.work_view import WorkView
from rulfront.server.clock import Clock
from rulfront.server.folder import current
from rulfront.server.lists import list_files
from rulfront.server.models import Fleet, Forecast
from rulfront.server.training.model_files import findings_of
from rulfront.server.web.wording import reworded

_HELD: dict[int, "Latest"] = {}
_LOADING = threading.Lock()
# A list older than this many days is taken for a trial on past records, whose present is the list's own date.
_RECENT = 90


class Row(NamedTuple):
    """A unit on the list. `shown` has its cells in the words of the printed list, and times are moments."""

    place: int
    position: int
    unit: str
    component: str
    action: str
    change: str
    quiet: bool
    saving: float
    began: float
    read_at: float
    date: float
    resembles: str
    shown: dict[str, str]
    sought_by: str


class Latest:
    def __init__(self, forecast: Forecast) -> None:
        self.forecast, self.about = forecast, list_files.about(forecast)
        self.clock, self.summary = Clock(**self.about["clock"]), self.about["summary"]
        frame = _in_the_plants_zone(list_files.rows_of(forecast), self.clock)
        summary = self.summary | ({"as_of": str(self.clock.wall_time(self.about["as_of"]))} if self.clock.dated else {})
        self.view = WorkView(frame.drop(columns="saving"), summary, self.about["notices"])
        self.headline, self.horizon, self.rows = self.view.headline, self.view.horizon, _rows(frame, self.view)
        self.by_name = {(row.unit, row.component): row for row in self.rows}
        self._forecasts = frame[["date", "rul", "rul_low", "rul_high"]].to_numpy(float)
        self.arrays, names = list_files.part_of(forecast, list_files.UNITS)
        self.sensors, self.endings = names["sensors"], defaultdict[tuple[str, str], list[tuple[float, bool]]](list)
        for unit, component, time, failed in names["endings"]:
            self.endings[unit, component].append((time, failed))

    @staticmethod
    def of(fleet: Fleet) -> "Latest | None":
        number = fleet.forecast_set.order_by("-id").values_list("id", flat=True).first()
        if number is None:
            return None
        if not _is_held(fleet, number):
            with _LOADING:
                if not _is_held(fleet, number):
                    _HELD[fleet.id] = Latest(Forecast.objects.get(pk=number))
        return _HELD[fleet.id]

    @cached_property
    def warnings(self) -> list[str]:
        return [reworded(text.removeprefix("Warning: ")) for text in self.view.notices if text.startswith("Warning: ")]

    @cached_property
    def remarks(self) -> list[str]:
        return [reworded(text) for text in self.view.notices if not text.startswith(("Warning: ", "Times are in"))]

    @cached_property
    def follows(self) -> str | None:
        return (findings_of(self.forecast.model_id)["policy"] or {}).get("follow")

    @cached_property
    def components(self) -> list[str]:
        return list(self.summary["components"])

    @cached_property
    def by_kind(self) -> dict[str, list[Row]]:
        """The lists that a planner can ask for, beside the jobs."""
        return {
            "changed": [row for row in self.rows if row.change],
            "monitor": [row for row in self.rows if row.action in ("inspect", "monitor") and not row.quiet],
            "quiet": [row for row in self.rows if row.quiet],
            "all": self.rows,
        }

    def now_of(self, row: Row) -> np.ndarray:
        """Its date, RUL and range."""
        return np.asarray(self._forecasts[row.place])

    def has(self, unit: str, component: str) -> bool:
        return (unit, component) in self.by_name or (unit, component) in self.endings

    def known(self, unit: str, component: str) -> tuple[str, str]:
        """As the tables spell them."""
        if self.has(unit, component):
            return unit, component
        meant = matched([unit], (name for name, _ in [*self.by_name, *self.endings]))[unit]
        part = matched([component], self.components)[component]
        if self.has(meant, part):
            return meant, part
        if self.components and part not in self.components:
            raise InputError(f"Name the component: one of {', '.join(self.components)}.")
        raise InputError(f"There is no unit '{' '.join(filter(None, [unit, component]))}' with readings in this fleet.")

    def present(self, row: Row | None, *, live: bool) -> float | None:
        """The moment to offer for something that has just happened to the unit."""
        if self.clock.dated and (live or self.clock.now() - self.about["as_of"] < _RECENT):
            return self.clock.now()
        return row.date if row else self.about["as_of"]


def _is_held(fleet: Fleet, number: int) -> bool:
    return fleet.id in _HELD and _HELD[fleet.id].forecast.id >= number


def _in_the_plants_zone(frame: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    for name in ("time", "due", "order_by") if clock.zoned else ():
        stamps = pd.to_datetime(frame[name], utc=True).dt.tz_convert(current().config.time_zone)
        frame[name] = stamps.dt.tz_localize(None).astype("str")
    return frame


def _rows(frame: pd.DataFrame, view: WorkView) -> list[Row]:
    cells = view.cells()
    short = {heading: "Chance" if heading.startswith("Chance") else heading for heading in cells}
    short |= {heading: "Range" for heading in cells if heading.endswith(" range")}
    shown = [dict(zip(short.values(), own, strict=True)) for own in zip(*cells.values(), strict=True)]
    frame = frame.assign(place=np.arange(len(frame)), resembles=frame.get("resembles", ""))
    sought_by = (frame["unit"] + " " + frame["component"] + " " + frame["reasons"]).str.casefold()
    columns: list[Any] = [frame[name].tolist() for name in Row._fields[:-2]]
    return list(map(Row._make, zip(*columns, shown, sought_by, strict=True)))
