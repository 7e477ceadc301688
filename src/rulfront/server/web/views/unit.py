"""One unit or component: its forecast, its sensors, lives that read alike, and its events."""

import math
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from rulfront.phrases import span
from rulfront.report.live_charts import spec
from rulfront.server.jobs import events
from rulfront.server.lists import unit_charts
from rulfront.server.lists.latest import Latest, Row
from rulfront.server.models import STILL_OPEN, Event, Fleet, Kind, Role
from rulfront.server.training import model_files
from rulfront.server.web.forms import EventForm
from rulfront.server.web.views.common import acts, fleet_page, in_turn, shows, valid


@shows()
@in_turn
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    unit, component, latest = request.GET.get("id", ""), request.GET.get("component", ""), Latest.of(fleet)
    jobs, recorded = (list(rows.filter(unit=unit, component=component)) for rows in (fleet.job_set, fleet.event_set))
    if latest is None or not (latest.has(unit, component) or jobs or recorded):
        raise Http404
    row = latest.by_name.get((unit, component))
    endings = [event for event in recorded if event.kind != Kind.NOTE and event.withdrawn_at is None]
    present = latest.present(row, live=fleet.live)
    return fleet_page(
        request,
        "unit.html",
        fleet,
        "work-list",
        unit=unit,
        component=component,
        latest=latest,
        row=row,
        ended=next((event for event in reversed(endings) if row and event.time >= row.read_at), None),
        job=next((job for job in jobs if job.state in STILL_OPEN), None),
        past_jobs=[job for job in reversed(jobs) if job.state not in STILL_OPEN],
        history=_history(latest, unit, component, recorded, endings),
        siblings=[part for part in latest.components if latest.has(unit, part)],
        offered="" if present is None else latest.clock.for_input(present),
        **(_forecast(latest, row) if row else {}),
    )


def _forecast(latest: Latest, row: Row) -> dict[str, Any]:
    age, clock = latest.arrays["age"][row.position], latest.clock
    past = model_files.past_lives_of(latest.forecast.model_id)
    return {
        "age": "Not known" if math.isnan(age) else span(age, clock.time_unit),
        "specs": {kind: spec(kind, clock.dated) for kind in ("sensor", "life left", "chance")},
        "sensors": unit_charts.sensors(latest, row),
        "is_sampled": unit_charts.is_sampled(latest, row),
        "life_left": unit_charts.life_left(latest, row),
        "chance": unit_charts.chance(latest, row),
        "alike": past.nearest(latest.arrays["states"][row.position], row.unit, row.component),
    }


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
    if (latest := Latest.of(fleet)) is None:
        raise Http404
    asked = valid(EventForm(request.POST))
    asked["time"] = latest.clock.parse(asked["time"])
    event, is_new = events.record(fleet, latest, **asked, who=str(request.user))
    closed = f" It closes job {event.job_id}." if event.job_id else ""
    messages.success(request, f"The {event.kind} is recorded.{closed}" if is_new else "That was already recorded.")


@acts(Role.PLANNER, back="work-list")
def withdraw(request: HttpRequest, fleet: Fleet, number: int) -> None:
    events.withdraw(event := get_object_or_404(Event, fleet=fleet, pk=number), str(request.user))
    messages.success(request, f"The {event.kind} is withdrawn. If it was only mistyped, record it again.")
