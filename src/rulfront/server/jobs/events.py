"""Failures, replacements and notes that people or programs record. A mistaken one is withdrawn, and stays on file."""

from django.db import transaction

from rulfront.errors import InputError
from rulfront.server.jobs import lifecycle
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, Event, Fleet, Kind, State, TaskKind
from rulfront.server.runtime import work


@transaction.atomic
def record(
    fleet: Fleet, latest: Latest, unit: str, component: str, kind: str, time: float, note: str, who: str
) -> tuple[Event, bool]:
    """The event, and whether it is new. An end of life closes the job for that life."""
    fleet = fleet.locked()
    unit, component = latest.known(unit, component)
    if kind == Kind.NOTE and not note.strip():
        raise InputError("A note needs some text.")
    what = {"unit": unit, "component": component, "kind": kind, "time": time}
    same = fleet.event_set.filter(withdrawn_at=None, **what)
    if before := (same.filter(note=note) if kind == Kind.NOTE else same).first():
        return before, False
    job = None
    if kind != Kind.NOTE:
        lifecycle.check_ending(time, None, latest.clock)
        if (job := lifecycle.open_job_of(fleet, unit, component)) and time >= job.began:
            lifecycle.step(job, State.FAILED if kind == Kind.FAILURE else State.DONE, who, note)
        else:
            job = None
        work.ask(fleet, TaskKind.FORECAST)
    return fleet.event_set.create(note=note, job=job, made_by=who, **what), True


@transaction.atomic
def withdraw(event: Event, who: str) -> None:
    """The job that it closed opens again."""
    fleet = event.fleet.locked()
    event.refresh_from_db()
    if event.withdrawn_at is not None:
        return
    event.withdraw(who)
    if event.job and event.job.state not in STILL_OPEN and not lifecycle.make_way_for(event.job):
        lifecycle.step(event.job, State.OPEN, who, f"The {event.kind} was withdrawn.")
    if event.kind != Kind.NOTE:
        work.ask(fleet, TaskKind.FORECAST)
