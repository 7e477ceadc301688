"""One unit or component: its forecast, its sensors, lives that read alike, and its events."""

import math
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from rulfront.phrases import span
from rulfront.report.live_charts import spec
from rulfront.server.clock import Clock
from rulfront.server.conflicts import Conflict, by_whom
from rulfront.server.jobs import events
from rulfront.server.jobs.timelines import Name
from rulfront.server.lists import unit_charts
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.lists.latest import Latest
from rulfront.server.lists.rows import Row
from rulfront.server.models import Event, Fleet, Kind, Role
from rulfront.server.training import model_files
from rulfront.server.web import guard, messages
from rulfront.server.web.forms import EventForm
from rulfront.server.web.rendering import url
from rulfront.server.web.views.common import acts, already_withdrawn, fleet_page, in_turn, shows, state_of, valid
from rulfront.server.web.views.work_list import without_a_list


@shows()
@in_turn
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    name = unit, component = request.GET.get("id", ""), request.GET.get("component", "")
    if (state := FleetState.of(fleet)) is None:
        return without_a_list(request, fleet, "work-list", unit)
    latest, line = state.latest, state.line(name)
    jobs, recorded = list(fleet.job_set.filter(unit=unit, component=component)), _recorded(fleet, name)
    if not (latest.has(unit, component) or jobs or recorded):
        raise Http404
    endings, present = _in_force(recorded), latest.present(name)
    offered = {"time": "" if present is None else latest.clock.for_input(present)}
    return fleet_page(
        request,
        "unit.html",
        fleet,
        "work-list",
        unit=unit,
        component=component,
        state=state,
        row=line.row,
        job=line.job,
        ended=state.endings.get(name) or state.retired.get(unit),
        past_jobs=[job for job in reversed(jobs) if not (line.job and job.id == line.job.id)],
        history=_history(latest, unit, component, recorded, endings),
        siblings=[part for part in latest.components if latest.has(unit, part)],
        seen=[event.id for event in endings],
        typed=offered | messages.typed_into(request, url("record", fleet.id)),
        charts=_charts(latest, line.row) if line.row and line.row.position >= 0 else None,
    )


def _recorded(fleet: Fleet, name: Name) -> list[Event]:
    return list(fleet.event_set.filter(unit=name[0], component__in=(name[1], "")))


def _in_force(recorded: list[Event]) -> list[Event]:
    return [event for event in recorded if event.kind != Kind.NOTE and event.withdrawn_at is None]


def _charts(latest: Latest, row: Row) -> dict[str, Any]:
    age, clock, alike = latest.arrays["age"][row.position], latest.clock, []
    with suppress(model_files.DamagedModel):
        past = model_files.past_lives_of(latest.forecast.model_id)
        alike = past.nearest(latest.arrays["states"][row.position], row.unit, row.component)
    return {
        "age": "not known" if math.isnan(age) else _age(age, clock),
        "specs": {kind: spec(kind, clock.dated) for kind in ("sensor", "life left", "chance")},
        "sensors": unit_charts.sensors(latest, row),
        "is_sampled": unit_charts.is_sampled(latest, row),
        "life_left": unit_charts.life_left(latest, row),
        "chance": unit_charts.chance(latest, row),
        "alike": alike,
    }


def _age(age: float, clock: Clock) -> str:
    return "under a day" if clock.dated and clock.pace <= 1 and age < clock.pace else span(age, clock.time_unit)


def _history(latest: Latest, unit: str, component: str, recorded: list[Event], endings: list[Event]) -> list[Any]:
    """Newest first: each is its time, and an event or what the tables say."""
    lines: list[tuple[float, Event | None, bool]] = [(event.time, event, False) for event in recorded]
    # A life that a replacement ended is known only up to its last reading, a step or so before.
    step = 2 * latest.about["usual_step"] / latest.clock.pace
    for time, failed in latest.endings.get((unit, component), []):
        if not any(abs(event.time - time) <= step for event in endings):
            lines.append((time, None, failed))
    return sorted(lines, key=lambda line: -line[0])


@acts(Role.PLANNER, back="work-list")
def record(request: HttpRequest, fleet: Fleet) -> None:
    latest, asked = state_of(fleet).latest, valid(EventForm(request.POST))
    asked["time"] = latest.clock.parse(asked["time"])
    with transaction.atomic():
        if asked["kind"] != Kind.NOTE:
            _refuse_if_overtaken(request, _recorded(fleet.locked(), (asked["unit"], asked["component"])))
        event, is_new = events.record(fleet, latest, **asked, who=str(request.user))
    if not is_new:
        raise Conflict(events.already_recorded(event, latest))
    closed = f" It closes job {event.job_id}." if event.job_id else ""
    messages.confirm(request, f"The {event.kind} is recorded.{closed}")


def _refuse_if_overtaken(request: HttpRequest, recorded: list[Event]) -> None:
    changes = [(event.made_at, event.made_by, event.kind, "recorded") for event in _in_force(recorded)]
    changes += [
        (event.withdrawn_at, event.withdrawn_by, event.kind, "withdrawn") for event in recorded if event.withdrawn_at
    ]
    if changes:
        when, who, kind, what = max(changes)
        guard.refuse_if_changed(
            request, [event.id for event in _in_force(recorded)], f"A {kind} was {what} {by_whom(who, when)}"
        )


@acts(Role.PLANNER, back="work-list")
def withdraw(request: HttpRequest, fleet: Fleet, number: int) -> None:
    if not events.withdraw(event := get_object_or_404(Event, fleet=fleet, pk=number), str(request.user)):
        raise already_withdrawn(f"That {event.kind}", event)
    messages.confirm(request, f"The {event.kind} is withdrawn. If it was only mistyped, record it again.")
