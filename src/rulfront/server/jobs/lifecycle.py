"""Jobs: opened and closed by each new list, and moved by people. Every change is made under the fleet's lock."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from django.db import transaction
from django.utils import timezone

from rulfront.errors import InputError
from rulfront.replay.observed import ObservedLives
from rulfront.server.clock import Clock
from rulfront.server.models import STILL_OPEN, Fleet, Job, JobStep, Kind, State, TaskKind
from rulfront.server.runtime import work

BY_THE_LIST = "the work list"
_ENTRY_GONE = "The entry that closed it is gone."
NEEDS_A_JOB = ("replace", "plan")
# What a person can make of a job in each state.
MOVES = {
    State.OPEN: (State.PLANNED, State.DONE, State.DISMISSED),
    State.PLANNED: (State.PLANNED, State.DONE, State.DISMISSED, State.OPEN),
    State.DONE: (State.OPEN,),
    State.DISMISSED: (State.OPEN,),
    State.FAILED: (State.OPEN,),
}


class Conflict(InputError):
    """Someone else was first."""


@transaction.atomic
def move(job: Job, state: str, version: int, who: str, clock: Clock, time: float | None, note: str = "") -> Job:
    """`time` is when it is planned for, or when it was done."""
    fleet = job.fleet.locked()
    job.refresh_from_db()
    if job.version != version:
        when = timezone.localtime(job.changed_at)
        raise Conflict(
            f"Job {job.id} was set to “{job.get_state_display()}” by {job.changed_by} at {when:%H:%M on %Y-%m-%d}, "
            "after you opened it. Nothing was changed: look at it again first."
        )
    if state not in MOVES[State(job.state)]:
        raise InputError(f"Job {job.id} is “{job.get_state_display()}”, and cannot become “{State(state).label}”.")
    if state == State.DONE:
        if time is None:
            raise InputError("Say when the replacement was made.")
        check_ending(time, job.began, clock)
        replacement = {"kind": Kind.REPLACEMENT, "time": time, "note": note, "made_by": who}
        fleet.event_set.create(unit=job.unit, component=job.component, job=job, **replacement)
        work.ask(fleet, TaskKind.FORECAST)
    elif job.state not in STILL_OPEN:
        _undo_closing(job, who)
    job.planned_for = time if state == State.PLANNED else None
    return step(job, state, who, note)


def check_ending(time: float, began: float | None, clock: Clock) -> None:
    # A day's margin, for the zone.
    if clock.dated and time > clock.now() + 1:
        raise InputError(f"{clock.shown(time)} is in the future. Record it once it has happened.")
    if began is not None and time < began:
        raise InputError(f"{clock.shown(time)} is before this life's first reading, of {clock.shown(began)}.")


def step(job: Job, state: str, who: str, note: str = "", *, by_data: bool = False) -> Job:
    job.state, job.closed_by_data, job.version = state, by_data, job.version + 1
    job.changed_by, job.changed_at = who, timezone.now()
    job.save()
    job.steps.create(state=state, note=note, made_by=who)
    return job


def open_job_of(fleet: Fleet, unit: str, component: str) -> Job | None:
    return fleet.job_set.filter(unit=unit, component=component, state__in=STILL_OPEN).first()


def make_way_for(job: Job) -> Job | None:
    """A mistaken ending begins a life that never was, and the list may have opened a job for it. If nobody has touched
    that job it is closed, and comes back should its life prove real. Gives the job that is still in the way."""
    other = open_job_of(job.fleet, job.unit, job.component)
    if other and job.state != State.DISMISSED and not other.steps.exclude(made_by=BY_THE_LIST).exists():
        step(other, State.DISMISSED, BY_THE_LIST, f"Job {job.id} is open again, and takes its place.", by_data=True)
        return None
    return other


def _undo_closing(job: Job, who: str) -> None:
    if job.closed_by_data:
        raise InputError(f"The tables closed job {job.id}. It opens again if their entry is withdrawn.")
    if other := make_way_for(job):
        raise Conflict(f"Job {other.id} is open for this unit, and it can have only one. Dismiss that first.")
    for event in job.event_set.filter(withdrawn_at=None):
        event.withdraw(who)
    work.ask(job.fleet, TaskKind.FORECAST)


def follow_list(
    fleet: Fleet, rows: pd.DataFrame, record: ObservedLives, clock: Clock, known_events: Collection[int]
) -> None:
    """Close the jobs whose lives are over, and open one for each life that first needs it."""
    running = rows[rows["action"] != "failed"]
    in_service = dict(zip(_lives(running, record, clock), running.itertuples(), strict=True))
    jobs, ended = list(fleet.job_set.all()), _ended_unseen(fleet, running, set(known_events))
    frame = pd.DataFrame(
        [(job.unit, job.component, job.read_at) for job in jobs], columns=["unit", "component", "read_at"]
    )
    lives = _lives(frame, record, clock) if jobs else []
    for job, life in zip(jobs, lives, strict=True):
        if job.state in STILL_OPEN and life not in in_service:
            state, reason = _ending(life, record)
            step(job, state, BY_THE_LIST, reason, by_data=True)
    for job, life in zip(jobs, lives, strict=True):
        is_void = job.closed_by_data and job.state != State.DISMISSED and life in in_service
        if is_void and (job.unit, job.component) not in ended:
            _take_back_ending(job)

    jobs = list(fleet.job_set.all())
    taken = ended | {(job.unit, job.component) for job in jobs if job.state in STILL_OPEN}
    # A life's open job speaks for it, or else the one that changed last.
    in_turn = sorted(zip(jobs, lives, strict=True), key=lambda pair: (pair[0].state in STILL_OPEN, pair[0].changed_at))
    latest = {life: job for job, life in in_turn if life in in_service}
    opened = []
    for life, row in in_service.items():
        job, is_free = latest.get(life), (row.unit, row.component) not in taken
        if job and job.closed_by_data and is_free:
            step(job, State.OPEN, BY_THE_LIST, _ENTRY_GONE)
        elif is_free and row.action in NEEDS_A_JOB and not _was_dismissed(job, row):
            opened.append(_new_job(fleet, row))
        if job and job.state in STILL_OPEN and job.marked is None and row.action == "replace":
            Job.objects.filter(pk=job.pk).update(marked=row.date)
    Job.objects.bulk_create(opened, batch_size=500)
    JobStep.objects.bulk_create([JobStep(job=job, state=State.OPEN, made_by=BY_THE_LIST) for job in opened], 500)


def _take_back_ending(job: Job) -> None:
    if other := make_way_for(job):
        step(job, State.DISMISSED, BY_THE_LIST, f"{_ENTRY_GONE} Job {other.id} takes its place.")
    else:
        step(job, State.OPEN, BY_THE_LIST, _ENTRY_GONE)


def _lives(rows: pd.DataFrame, record: ObservedLives, clock: Clock) -> list[int]:
    return list(record.life_of(rows.assign(read_at=rows["read_at"] * clock.pace)).tolist()) if len(rows) else []


def _ending(life: int, record: ObservedLives) -> tuple[str, str]:
    if life < 0:
        return State.DISMISSED, "Its readings are gone."
    if record.lives["failed"].iloc[life]:
        return State.FAILED, "The tables show that it failed."
    return State.DONE, "The tables show that it was replaced."


def _ended_unseen(fleet: Fleet, running: pd.DataFrame, known: set[int]) -> set[tuple[str, str]]:
    """The units with an ending that the list cannot know of: it lies after their readings, or was entered since."""
    read_at = dict(zip(zip(running["unit"], running["component"], strict=True), running["read_at"], strict=True))
    return {
        (event.unit, event.component)
        for event in fleet.event_set.filter(withdrawn_at=None).exclude(kind=Kind.NOTE)
        if event.id not in known or event.time >= read_at.get((event.unit, event.component), np.inf)
    }


def _was_dismissed(job: Job | None, row: Any) -> bool:
    """A dismissal holds for the life, unless it was of advice to plan and the advice is now to replace."""
    return job is not None and job.state == State.DISMISSED and (job.marked is not None or row.action != "replace")


def _new_job(fleet: Fleet, row: Any) -> Job:
    times = {"began": row.began, "read_at": row.read_at, "marked": row.date if row.action == "replace" else None}
    return Job(fleet=fleet, unit=row.unit, component=row.component, changed_by=BY_THE_LIST, **times)
