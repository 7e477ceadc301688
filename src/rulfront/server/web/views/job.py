"""One job: its advice, what was done about it, and the form that moves it on."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from rulfront.errors import InputError
from rulfront.server.jobs import lifecycle
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, Fleet, Job, Role, State
from rulfront.server.web.forms import MoveForm
from rulfront.server.web.views.common import acts, fleet_page, shows, valid
from rulfront.server.web.wording import reworded

_SAID = {
    State.OPEN: "is open again",
    State.PLANNED: "is planned",
    State.DONE: "is done. The replacement is recorded, and a new life begins",
    State.DISMISSED: "is dismissed",
}


@shows()
def page(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse:
    return _page(request, fleet, number, {})


def _page(request: HttpRequest, fleet: Fleet, number: int, typed: Any) -> HttpResponse:
    job, latest = _found(fleet, number)
    row = latest.by_name.get((job.unit, job.component)) if job.state in STILL_OPEN else None
    present = latest.present(row, live=fleet.live)
    offered = "" if present is None else latest.clock.for_input(present)
    moves = () if job.closed_by_data else lifecycle.MOVES[State(job.state)]
    context = {"job": job, "row": row, "latest": latest, "moves": moves, "typed": typed, "offered": offered}
    return fleet_page(request, "job.html", fleet, "work-list", **context)


@acts(Role.PLANNER, back="work-list")
def move(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse | None:
    """If it is refused, the job is shown as it now is, with what was typed."""
    job, latest = _found(fleet, number)
    try:
        asked = valid(MoveForm(request.POST))
        time = latest.clock.parse(asked["time"]) if asked["time"] else None
        lifecycle.move(job, asked["state"], asked["version"], str(request.user), latest.clock, time, asked["note"])
    except InputError as error:
        messages.error(request, reworded(error))
        return _page(request, fleet, number, request.POST)
    messages.success(request, f"Job {number} {_SAID[asked['state']]}.")
    return None


def _found(fleet: Fleet, number: int) -> tuple[Job, Latest]:
    job, latest = get_object_or_404(Job, fleet=fleet, pk=number), Latest.of(fleet)
    if latest is None:
        raise Http404
    return job, latest
