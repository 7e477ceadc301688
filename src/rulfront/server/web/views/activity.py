"""The strip at the head of every page: work in progress, troubles and messages."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import trigger_client_event

from rulfront.errors import InputError
from rulfront.server.folder import PAUSED, current
from rulfront.server.models import Fleet, Role, TaskKind, Work
from rulfront.server.runtime import work
from rulfront.server.web import messages
from rulfront.server.web.views.common import activity_of, acts, shows


@shows()
def strip(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """It asks for itself again while work is unfinished, and is told when some that it `saw` has ended."""
    found = activity_of(fleet)
    response = render(request, "activity.html", {"fleet": fleet, **found})
    if set(request.GET.get("saw", "").split()) - {str(one.id) for one in found["unfinished"]}:
        trigger_client_event(response, "work-ended")
    return response


@acts(Role.PLANNER, back="work-list")
def cancel(request: HttpRequest, fleet: Fleet, number: int) -> None:
    asked = get_object_or_404(Work, fleet=fleet, pk=number)
    if asked.errand == TaskKind.TRAIN and request.user.role < Role.ADMINISTRATOR:
        raise InputError("Only an administrator can cancel a training.")
    if not work.cancel(asked):
        raise InputError("That had already ended, so nothing was cancelled.")


@acts(Role.PLANNER, back="work-list")
def dismiss_trouble(request: HttpRequest, fleet: Fleet, number: int) -> None:
    if (trouble := fleet.trouble_set.filter(pk=number).first()) is None:
        return
    if trouble.is_grave:
        raise InputError("This stays until its cause is mended.")
    # With the earlier ones of its kind, which the page showed under it.
    fleet.trouble_set.filter(kind=trouble.kind, pk__lte=number).update(is_dismissed=True)


@acts(Role.VIEWER, back="fleets")
def dismiss_messages(request: HttpRequest) -> None:
    """To send any form marks the messages on its page as read."""


@acts(Role.ADMINISTRATOR, back="settings")
def resume(request: HttpRequest) -> None:
    (current().path / PAUSED).unlink(missing_ok=True)
    for fleet in Fleet.objects.filter(subscription__isnull=False).distinct():
        work.ask(fleet, TaskKind.NOTIFY)
    messages.confirm(request, "This server now follows its schedules, and sends its messages.")
