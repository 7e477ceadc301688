"""One job: its advice, what was done about it, and the form that moves it on."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from rulfront.errors import CannotWrite, InputError
from rulfront.server.clock import Clock
from rulfront.server.jobs import moves
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import STILL_OPEN, Fleet, Job, Role, State
from rulfront.server.web import messages
from rulfront.server.web.forms import MoveForm
from rulfront.server.web.rendering import url
from rulfront.server.web.views.common import acts, came_from, fleet_page, shows, state_of, valid
from rulfront.server.web.views.work_list import without_a_list

_SAID = {
    State.OPEN: "is open again",
    State.PLANNED: "is planned",
    State.DONE: "is done, and the replacement is recorded",
    State.DISMISSED: "is dismissed",
    State.FAILED: "is closed, as its unit had failed first",
}


@shows()
def page(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse:
    job = get_object_or_404(Job, fleet=fleet, pk=number)
    if (state := FleetState.of(fleet)) is None:
        return without_a_list(request, fleet, "work-list", f"Job {number}")
    clock, line = state.clock, state.line((job.unit, job.component))
    present = state.latest.present((job.unit, job.component))
    offered = {"planned": job.planned_for, "done": present}
    typed = {name: "" if time is None else clock.for_input(time) for name, time in offered.items()}
    return fleet_page(
        request,
        "job.html",
        fleet,
        "work-list",
        job=job,
        row=line.row if job.state in STILL_OPEN and line.row and line.row.has_forecast else None,
        state=state,
        moves=moves.moves_of(job),
        typed=typed | messages.typed_into(request, url("move-job", fleet.id, number)),
    )


@acts(Role.PLANNER, back="work-list")
def move(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse | None:
    """If it is refused, the job is shown as it now is, with what was typed."""
    job, its_page = get_object_or_404(Job, fleet=fleet, pk=number), url("job", fleet.id, number)
    try:
        asked, latest = valid(MoveForm(request.POST)), state_of(fleet).latest
        wanted = moves.NOTE if asked["state"] == "note" else asked["state"]
        planned, done = (latest.clock.parse(asked[name]) if asked[name] else None for name in ("planned", "done"))
        if wanted == moves.NOTE and planned is not None and asked["planned"] != _as_offered(job, latest.clock):
            # A date that was typed beside a note is meant too.
            wanted = State.PLANNED
        time = done if wanted == State.DONE else planned
        job = moves.move(job, wanted, asked["version"], str(request.user), latest, time, asked["note"])
    except CannotWrite:
        raise
    except InputError as error:
        messages.refuse(request, error)
        return redirect(its_page)
    if wanted == moves.NOTE:
        messages.confirm(request, "The note is added.")
        return redirect(its_page)
    date = "" if job.planned_for is None else f" for {latest.clock.shown(job.planned_for)}"
    messages.confirm(request, f"Job {number} {_SAID[job.state]}{date}.")
    if came_from(request) in ("", its_page):
        return redirect("work-list", fleet.id)
    # Back to its line, so that the next job is a few keys away.
    return redirect(f"{came_from(request)}#job-{number}")


def _as_offered(job: Job, clock: Clock) -> str:
    return "" if job.planned_for is None else clock.for_input(job.planned_for)
