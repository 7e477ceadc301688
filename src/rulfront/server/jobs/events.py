"""Failures, replacements, retirements and notes. A mistaken one is withdrawn, and stays on file."""

from django.db import transaction

from rulfront.errors import InputError
from rulfront.server.conflicts import by_whom
from rulfront.server.folder import current
from rulfront.server.jobs.book import JobBook
from rulfront.server.jobs.timelines import Name
from rulfront.server.lists.latest import Latest
from rulfront.server.models import Event, Fleet, Kind, TaskKind
from rulfront.server.runtime import work

# In days: clocks differ by this much.
_CLOCK_SLACK = 10 / 1440
# Two endings of one kind within a day are one, unless that is over this share of the forecasts' reach.
_OF_THE_REACH = 0.05


@transaction.atomic
def record(
    fleet: Fleet, latest: Latest, unit: str, component: str, kind: str, time: float, note: str, who: str
) -> tuple[Event, bool]:
    """The event, and whether it is new. An end of life closes the job for that life."""
    fleet = fleet.locked()
    if kind == Kind.RETIREMENT:
        name = latest.parts_of(unit)[0]
        unit, component = name[0], ""
    else:
        name = unit, component = latest.known(unit, component)
    same = fleet.event_set.filter(withdrawn_at=None, unit=unit, component=component, kind=kind)
    what = {"unit": unit, "component": component, "kind": kind, "time": time, "note": note, "made_by": who}
    if kind == Kind.NOTE:
        if not note.strip():
            raise InputError("A note needs some text.")
        before = same.filter(time=time, note=note).first()
        return before or fleet.event_set.create(**what), before is None

    near = _one_occasion(latest)
    if before := same.filter(time__range=(time - near, time + near)).first():
        return before, False
    _check_time(latest, name, kind, time)
    book = JobBook(fleet, unit)
    job = book.speaker(book.by_name().get((unit, component), []))
    event = fleet.event_set.create(job=job if job and time >= job.began else None, **what)
    JobBook(fleet, unit).settle(who, note)
    work.ask(fleet, TaskKind.FORECAST)
    return event, True


@transaction.atomic
def withdraw(event: Event, who: str) -> bool:
    """Whether it was still in force."""
    fleet = event.fleet.locked()
    event.refresh_from_db()
    if event.withdrawn_at is not None:
        return False
    event.withdraw(who)
    if event.kind != Kind.NOTE:
        JobBook(fleet, event.unit).settle(who, f"The {event.kind} was withdrawn.")
        work.ask(fleet, TaskKind.FORECAST)
    return True


def already_recorded(event: Event, latest: Latest) -> str:
    return (
        f"A {event.kind} at {latest.clock.shown(event.time)} was already recorded, "
        f"{by_whom(event.made_by, event.made_at)}. If its time is wrong, withdraw it first."
    )


def _one_occasion(latest: Latest) -> float:
    """In moments."""
    usual = 1.0 if latest.clock.dated else latest.about["usual_step"]
    return float(min(usual, _OF_THE_REACH * latest.summary["cap"] / latest.clock.pace))


def _check_time(latest: Latest, name: Name, kind: str, time: float) -> None:
    clock, longest_life = latest.clock, latest.about["longest_life"]
    first, last = latest.span_of(name)
    if clock.dated and time > max(clock.now(), last) + _CLOCK_SLACK:
        zone = current().config.time_zone
        raise InputError(
            f"{clock.shown(time)} is in the future, by the clock of {zone}. Record it once it has happened."
        )
    if not clock.dated and time > max(last, latest.about["as_of"] or last) + longest_life:
        raise InputError(
            f"{clock.shown(time)} is more than a whole life after its last reading, at {clock.shown(last)}."
        )
    # A replacement before the readings begin says how old the unit was then.
    if time < first - longest_life * (kind == Kind.REPLACEMENT):
        raise InputError(f"{clock.shown(time)} is before this unit's readings begin. Check the time.")
    if kind == Kind.RETIREMENT and (row := latest.by_name.get(name)) and time < row.began:
        raise InputError(f"{clock.shown(time)} is before this life's first reading, of {clock.shown(row.began)}.")
