"""The open jobs, sorted into what is for this period, what is coming, and what does not fit or has eased."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from rulfront.server.jobs.lifecycle import NEEDS_A_JOB
from rulfront.server.lists.latest import Latest, Row
from rulfront.server.models import STILL_OPEN, Fleet, State


class OpenJob(NamedTuple):
    """What a list shows of a job. There may be thousands, which would be slow to load whole."""

    id: int
    unit: str
    component: str
    state: str
    version: int
    marked: float | None
    planned_for: float | None
    changed_by: str


class Line(NamedTuple):
    """A job whose unit has left the list has no row."""

    unit: str
    component: str
    row: Row | None
    job: OpenJob | None

    @property
    def has_waited(self) -> bool:
        """An earlier list asked for this replacement, and nobody has planned it."""
        job, row = self.job, self.row
        return bool(job and row and job.state == State.OPEN and job.marked is not None and job.marked < row.date)

    @property
    def is_past_its_day(self) -> bool:
        job, row = self.job, self.row
        return bool(job and row and job.planned_for is not None and job.planned_for + 1 <= row.date)


@dataclass(frozen=True)
class Agenda:
    now: list[Line]
    left_over: list[Line]
    coming: list[Line]
    eased: list[Line]

    @staticmethod
    def of(fleet: Fleet, latest: Latest) -> "Agenda":
        """Where only so many fit, those already planned keep their places, and the rest go by what they save."""
        jobs = map(OpenJob._make, fleet.job_set.filter(state__in=STILL_OPEN).order_by().values_list(*OpenJob._fields))
        lines = [Line(job.unit, job.component, latest.by_name.get((job.unit, job.component)), job) for job in jobs]
        lines.sort(key=lambda line: line.row.place if line.row else math.inf)
        now, coming, eased = list[Line](), list[Line](), list[Line]()
        for line in lines:
            action = line.row.action if line.row else None
            (now if action == "replace" else coming if action in NEEDS_A_JOB else eased).append(line)
        if fleet.capacity is None or len(now) <= fleet.capacity:
            return Agenda(now, [], coming, eased)
        fitting = {line.job for line in sorted(now, key=_claim)[: fleet.capacity]}
        left_over = [line for line in now if line.job not in fitting]
        return Agenda([line for line in now if line.job in fitting], left_over, coming, eased)

    @property
    def lines(self) -> list[Line]:
        return [*self.now, *self.left_over, *self.coming, *self.eased]


def _claim(line: Line) -> tuple[bool, float, int]:
    assert line.job and line.row
    saving = 0 if math.isnan(line.row.saving) else line.row.saving
    return line.job.state != State.PLANNED, -saving, line.row.place
