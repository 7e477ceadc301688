"""What people do with a job: plan it, finish it, dismiss it, add a note, or take any of that back."""

import math

from django.db import transaction
from django.utils import timezone

from rulfront.errors import InputError
from rulfront.server.conflicts import Conflict, by_whom, refuse_if_changed
from rulfront.server.jobs import events
from rulfront.server.jobs.book import JobBook
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, ClosedBy, Fleet, Job, Kind, State, TaskKind
from rulfront.server.runtime import work

# The state of a move that only adds a note.
NOTE = ""


def moves_of(job: Job) -> tuple[str, ...]:
    if job.state in STILL_OPEN:
        return NOTE, State.PLANNED, State.DONE, State.DISMISSED, *([State.OPEN] * (job.state == State.PLANNED))
    return (NOTE,) if job.tables_say else (NOTE, State.OPEN)


@transaction.atomic
def move(job: Job, state: str, version: int, who: str, latest: Latest, time: float | None, note: str = "") -> Job:
    """`time` is when it is planned for, or when it was done. A planned job keeps its date if it is given none."""
    fleet = job.fleet.locked()
    job.refresh_from_db()
    change = f"Job {job.id} was set to “{job.get_state_display()}” {by_whom(job.changed_by, job.changed_at)}"
    refuse_if_changed(version, job.version, change)
    if state == State.OPEN and job.tables_say:
        raise InputError(f"The tables show that the life of job {job.id} is over. Withdraw their entry if it is wrong.")
    if state not in moves_of(job):
        raise InputError(f"Job {job.id} is “{job.get_state_display()}”, and cannot become “{State(state).label}”.")
    if state == State.DONE:
        _finish(fleet, job, who, latest, time, note)
    elif state == State.OPEN and job.state not in STILL_OPEN:
        _reopen(fleet, job, who, note)
    else:
        _decide(fleet, job, state, who, _planned_time(job, latest, time) if state == State.PLANNED else None, note)
    job.refresh_from_db()
    return job


def _decide(fleet: Fleet, job: Job, state: str, who: str, time: float | None, note: str) -> None:
    if state == NOTE and not note.strip():
        raise InputError("A note needs some text.")
    fleet.decision_set.create(
        job=job, state=state, time=time, note=note, was_marked=job.marked is not None, made_by=who
    )
    if state != NOTE or job.state in STILL_OPEN:
        _touch(job)
    JobBook(fleet, job.unit).settle(who, note, job.id)


def _planned_time(job: Job, latest: Latest, time: float | None) -> float | None:
    if time is None or (job.planned_for is not None and math.isclose(time, job.planned_for, rel_tol=1e-12)):
        return job.planned_for
    clock, present = latest.clock, latest.present((job.unit, job.component))
    if present is not None and time < clock.start_of_day(present):
        raise InputError(
            f"{clock.shown(time)} has passed. Plan it for {clock.shown(present)} or later, or mark it done."
        )
    return time


def _finish(fleet: Fleet, job: Job, who: str, latest: Latest, time: float | None, note: str) -> None:
    if time is None:
        raise InputError("Say when the replacement was made.")
    if time < job.began:
        shown = latest.clock.shown
        raise InputError(f"{shown(time)} is before this life's first reading, of {shown(job.began)}.")
    _touch(job)
    event, is_new = events.record(fleet, latest, job.unit, job.component, Kind.REPLACEMENT, time, note, who)
    if not is_new:
        raise Conflict(events.already_recorded(event, latest))


def _reopen(fleet: Fleet, job: Job, who: str, note: str) -> None:
    """By withdrawing what closed it. If that is not enough, nothing is withdrawn."""
    book = JobBook(fleet, job.unit)
    other = book.speaker(book.by_name()[job.unit, job.component])
    if other and other != job and other.state == State.PLANNED:
        raise Conflict(f"Job {other.id} is planned for this unit, and it can have only one. Dismiss that first.")
    entry = {ClosedBy.DECISION: book.last_decision(job), ClosedBy.EVENT: book.timelines.closing(job)}.get(job.closed_by)
    if entry:
        entry.withdraw(who)
    if job.closed_by == ClosedBy.EVENT:
        work.ask(fleet, TaskKind.FORECAST)
    if note:
        fleet.decision_set.create(job=job, state=NOTE, note=note, made_by=who)
    _touch(job)
    Job.objects.filter(pk=job.pk).update(reopened_at=timezone.now())
    book = JobBook(fleet, job.unit)
    if ending := book.timelines.closing(job):
        raise Conflict(
            f"A {ending.kind} recorded {by_whom(ending.made_by, ending.made_at)} ends the life of job {job.id}. "
            "If that is wrong, withdraw it on the unit's page."
        )
    book.settle(who, note, job.id)


def _touch(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(touched_at=timezone.now(), retracted_at=None)
