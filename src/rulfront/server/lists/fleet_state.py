"""What each unit is now: its forecast, its timeline and its job, taken together.

Every page, count, export, message and route reads this, so they all change at the moment that something is recorded.
"""

from collections import Counter
from functools import cached_property
from typing import Any

import pandas as pd
from django.db.models import Q

from rulfront.report.work_view import WorkView
from rulfront.server.jobs.agenda import Agenda, Line, ListedJob
from rulfront.server.jobs.timelines import Name, Timelines
from rulfront.server.lists import list_files
from rulfront.server.lists.corrections import Corrections
from rulfront.server.lists.demand import Demand
from rulfront.server.lists.latest import Latest
from rulfront.server.lists.rows import rows_of
from rulfront.server.models import STILL_OPEN, ClosedBy, Event, Fleet, Kind, State
from rulfront.server.web.wording import reworded
from rulfront.worklist.actions import ACTIONS

HELD: dict[int, tuple[str, "FleetState"]] = {}


class FleetState:
    """`jobs` has each unit's open or dismissed job, or else the one that its ending closed."""

    def __init__(self, fleet: Fleet, latest: Latest, capacity: int | None) -> None:
        self.latest, self.clock = latest, latest.clock
        self._timelines = Timelines(fleet.event_set.all())
        of_present_lives = Q(state__in=STILL_OPEN) | Q(closed_by=ClosedBy.DECISION, tables_say="")
        jobs = _listed(fleet, of_present_lives)
        corrections = Corrections(
            latest, self._timelines, {name: job for name, job in jobs.items() if job.state == State.DISMISSED}
        )
        self.endings = corrections.endings
        self._corrected = set(corrections.rows)
        self._new_rows = pd.DataFrame(list(filter(None, corrections.rows.values())), columns=latest.frame.columns)
        self._new_rows = self._new_rows.astype(latest.frame.dtypes.to_dict())
        kept = (row for row in latest.rows if (row.unit, row.component) not in self._corrected)
        self.rows = sorted(
            [*kept, *rows_of(self._new_rows, latest.summary, self.clock)], key=lambda row: row[:1] + row[3:5]
        )
        self.by_name = {(row.unit, row.component): row for row in self.rows}

        open_jobs = {name: job for name, job in jobs.items() if job.state in STILL_OPEN}
        # In moments.
        self.notice_needed = (latest.summary["lead_time"] + latest.about["every"]) / self.clock.pace
        lines = (Line(*name, self.by_name.get(name), job) for name, job in open_jobs.items())
        self.agenda = Agenda.of(lines, capacity, self.notice_needed)
        of_this_life = {
            name: job for name, job in jobs.items() if name in self.by_name and job.read_at >= self.by_name[name].began
        }
        closed = _listed(fleet, Q(pk__in=[event.job_id for event in self.endings.values() if event.job_id]))
        self.jobs: dict[Name, ListedJob] = closed | of_this_life | open_jobs

    @staticmethod
    def of(fleet: Fleet) -> "FleetState | None":
        revision, capacity = Fleet.objects.values_list("revision", "capacity").get(pk=fleet.pk)
        if (latest := Latest.of(fleet)) is None:
            return None
        held_revision, state = HELD.get(fleet.id, ("", None))
        if state is None or state.latest is not latest or held_revision != revision:
            HELD[fleet.id] = revision, (state := FleetState(fleet, latest, capacity))
        return state

    def line(self, name: Name) -> Line:
        return Line(*name, self.by_name.get(name), self.jobs.get(name))

    @cached_property
    def retired(self) -> dict[str, Event]:
        """By unit, those that were retired by hand."""
        last = {unit: self._timelines.endings((unit, ""))[-1:] for unit in self._timelines.by_unit}
        retired = {unit: event for unit, events in last.items() for event in events if event.kind == Kind.RETIREMENT}
        listed = {unit for unit, _ in self.by_name} if retired else set()
        return {unit: event for unit, event in retired.items() if unit not in listed}

    @cached_property
    def by_kind(self) -> dict[str, list[Any]]:
        """The lists that a planner can ask for, beside the jobs."""
        return {
            "changed": [row for row in self.rows if row.change],
            "monitor": [row for row in self.rows if row.action in ("inspect", "monitor") and not row.quiet],
            "silent": [row for row in self.rows if row.quiet],
            "all": self.rows,
        }

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As `rulfront predict` gives it."""
        if not self._corrected:
            return dict(self.latest.summary)
        actions, frame = Counter(row.action for row in self.rows), self._frame
        summary = self.latest.summary | {
            "actions": {action: actions[action] for action in ACTIONS},
            "quiet": int(frame["quiet"].sum()),
            "silent": int((frame["quiet"] & ~frame["counted"]).sum()),
        }
        return dict(summary | (self.demand.within_the_horizon() if self.demand else {}))

    @cached_property
    def demand(self) -> Demand | None:
        """A list of format 1 has its counts, and not the chances that they came from."""
        return Demand(self._frame, self.latest.about) if "edges" in self.latest.about else None

    @cached_property
    def periods(self) -> list[dict[str, Any]]:
        return self.demand.periods() if self.demand else list(self.latest.about["periods"])

    @cached_property
    def local_summary(self) -> dict[str, Any]:
        """With its date on the plant's wall clock."""
        return self.summary | (
            {"as_of": str(self.clock.wall_time(self.latest.about["as_of"]))} if self.clock.dated else {}
        )

    @cached_property
    def notices(self) -> list[str]:
        return list(map(reworded, self.latest.about["notices"]))

    @cached_property
    def view(self) -> WorkView:
        return WorkView(self.latest.frame.head(0), self.local_summary, [])

    @cached_property
    def table(self) -> pd.DataFrame:
        """The columns of `rulfront predict`, and then those of the jobs."""
        jobs = [self.jobs.get((row.unit, row.component)) for row in self.rows]
        return list_files.the_commands_columns(self._frame).assign(
            advice=self._frame["advice"],
            job=pd.array([job and job.id for job in jobs], "Int64"),
            job_state=[job.state if job else "" for job in jobs],
            planned_for=[job and self.clock.exact(job.planned_for) for job in jobs],
            note=[job.note if job else "" for job in jobs],
        )

    @cached_property
    def _frame(self) -> pd.DataFrame:
        if not self._corrected:
            return self.latest.frame
        gone = [self.latest.place_of[name] for name in self._corrected if name in self.latest.place_of]
        frame = pd.concat([self.latest.frame.drop(gone), self._new_rows])
        return frame.sort_values(["rank", "unit", "component"], ignore_index=True)


def _listed(fleet: Fleet, which: Q) -> dict[Name, ListedJob]:
    """Of a unit's jobs, the latest."""
    jobs = map(ListedJob._make, fleet.job_set.filter(which).values_list(*ListedJob._fields))
    return {(job.unit, job.component): job for job in jobs}
