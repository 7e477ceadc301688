"""The pages that need no model: alerts with their inspections, and the lives in a life table."""

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from rulfront.report import alert_words
from rulfront.report.work_view import shown_moment
from rulfront.server.jobs import inspections
from rulfront.server.models import Finding, Fleet, Inspection, Role, Survey
from rulfront.server.web import messages
from rulfront.server.web.views.common import SANDBOX, acts, already_withdrawn, fleet_page, shows, valid

_MOST_SHOWN = 100


class InspectionForm(forms.Form):
    unit = forms.CharField(strip=False)
    finding = forms.ChoiceField(choices=Finding)
    note = forms.CharField(required=False, max_length=2000)
    deviation = forms.FloatField(min_value=0)


def alerts_page(request: HttpRequest, fleet: Fleet, survey: Survey, step: tuple[str, str, str]) -> HttpResponse:
    """It stands in for the work list until a model is in use. `step` says what would bring one."""
    summary, alerts = survey.alerts["summary"], inspections.alerts_of(fleet)
    return fleet_page(
        request,
        "alerts.html",
        fleet,
        "work-list",
        survey=survey,
        summary=summary,
        words=alert_words,
        shown=lambda time: shown_moment(time, summary["time_unit"]),
        loud=[alert for alert in alerts if not alert.is_quiet],
        quiet=[alert for alert in alerts if alert.is_quiet],
        unjudged=[row for row in survey.alerts["alerts"] if row["action"] == "monitor"][:_MOST_SHOWN],
        inspections=fleet.inspection_set.filter(withdrawn_at=None).order_by("-id")[:_MOST_SHOWN],
        warnings=[text.removeprefix("Warning: ") for text in survey.alerts["notices"] if text.startswith("Warning: ")],
        step=step,
    )


@acts(Role.PLANNER, back="work-list")
def inspect(request: HttpRequest, fleet: Fleet) -> None:
    given = valid(InspectionForm(request.POST))
    inspections.record(fleet, **given, who=str(request.user))
    quieted = " Its alert is set aside until it worsens." * (given["finding"] == Finding.NOTHING)
    messages.confirm(request, f"Recorded for {given['unit']}.{quieted}")


@acts(Role.PLANNER, back="work-list")
def withdraw(request: HttpRequest, fleet: Fleet, number: int) -> None:
    with transaction.atomic():
        inspection = get_object_or_404(Inspection, fleet=fleet.locked(), pk=number)
        if inspection.withdrawn_at:
            raise already_withdrawn("That finding", inspection)
        inspection.withdraw(str(request.user))
    messages.confirm(request, f"The finding on {inspection.unit} is withdrawn.")


@shows()
def lives(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    survey = get_object_or_404(Survey.objects.exclude(life_page=""), fleet=fleet)
    return HttpResponse(survey.life_page, headers={"Content-Security-Policy": SANDBOX})
