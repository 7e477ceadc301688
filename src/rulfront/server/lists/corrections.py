"""How a stored list's rows change with what has been recorded, withdrawn and dismissed since it was made."""

import math
from datetime import datetime
from typing import Any, TypeAlias

import numpy as np

from rulfront.array_files import Damaged
from rulfront.ingest.as_of import not_after
from rulfront.metrics import HEALTH_CLASSES, Scale
from rulfront.server.jobs.agenda import ListedJob
from rulfront.server.jobs.following import NEEDS_A_JOB
from rulfront.server.jobs.timelines import Name, Timelines
from rulfront.server.lists.demand import FAILING_BY, SPARE_BY
from rulfront.server.lists.latest import Latest, StoredRows
from rulfront.server.models import Event, Forecast, Kind

Cells: TypeAlias = dict[str, Any]
_NO_ORDER = {"due": None, "order_by": None, "change": "", "saving": math.nan}


class Corrections:
    """`rows` has the cells of each row that differs, or None for one that is gone. `endings` has what ended each."""

    def __init__(self, latest: Latest, timelines: Timelines, dismissed: dict[Name, ListedJob]) -> None:
        self._latest, self._timelines = latest, timelines
        self._earlier: dict[int, StoredRows] = {}
        self.rows: dict[Name, Cells | None] = {}
        self.endings: dict[Name, Event] = {}
        with_events = [(unit, part) for unit in timelines.by_unit for part in latest.components or [""]]
        for name in dict.fromkeys([*with_events, *latest.renewed, *dismissed]):
            self._correct(name, dismissed.get(name))

    def _correct(self, name: Name, dismissed: ListedJob | None) -> None:
        source = self._source(name)
        life = _life(source, name)
        if life is None:
            return
        ending = self._timelines.overtaking(name, *life, source.known_events)
        if ending:
            self.endings[name] = ending
        is_listed = name in source.place_of
        if is_listed and source is self._latest and not (ending or dismissed):
            return
        cells = source.cells_of(name) if is_listed else source.renewed[name]
        if source is not self._latest:
            cells = cells | {"place": -1, "position": -1, "rank": cells.get("rank", 0) - 0.5}
        if ending and ending.kind == Kind.RETIREMENT:
            self.rows[name] = None
        elif ending and ending.kind == Kind.FAILURE:
            self.rows[name] = self._failed(cells if is_listed else self._new_life(cells, ending.time))
        elif ending or not is_listed:
            ids_return = self._latest.about.get("ids_return", self._latest.clock.shared)
            is_awaited = ids_return or (ending and not not_after(life[1], ending.time))
            self.rows[name] = self._new_life(cells, ending.time if ending else life[1]) if is_awaited else None
        elif dismissed and cells["action"] in NEEDS_A_JOB and not_after(life[0], dismissed.read_at):
            self.rows[name] = _dismissed(cells)
        elif source is not self._latest:
            self.rows[name] = cells

    def _source(self, name: Name) -> StoredRows:
        """The latest list, or while that counts a withdrawn event, the last one without it that is as up to date."""
        latest = self._latest
        withdrawn = self._timelines.taken_back(name, latest.known_events)
        if not withdrawn or (earlier := self._before(min(event.made_at for event in withdrawn))) is None:
            return latest
        now, then = _life(latest, name), _life(earlier, name)
        return earlier if then and (now is None or not_after(now[1], then[1])) else latest

    def _before(self, time: datetime) -> StoredRows | None:
        lists = Forecast.objects.filter(fleet=self._latest.forecast.fleet_id, made_at__lt=time)
        if (forecast := lists.order_by("id").last()) and forecast.id not in self._earlier:
            try:
                self._earlier[forecast.id] = StoredRows(forecast)
            except Damaged:
                return None
        return self._earlier[forecast.id] if forecast else None

    def _failed(self, cells: Cells) -> Cells:
        over = {"action": "failed", "advice": "failed", "warnings": "already failed", "quiet": False, "counted": False}
        return cells | _NO_ORDER | over | {"rank": len(self._latest.rows) + 1.0}

    def _new_life(self, cells: Cells, since: float) -> Cells:
        """It has no forecast of its own yet, so its figures are those of any sound unit, with no range."""
        about, cap = self._latest.about, self._latest.summary["cap"]
        has_readings = not not_after(cells["read_at"], since)
        date = cells["read_at"] if about["as_of"] is None else about["as_of"]
        is_silent = not has_readings and date - since > about["quiet_after"]
        action = "monitor" if has_readings or is_silent else "keep running"
        rul = about["new_unit"].get("rul", cap)
        to_plan = sum(self._latest.summary["actions"].get(name, 0) for name in NEEDS_A_JOB)
        kept = {name: cells[name] for name in ("unit", "component", "time", "first_read", "read_at")}
        return (
            kept
            | _NO_ORDER
            | {
                "rul": rul,
                "rul_low": 0.0,
                "rul_high": cap,
                "p_fail": about["new_unit"].get("p_fail", 0.0),
                "health": HEALTH_CLASSES[int(Scale(cap).health(np.array([rul]))[0])],
                "action": action,
                "advice": action,
                "warnings": "a new forecast is being made" if has_readings else "no reading since it was replaced",
                "at_least": False,
                "reasons": "",
                "resembles": "",
                "quiet": is_silent,
                "has_forecast": False,
                "counted": False,
                "began": since,
                "date": date,
                "place": -1,
                "position": -1,
                "rank": to_plan - 0.5
                if is_silent
                else len(self._latest.rows) - self._latest.summary["actions"]["failed"] - 0.5,
            }
        )


def _life(source: StoredRows, name: Name) -> tuple[float, float] | None:
    """The first and last readings of the latest life that a list knew."""
    if name in source.place_of:
        place = source.place_of[name]
        return source.frame["began"].iat[place], source.frame["read_at"].iat[place]
    return (source.renewed[name]["read_at"],) * 2 if name in source.renewed else None


def _dismissed(cells: Cells) -> Cells:
    """Someone has decided against the advice, so the unit is watched, and takes a spare only if it fails."""
    spares = {
        name.replace(FAILING_BY, SPARE_BY): chance for name, chance in cells.items() if name.startswith(FAILING_BY)
    }
    return cells | _NO_ORDER | spares | {"action": "monitor", "spare": cells["p_fail"]}
