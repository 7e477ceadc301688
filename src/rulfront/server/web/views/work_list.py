"""The work list: the first screen."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse

from rulfront.phrases import span
from rulfront.report.work_file import write_work_list
from rulfront.server.jobs.agenda import Agenda, Line
from rulfront.server.lists import list_files
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, Fleet, Kind, Role, Survey, TaskKind, TrainedModel
from rulfront.server.runtime import work
from rulfront.server.training import deployment
from rulfront.server.web.forms import CapacityForm
from rulfront.server.web.rendering import when
from rulfront.server.web.views.common import acts, fleet_page, in_turn, shows, valid
from rulfront.server.web.views.survey import alerts_page
from rulfront.tables.write import csv_text

_A_PAGE, _ON_PAPER = 25, 1000
_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}
_TABS = {"jobs": "Open jobs", "changed": "New or worse", "monitor": "To watch", "quiet": "Silent", "all": "All units"}


@shows()
@in_turn
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if (latest := Latest.of(fleet)) is None:
        return without_a_list(request, fleet, "work-list", "Work list")
    asked = {name: request.GET.get(name, "").strip() for name in ("show", "q", "component")}
    show, agenda = asked["show"] if asked["show"] in (*_TABS, "closed") else "jobs", Agenda.of(fleet, latest)
    printing = "print" in request.GET
    found = _closed(fleet, asked) if show == "closed" else _sought(latest, agenda, show, asked)
    shown = Paginator(found, _ON_PAPER if printing else _A_PAGE).get_page(request.GET.get("page"))
    counts = {kind: len(rows) for kind, rows in latest.by_kind.items()} | {"jobs": len(agenda.lines)}
    return fleet_page(
        request,
        "work_list.html",
        fleet,
        "work-list",
        latest=latest,
        model=TrainedModel.objects.defer("asked").get(pk=latest.forecast.model_id),
        agenda=agenda,
        period=_period(latest),
        overdue=_overdue(latest),
        asked=asked | {"show": show},
        tabs=[(kind, label, counts[kind]) for kind, label in _TABS.items() if counts[kind] or kind in ("jobs", show)],
        shown=shown,
        groups=[] if show == "closed" else _groups(list(shown), agenda, latest, show),
        ended=_ended(fleet, latest, shown) if show not in ("jobs", "closed") else {},
        printing=printing,
    )


def without_a_list(request: HttpRequest, fleet: Fleet, tab: str, title: str) -> HttpResponse:
    """Say what to do next."""
    if fleet.in_use_id:
        step = "A model is in use, and its first list appears here as soon as it is made.", "", ""
    elif fleet.models.exclude(verdict="").exists():
        step = "A model is trained. Read its verdict, and put it in use.", "models", "Go to the models"
    elif obstacle := deployment.obstacle(fleet):
        step = obstacle, "set-up", "Go to the set-up"
    else:
        step = "The tables are ready. Train a model on them.", "models", "Go to the models"
    if tab == "work-list" and (survey := Survey.objects.filter(fleet=fleet, alerts__isnull=False).first()):
        return alerts_page(request, fleet, survey, step)
    return fleet_page(request, "no_list.html", fleet, tab, title=title, step=step)


def _sought(latest: Latest, agenda: Agenda, show: str, asked: dict[str, str]) -> list[Any]:
    """Lines of the agenda, or else rows of the list."""
    found: list[Any] = agenda.lines if show == "jobs" else latest.by_kind[show]
    if asked["component"]:
        found = [one for one in found if one.component == asked["component"]]
    for word in asked["q"].casefold().split()[:5]:
        if show == "jobs":
            found = [line for line in found if word in (line.row.sought_by if line.row else line.unit.casefold())]
        else:
            found = [row for row in found if word in row.sought_by]
    return found


def _closed(fleet: Fleet, asked: dict[str, str]) -> Any:
    jobs = fleet.job_set.exclude(state__in=STILL_OPEN).filter(unit__icontains=asked["q"]).order_by("-changed_at")
    return jobs.filter(component=asked["component"]) if asked["component"] else jobs


def _groups(shown: list[Any], agenda: Agenda, latest: Latest, show: str) -> list[tuple[str, list[Line]]]:
    if show != "jobs":
        jobs = {(line.unit, line.component): line.job for line in agenda.lines}
        return [("", [Line(row.unit, row.component, row, jobs.get((row.unit, row.component))) for row in shown])]
    on_page = {line.job.id for line in shown}
    groups = {
        f"To order {_period(latest)}": agenda.now,
        "Also to order, but these do not fit": agenda.left_over,
        "Coming up: have the part and the slot ready": agenda.coming,
        "Eased since they opened: dismiss them, or keep them": agenda.eased,
    }
    return [
        (heading, own)
        for heading, lines in groups.items()
        if (own := [n for n in lines if n.job and n.job.id in on_page])
    ]


def _period(latest: Latest) -> str:
    return "this week" if latest.clock.dated and latest.about["every"] == 7 * latest.clock.pace else "now"


def _overdue(latest: Latest) -> str:
    """How old the list is, if a newer one should have come."""
    if not latest.clock.dated:
        return ""
    age = (latest.clock.now() - latest.about["as_of"]) * latest.clock.pace
    is_old = age > 1.1 * max(latest.about["every"], latest.about["usual_step"], latest.clock.pace)
    return span(age, latest.clock.time_unit) if is_old else ""


def _ended(fleet: Fleet, latest: Latest, rows: Any) -> dict[tuple[str, str], Any]:
    """The failures and replacements that were recorded after these units' last readings."""
    events = fleet.event_set.filter(withdrawn_at=None, unit__in={row.unit for row in rows}).exclude(kind=Kind.NOTE)
    return {
        (event.unit, event.component): event
        for event in events
        if (row := latest.by_name.get((event.unit, event.component))) and event.time >= row.read_at
    }


