"""The work list: the first screen."""

from contextlib import suppress
from typing import Any

from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from rulfront.server.jobs.agenda import Line
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, Fleet, Role, Survey, TaskKind
from rulfront.server.runtime import work
from rulfront.server.training import deployment, model_files
from rulfront.server.web import guard
from rulfront.server.web.forms import CapacityForm
from rulfront.server.web.views.common import acts, fleet_page, in_turn, shows, valid
from rulfront.server.web.views.survey import alerts_page

_A_PAGE, _ON_PAPER = 25, 1000
_TABS = {
    "jobs": "Open jobs",
    "changed": "New or worse",
    "monitor": "To watch",
    "silent": "Silent",
    "all": "All units",
    "retired": "Retired",
    "closed": "Closed jobs",
}


@shows()
@in_turn
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if (state := FleetState.of(fleet)) is None:
        return without_a_list(request, fleet, "work-list", "Work list")
    asked = {name: request.GET.get(name, "").strip() for name in ("show", "q", "component")}
    show = asked["show"] = asked["show"] if asked["show"] in _TABS else "jobs"
    printing = "print" in request.GET
    shown = Paginator(_sought(fleet, state, asked), _ON_PAPER if printing else _A_PAGE).get_page(
        request.GET.get("page")
    )
    counts: dict[str, int | None] = {kind: len(rows) for kind, rows in state.by_kind.items()}
    counts |= {"jobs": len(state.agenda.lines), "retired": len(state.retired), "closed": None}
    return fleet_page(
        request,
        "work_list.html",
        fleet,
        "work-list",
        state=state,
        follows=_follows(state.latest),
        period=_period(state.latest),
        asked=asked,
        tabs=[
            (kind, label, counts[kind]) for kind, label in _TABS.items() if counts[kind] != 0 or kind in ("jobs", show)
        ],
        showing=_TABS[show],
        shown=shown,
        groups=[] if show in ("closed", "retired") else _groups(list(shown), state, show),
        printing=printing,
    )


def without_a_list(request: HttpRequest, fleet: Fleet, tab: str, title: str) -> HttpResponse:
    """Say what to do next."""
    if fleet.forecast_set.exists():
        step = "The files of the last list are lost, and it is being made again. No job or event is lost.", "", ""
    elif fleet.in_use_id:
        step = "A model is in use, and its first list appears here as soon as it is made.", "", ""
    elif fleet.models.exclude(verdict="").exists():
        step = "A model is trained. Read its verdict, and put it in use.", "models", "Go to the models"
    elif obstacle := deployment.obstacle(fleet):
        step = obstacle, "set-up", "Go to the set-up"
    else:
        step = "The tables are ready. Train a model on them.", "models", "Go to the models"
    survey = Survey.objects.filter(fleet=fleet, alerts__isnull=False).first()
    if tab == "work-list" and survey and not fleet.in_use_id:
        return alerts_page(request, fleet, survey, step)
    return fleet_page(request, "no_list.html", fleet, tab, title=title, step=step)


def _sought(fleet: Fleet, state: FleetState, asked: dict[str, str]) -> Any:
    """Closed jobs, retirements, lines of the agenda, or else rows of the list."""
    show, words = asked["show"], asked["q"].casefold().split()[:5]
    if show == "closed":
        jobs = fleet.job_set.exclude(state__in=STILL_OPEN).filter(unit__icontains=asked["q"]).order_by("-changed_at")
        return jobs.filter(component=asked["component"]) if asked["component"] else jobs
    if show == "retired":
        return [
            event for unit, event in sorted(state.retired.items()) if all(word in unit.casefold() for word in words)
        ]
    found: list[Any] = state.agenda.lines if show == "jobs" else state.by_kind[show]
    if asked["component"]:
        found = [one for one in found if one.component == asked["component"]]
    for word in words:
        if show == "jobs":
            found = [line for line in found if word in (line.row.sought_by if line.row else line.unit.casefold())]
        else:
            found = [row for row in found if word in row.sought_by]
    return found


def _groups(shown: list[Any], state: FleetState, show: str) -> list[tuple[str, list[Line]]]:
    if show != "jobs":
        return [("", [state.line((row.unit, row.component)) for row in shown])]
    on_page, agenda = {line.job for line in shown}, state.agenda
    groups = {
        f"To order {_period(state.latest)}": agenda.now,
        "Also to order, but these do not fit": agenda.left_over,
        "Coming up: have the part and the slot ready": agenda.coming,
        "Eased since they opened: dismiss them, or keep them": agenda.eased,
        "Waiting for a new forecast": agenda.waiting,
    }
    return [(heading, [line for line in lines if line.job in on_page]) for heading, lines in groups.items()]


def _follows(latest: Latest) -> str | None:
    with suppress(model_files.DamagedModel):
        return (model_files.findings_of(latest.forecast.model_id)["policy"] or {}).get("follow")
    return None


def _period(latest: Latest) -> str:
    return "this week" if latest.clock.dated and latest.about["every"] == 7 * latest.clock.pace else "now"


@acts(Role.PLANNER, back="work-list")
@transaction.atomic
def set_capacity(request: HttpRequest, fleet: Fleet) -> None:
    fleet = fleet.locked()
    guard.refuse_if_changed(request, fleet.capacity, f"The jobs that fit were set to {fleet.capacity or 'any number'}")
    Fleet.objects.filter(pk=fleet.pk).update(**valid(CapacityForm(request.POST)))
    fleet.revise()


@acts(Role.PLANNER, back="work-list")
def refresh(request: HttpRequest, fleet: Fleet) -> None:
    work.ask(fleet, TaskKind.COLLECT)
    work.ask(fleet, TaskKind.UPKEEP)
