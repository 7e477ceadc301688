"""The two pages about the whole fleet: what is to come, and how past forecasts turned out."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse

from rulfront.phrases import rough, span
from rulfront.report.live_charts import spec
from rulfront.report.replay_words import calibration_line
from rulfront.report.work_view import ranged_count
from rulfront.server.lists.latest import Latest
from rulfront.server.models import Fleet, Holds, State
from rulfront.server.web.rendering import when
from rulfront.server.web.views.common import fleet_page, shows
from rulfront.server.web.views.work_list import without_a_list

_SERIES = {"failures": "Failures if nothing is done", "spares": "Spares if the lists are followed"}
_DRIFT_WARNINGS = (
    "far outside training",
    "stuck",
    "missing",
    "unseen operating condition",
    "older than any training unit",
)
# With fewer failures expected or seen, no comparison of the two says anything.
_FEWEST_TO_COMPARE = 3


@shows()
def ahead(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if (latest := Latest.of(fleet)) is None:
        return without_a_list(request, fleet, "outlook", "Outlook")
    periods = [one | {"label": _label(latest, one)} for one in latest.about["periods"]]
    bars = [(one["label"], what, *one[key]) for one in periods for key, what in _SERIES.items()]
    counts = dict(zip(("label", "what", "expected", "low", "high"), zip(*bars, strict=True), strict=True))
    context = {"periods": periods, "ranged": ranged_count, "specs": {"counts": spec("counts", False)}}
    return fleet_page(request, "outlook.html", fleet, "outlook", latest=latest, counts={"counts": counts}, **context)


def _label(latest: Latest, period: dict[str, Any]) -> str:
    clock = latest.clock
    if period["step"] == "span":
        return f"{rough(period['from'])} to {span(period['to'], clock.time_unit)}"
    first, last = (latest.about["as_of"] + period[end] / clock.pace for end in ("from", "to"))
    start, end = clock.wall_time(first), clock.wall_time(last - 1 / 86_400)
    if clock.zoned:
        # Periods begin at midnight in UTC.
        start, end = (clock.wall_time(moment) for moment in (first // 1 + 0.5, (last - 1 / 86_400) // 1 + 0.5))
    if period["step"] == "month" and start.day == 1 and clock.wall_time(last + 0.5).day == 1:
        return f"{start:%b %Y}"
    return f"{start.day}{f' {start:%b}' * (start.month != end.month)}–{end.day} {end:%b}"


@shows()
def track_record(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if (latest := Latest.of(fleet)) is None:
        return without_a_list(request, fleet, "track-record", "Track record")
    found = latest.about["track_record"]
    periods = [one | {"label": _list_label(latest, one["from"])} for one in found["periods"]]
    columns = {key: [one[key] for one in periods] for key in ("label", "expected", "observed")}
    columns |= {key: [one["range"][end] for one in periods] for end, key in enumerate(("low", "high"))}
    feeds = fleet.batch_set.filter(withdrawn_at=None).values_list("holds").annotate(Count("id"), Max("made_at"))
    jobs = dict(fleet.job_set.values_list("state").annotate(Count("id")).order_by())
    warned = [text for row in latest.rows if (text := row.shown.get("Warnings")) and row.action != "failed"]
    return fleet_page(
        request,
        "track_record.html",
        fleet,
        "track-record",
        latest=latest,
        found=found,
        calibration=_calibration(found),
        periods=periods,
        chart={"periods": columns},
        specs={"periods": spec("periods", False)},
        feeds=[(Holds(holds).label, count, last) for holds, count, last in feeds.order_by("holds")],
        jobs={label: jobs[state] for state, label in State.choices if state in jobs},
        unusual=Counter(kind for text in warned for kind in _DRIFT_WARNINGS if kind in text),
        last_reading=max(row.read_at for row in latest.rows),
    )


def _list_label(latest: Latest, made: float | str) -> str:
    """With no shared clock, a list goes by when it was made."""
    return when(datetime.fromisoformat(made)) if isinstance(made, str) else latest.clock.shown(made)


def _calibration(found: dict[str, Any]) -> str:
    line = calibration_line(found, "while their units ran")
    if max(found["expected_failures"], found["observed_failures"]) < _FEWEST_TO_COMPARE:
        return line.partition(". ")[0] + ". That is too few to say whether the forecasts are right."
    return line