@acts(Role.PLANNER, back="work-list")
def set_capacity(request: HttpRequest, fleet: Fleet) -> None:
    Fleet.objects.filter(pk=fleet.pk).update(**valid(CapacityForm(request.POST)))


@acts(Role.PLANNER, back="work-list")
def refresh(request: HttpRequest, fleet: Fleet) -> None:
    work.ask(fleet, TaskKind.COLLECT)


@shows()
def export(request: HttpRequest, fleet: Fleet, form: str) -> HttpResponse:
    """The whole list as `rulfront predict` writes it, or the jobs as CSV."""
    if (latest := Latest.of(fleet)) is None or form not in (*_TYPES, "jobs"):
        raise Http404
    if form == "jobs":
        name, kind, content = "jobs.csv", _TYPES["csv"], csv_text(_jobs_table(fleet, latest)).encode()
    else:
        name, kind = f"work-list.{form}", _TYPES[form]
        with tempfile.TemporaryDirectory() as place:
            write_work_list(list_files.as_the_command_gives_it(latest.forecast), Path(place, name))
            content = Path(place, name).read_bytes()
    return HttpResponse(content, kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _jobs_table(fleet: Fleet, latest: Latest) -> pd.DataFrame:
    rows, agenda = [], Agenda.of(fleet, latest)
    fits = {line.job.id: "yes" for line in agenda.now if line.job}
    fits |= {line.job.id: "no" for line in agenda.left_over if line.job}
    for job in fleet.job_set.prefetch_related("steps"):
        row = latest.by_name.get((job.unit, job.component)) if job.state in STILL_OPEN else None
        advice = [row.shown.get(heading, "") if row else "" for heading in ("Action", "Order by", "Due", "Why")]
        notes = [step.note for step in job.steps.all() if step.note]
        planned, changed = latest.clock.shown(job.planned_for), [job.changed_by, when(job.changed_at)]
        what = [job.id, job.unit, job.component, job.state, fits.get(job.id, "")]
        rows.append([*what, *advice, planned, *changed, "".join(notes[-1:])])
    header = "job unit component state fits action order_by due reasons planned_for changed_by changed_at note"
    return pd.DataFrame(rows, columns=header.split())
