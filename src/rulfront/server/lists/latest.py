"""A fleet's latest list as it was stored, held in memory. For what holds now, see `fleet_state`."""

import math
import threading
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulfront.array_files import Damaged
from rulfront.errors import InputError
from rulfront.ingest.as_of import RECORD
from rulfront.ingest.ids import matched
from rulfront.server.clock import Clock
from rulfront.server.jobs.timelines import Name
from rulfront.server.lists import list_files
from rulfront.server.lists.rows import Row, rows_of
from rulfront.server.models import Fleet, Forecast
from rulfront.server.web.wording import reworded

HELD: dict[int, "Latest"] = {}
_LOADING = threading.Lock()


class StoredRows:
    """A list's rows, and the units that it left out as they were `renewed` after their last readings."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast
        self.about = list_files.about(forecast)
        self.known_events = set(self.about["events"])
        self.renewed: dict[Name, dict[str, Any]] = {
            (one["unit"], one["component"]): one for one in self.about["renewed"]
        }
        frame = list_files.rows_of(forecast)
        places = np.arange(len(frame))
        # Format 1 did not say when a unit was first read, or whether it counts toward the failures to expect.
        unsaid = {"first_read": -math.inf, "counted": frame["action"] != "failed"}
        self.frame: pd.DataFrame = frame.assign(
            **{name: value for name, value in unsaid.items() if name not in frame},
            rank=places.astype(float),
            place=places,
            has_forecast=True,
            advice=frame["action"],
        )
        self.place_of: dict[Name, int] = dict(
            zip(zip(frame["unit"], frame["component"], strict=True), places.tolist(), strict=True)
        )

    def cells_of(self, name: Name) -> dict[str, Any]:
        return dict(self.frame.iloc[self.place_of[name]])


class Latest(StoredRows):
    def __init__(self, forecast: Forecast) -> None:
        super().__init__(forecast)
        self.clock = Clock(**self.about["clock"])
        self.summary = self.about["summary"]
        self.components = list(self.summary["components"])
        self.rows = rows_of(self.frame, self.summary, self.clock)
        self.by_name = {(row.unit, row.component): row for row in self.rows}
        self.arrays, names = list_files.part_of(forecast, list_files.UNITS)
        self.sensors = names["sensors"]
        # The lives that are over: when each ended, and whether it failed.
        self.endings = defaultdict[Name, list[tuple[float, bool]]](list)
        for unit, component, time, failed in names["endings"]:
            self.endings[unit, component].append((time, failed))

    @staticmethod
    def of(fleet: Fleet) -> "Latest | None":
        """None if there is no list, or if its files are lost. Another is then made."""
        newest = fleet.forecast_set.order_by("-id").values_list("id", "name").first()
        if newest is None:
            return None
        with _LOADING:
            if fleet.id not in HELD or HELD[fleet.id].forecast.name != newest[1]:
                try:
                    HELD[fleet.id] = Latest(Forecast.objects.select_related("model").get(pk=newest[0]))
                except (Damaged, Forecast.DoesNotExist):
                    return None
            return HELD[fleet.id]

    @cached_property
    def warnings(self) -> list[str]:
        notices = self.about["notices"]
        return [reworded(text.removeprefix("Warning: ")) for text in notices if text.startswith("Warning: ")]

    @cached_property
    def remarks(self) -> list[str]:
        return [reworded(text) for text in self.about["notices"] if not text.startswith(("Warning: ", "Times are in"))]

    @cached_property
    def last_reading(self) -> float:
        return float(self.frame["read_at"].max())

    @cached_property
    def units(self) -> list[str]:
        return list(dict.fromkeys(unit for unit, _ in [*self.by_name, *self.endings]))

    @property
    def overdue_age(self) -> float | None:
        """How old the list is, in its time unit, if a newer one should have come."""
        if not self.clock.dated:
            return None
        age = (self.clock.now() - self.about["as_of"]) * self.clock.pace
        return age if age > max(self.about["every"], self.about["usual_step"]) + self.clock.pace else None

    def now_of(self, row: Row) -> np.ndarray:
        """Its date, RUL and range."""
        return np.array([self.frame[name].iat[row.place] for name in ("date", "rul", "rul_low", "rul_high")], float)

    def has(self, unit: str, component: str) -> bool:
        return (unit, component) in self.by_name or (unit, component) in self.endings

    def known(self, unit: str, component: str) -> Name:
        """As the tables spell them."""
        if self.has(unit, component):
            return unit, component
        meant = matched([unit], self.units)[unit]
        part = matched([component], self.components)[component]
        if self.has(meant, part):
            return meant, part
        if self.components and part not in self.components:
            raise InputError(f"Name the component: one of {', '.join(self.components)}.")
        raise InputError(f"There is no unit '{' '.join(filter(None, [unit, component]))}' with readings in this fleet.")

    def parts_of(self, unit: str) -> list[Name]:
        meant = matched([unit], self.units)[unit]
        return [(meant, part) for part in self.components if self.has(meant, part)] or [
            self.known(unit, (self.components or [""])[0])
        ]

    def span_of(self, name: Name) -> tuple[float, float]:
        """The moments of its first and last readings, as far as they are known."""
        if row := self.by_name.get(name):
            return row.first_read, row.read_at
        if name in self.renewed:
            return self.renewed[name]["first_read"], self.renewed[name]["read_at"]
        return -math.inf, max(time for time, _ in self.endings[name])

    def present(self, name: Name) -> float | None:
        """The moment of something that has just happened to the unit. In a trial on old records, the list's date."""
        as_of = self.about["as_of"]
        if self.clock.dated and self.clock.now() - as_of < RECORD:
            # A field holds whole minutes.
            this_minute = math.floor(self.clock.now() * 1440 + 1e-6) / 1440
            return max(this_minute, self.span_of(name)[1]) if self.has(*name) else this_minute
        return self.span_of(name)[1] if as_of is None and self.has(*name) else as_of
