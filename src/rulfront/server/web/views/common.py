"""The two kinds of view, and what every page of a fleet has."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe

from rulfront.errors import CannotWrite, InputError
from rulfront.server.conflicts import by_whom
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import UNFINISHED, Entry, Fleet, Receipt, Role, Survey, TaskKind
from rulfront.server.web import guard, messages
from rulfront.server.web.access import open_to
from rulfront.server.web.rendering import url

View: TypeAlias = Callable[..., HttpResponse | None]
# The library's pages carry their own policy and scripts. In a sandbox, they cannot act as the person who reads them.
SANDBOX = "sandbox allow-scripts allow-modals"
_UNSEEN = (TaskKind.NOTIFY, TaskKind.UPKEEP)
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
    """A view for a form, which is carried out once however often it is sent.

    What it comes to is said on the page that it came from, which by default is `back`.
    """

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            page = url(back) if back in ("settings", "fleets") else url(back, arguments["fleet"].id)
            if request.method in ("GET", "HEAD"):
                return redirect(page)
            if request.method != "POST":
                return HttpResponseNotAllowed(["POST"])
            with guard.sending(request) as digest:
                if receipt := Receipt.objects.filter(digest=digest or "").first():
                    if not messages.has_any(request):
                        messages.confirm(request, "That was sent before, and was not done a second time.")
                    return redirect(receipt.led_to)
                answer = _carried_out(view, request, arguments) or redirect(came_from(request) or page)
                if digest and not hasattr(request, "was_refused"):
                    Receipt.objects.create(digest=digest, led_to=answer.get("Location", page))
                return answer

        return open_to(role)(_with_fleet(guarded))

    return decorate


def _carried_out(view: View, request: HttpRequest, arguments: dict[str, Any]) -> HttpResponse | None:
    messages.mark_read(request)
    try:
        return view(request, **arguments)
    except CannotWrite:
        raise
    except InputError as error:
        messages.refuse(request, error)
        return None


def came_from(request: HttpRequest) -> str:
    """The address of the form's page, if that is on this server."""
    back = request.POST.get("back", "")
    return back if back.startswith("/") and back.isprintable() and url_has_allowed_host_and_scheme(back, None) else ""


def _with_fleet(view: View) -> View:
    @functools.wraps(view)
    def found(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if "fleet" in arguments:
            arguments["fleet"] = get_object_or_404(request.user.visible_fleets(), pk=arguments["fleet"])
        return view(request, **arguments)

    return found


def valid(form: Form) -> dict[str, Any]:
    """For a form too small to be worth showing again."""
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InputError(f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0])
    return dict(form.cleaned_data)


def state_of(fleet: Fleet) -> FleetState:
    """For a form that needs the list."""
    if (state := FleetState.of(fleet)) is None:
        raise InputError("The work list is being made. Try again in a moment.")
    return state


def already_withdrawn(what: str, entry: Entry) -> InputError:
    return InputError(f"{what} was already withdrawn, {by_whom(entry.withdrawn_by, entry.withdrawn_at)}.")


def fleet_page(request: HttpRequest, template: str, fleet: Fleet, tab: str, **context: Any) -> HttpResponse:
    has_lives = Survey.objects.filter(fleet=fleet).exclude(life_page="").exists()
    return render(
        request, template, {"fleet": fleet, "tab": tab, "has_lives": has_lives, **activity_of(fleet), **context}
    )


def activity_of(fleet: Fleet) -> dict[str, Any]:
    """The work in progress, what has gone wrong, and the batches that wait for a person."""
    return {
        "unfinished": list(fleet.work_set.filter(status__in=UNFINISHED).exclude(errand__in=_UNSEEN)),
        "troubles": list(fleet.trouble_set.filter(is_dismissed=False)),
        "held": list(fleet.batch_set.filter(withdrawn_at=None).exclude(held="")),
    }
