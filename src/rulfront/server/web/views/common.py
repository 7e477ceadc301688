"""The two kinds of view, and the strip on every fleet's page that shows its work in progress."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from rulfront.errors import InputError
from rulfront.server.models import UNFINISHED, Fleet, Role, Status, Survey, TaskKind, Work
from rulfront.server.runtime import work
from rulfront.server.web.access import open_to
from rulfront.server.web.rendering import url
from rulfront.server.web.wording import reworded

View: TypeAlias = Callable[..., HttpResponse | None]
# The library's pages carry their own policy and scripts. In a sandbox, they cannot act as the person who reads them.
SANDBOX = "sandbox allow-scripts allow-modals"
_LOOKED_BACK = 8
_TURN = threading.Lock()


def shows(role: int = Role.VIEWER) -> Callable[[View], View]:
    """A view that changes nothing. The number of a fleet in its address becomes the fleet."""
    return lambda view: open_to(role)(require_safe(_with_fleet(view)))


def in_turn(view: View) -> View:
    """For a quick page that many people open at once. Threads that compete for Python's lock all finish later."""

    @functools.wraps(view)
    def queued(request: HttpRequest, **arguments: Any) -> HttpResponse | None:
        with _TURN:
            return view(request, **arguments)

    return queued


def acts(role: int, back: str) -> Callable[[View], View]:
    """A view for a form. What it refuses is said on the page that it came from, which by default is `back`."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            try:
                answer = view(request, **arguments)
            except InputError as error:
                messages.error(request, reworded(error))
                answer = None
            if answer is not None:
                return answer
            came_from = request.POST.get("back", "")
            if (
                came_from.startswith("/")
                and came_from.isprintable()
                and url_has_allowed_host_and_scheme(came_from, None)
            ):
                return redirect(came_from)
            return redirect(url(back) if back in ("settings", "fleets") else url(back, arguments["fleet"].id))

        return open_to(role)(require_POST(_with_fleet(guarded)))

    return decorate


def _with_fleet(view: View) -> View:
    @functools.wraps(view)
    def found(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if "fleet" in arguments:
            arguments["fleet"] = get_object_or_404(Fleet, pk=arguments["fleet"])
        return view(request, **arguments)

    return found


def valid(form: Form) -> dict[str, Any]:
    """For a form too small to be worth showing again."""
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InputError(f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0])
    return dict(form.cleaned_data)


def fleet_page(request: HttpRequest, template: str, fleet: Fleet, tab: str, **context: Any) -> HttpResponse:
    has_lives = Survey.objects.filter(fleet=fleet).exclude(life_page="").exists()
    return render(
        request, template, {"fleet": fleet, "tab": tab, "has_lives": has_lives, **_activity(fleet), **context}
    )


def _activity(fleet: Fleet) -> dict[str, Any]:
    """The unfinished work, and each errand that failed when last tried. A training's failure stays with its model."""
    ended = fleet.work_set.filter(status__in=[Status.FINISHED, Status.FAILED], model=None).order_by("-id")[
        :_LOOKED_BACK
    ]
    unfinished, last = list(fleet.work_set.filter(status__in=UNFINISHED)), {one.errand: one for one in reversed(ended)}
    failed = [one for one in last.values() if one.status == Status.FAILED and one.errand != TaskKind.TEST_MESSAGE]
    return {"unfinished": unfinished, "failed": failed}


@shows()
def activity(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """The strip asks for itself again while work is unfinished, and is told when some that it `saw` has ended."""
    found = _activity(fleet)
    response = render(request, "activity.html", {"fleet": fleet, **found})
    if set(request.GET.get("saw", "").split()) - {str(one.id) for one in found["unfinished"]}:
        trigger_client_event(response, "work-ended")
    return response


@acts(Role.PLANNER, back="work-list")
def cancel(request: HttpRequest, fleet: Fleet, number: int) -> None:
    asked = get_object_or_404(Work, fleet=fleet, pk=number)
    if asked.errand == TaskKind.TRAIN and request.user.role < Role.ADMINISTRATOR:
        raise InputError("Only an administrator can cancel a training.")
    work.cancel(asked)
