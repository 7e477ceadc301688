"""The fleets, and what belongs to none of them."""

from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from rulfront.report.chart_library import chart_library
from rulfront.server.data.inbox import make_inbox
from rulfront.server.models import STILL_OPEN, Role, Trouble
from rulfront.server.runtime.health import Health
from rulfront.server.web import messages
from rulfront.server.web.access import ANYONE
from rulfront.server.web.forms import FleetForm
from rulfront.server.web.rendering import url
from rulfront.server.web.views.common import acts, shows, valid


@shows()
def page(request: HttpRequest) -> HttpResponse:
    """With one fleet, its work list is the first screen."""
    numbers = list(request.user.visible_fleets().values_list("id", flat=True)[:2])
    return redirect("work-list", numbers[0]) if len(numbers) == 1 else redirect("fleets")


@shows()
def fleets(request: HttpRequest) -> HttpResponse:
    open_jobs = Count("job", filter=Q(job__state__in=STILL_OPEN))
    context = {
        "fleets": request.user.visible_fleets().annotate(open_jobs=open_jobs).order_by("name"),
        "troubled": set(Trouble.objects.filter(is_dismissed=False).values_list("fleet", flat=True)),
        "form": FleetForm(initial=messages.typed_into(request, url("add-fleet"))),
    }
    return render(request, "fleets.html", context)


@acts(Role.ADMINISTRATOR, back="fleets")
@transaction.atomic
def add_fleet(request: HttpRequest) -> HttpResponse:
    valid(form := FleetForm(request.POST))
    make_inbox(fleet := form.save())
    return redirect("set-up", fleet.id)


@shows(ANYONE)
def health(request: HttpRequest) -> HttpResponse:
    found = Health.now()
    return HttpResponse(str(found), "text/plain", status=503 if found.faults else 200)


@shows()
def chart_script(request: HttpRequest) -> HttpResponse:
    """The same Vega that the report carries."""
    return HttpResponse(chart_library(), "text/javascript", headers={"Cache-Control": "private, max-age=86400"})
