"""The fleets, and what belongs to none of them."""

from django.db import DatabaseError
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from rulfront.report.chart_library import chart_library
from rulfront.server.data.collection import make_inbox
from rulfront.server.models import STILL_OPEN, Fleet, Role
from rulfront.server.web.access import ANYONE
from rulfront.server.web.forms import FleetForm
from rulfront.server.web.views.common import acts, shows, valid


@shows()
def page(request: HttpRequest) -> HttpResponse:
    """With one fleet, its work list is the first screen."""
    numbers = list(Fleet.objects.values_list("id", flat=True)[:2])
    return redirect("work-list", numbers[0]) if len(numbers) == 1 else redirect("fleets")


@shows()
def fleets(request: HttpRequest) -> HttpResponse:
    counted = Fleet.objects.annotate(open_jobs=Count("job", filter=Q(job__state__in=STILL_OPEN))).order_by("name")
    return render(request, "fleets.html", {"fleets": counted, "form": FleetForm()})


@acts(Role.ADMINISTRATOR, back="fleets")
def add_fleet(request: HttpRequest) -> HttpResponse:
    valid(form := FleetForm(request.POST))
    make_inbox(fleet := form.save())
    return redirect("set-up", fleet.id)


@shows(ANYONE)
def health(request: HttpRequest) -> HttpResponse:
    try:
        Fleet.objects.exists()
    except DatabaseError:
        return HttpResponse("no database", "text/plain", status=503)
    return HttpResponse("ok", "text/plain")


@shows()
def chart_script(request: HttpRequest) -> HttpResponse:
    """The same Vega that the report carries."""
    return HttpResponse(chart_library(), "text/javascript", headers={"Cache-Control": "private, max-age=86400"})
