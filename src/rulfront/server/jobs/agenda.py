"""The open jobs, sorted into what is for this period, what is coming, and what does not fit or has eased."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rulfront.server.jobs.following import NEEDS_A_JOB
from rulfront.server.lists.rows import Row
from rulfront.server.models import State


class ListedJob(NamedTuple):
    """What a list shows of a job. There may be thousands, which would be slow to load whole."""

    id: int
    unit: str
    component: str
    state: str
    version: int
    read_at: float
    marked: float | None
    planned_for: float | None
    planned_by: str
    changed_by: str
    note: str


class Line(NamedTuple):
    """A job has no row while its unit's forecast is being made again."""

    unit: str
    component: str
    row: Row | None
    job: ListedJob | None

    @property
    def has_waited(self) -> bool:
        """An earlier list asked for this replacement, and nobody has planned it."""
        job, row = self.job, self.row
        return bool(job and row and job.state == State.OPEN and job.marked is not None and job.marked + 1 <= row.date)

    def is_planned_late(self, notice_needed: float) -> bool:
        """It is to be replaced now, and is planned for later than even the next list's order would come."""
        job, row = self.job, self.row
        return bool(
            job and row and row.action == "replace" and (job.planned_for or row.date) > row.date + notice_needed + 1
        )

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
    waiting: list[Line]

    @staticmethod
    def of(lines: Iterable[Line], capacity: int | None, notice_needed: float) -> "Agenda":
        """Where only so many fit, those planned for this period keep their places, and the rest go by their saving."""
        now, coming, eased, waiting = (list[Line]() for _ in range(4))
        for line in sorted(lines, key=lambda line: line.row.rank if line.row else math.inf):
            if line.row is None or not line.row.has_forecast:
                waiting.append(line)
            else:
                (now if line.row.action == "replace" else coming if line.row.action in NEEDS_A_JOB else eased).append(
                    line
                )
        fitting = {line.job for line in sorted(now, key=lambda line: _claim(line, notice_needed))[:capacity]}
        left_over = [line for line in now if line.job not in fitting]
        return Agenda([line for line in now if line.job in fitting], left_over, coming, eased, waiting)

    @property
    def lines(self) -> list[Line]:
        return [*self.now, *self.left_over, *self.coming, *self.eased, *self.waiting]


def _claim(line: Line, notice_needed: float) -> tuple[bool, bool, float, float]:
    assert line.job and line.row
    saving = 0 if math.isnan(line.row.saving) else line.row.saving
    return line.is_planned_late(notice_needed), line.job.state != State.PLANNED, -saving, line.row.rank
