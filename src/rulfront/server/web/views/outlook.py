"""The two pages about the whole fleet: what is to come, and how past forecasts turned out."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse

from rulfront.phrases import rough, span
from rulfront.report.live_charts import spec
from rulfront.report.replay_words import calibration_line
from rulfront.report.work_view import ranged_count
from rulfront.server.lists.fleet_state import FleetState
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
    if (state := FleetState.of(fleet)) is None:
        return without_a_list(request, fleet, "outlook", "Outlook")
    periods = [one | {"label": _label(state.latest, one)} for one in state.periods]
    bars = [(one["label"], what, *one[key]) for one in periods for key, what in _SERIES.items()]
    counts = dict(zip(("label", "what", "expected", "low", "high"), zip(*bars, strict=True), strict=True))
    context = {"periods": periods, "quarters": _quarters(state), "ranged": ranged_count}
    charts = {"counts": {"counts": counts}, "specs": {"counts": spec("counts", False)}}
    return fleet_page(request, "outlook.html", fleet, "outlook", state=state, **charts, **context)


def _quarters(state: FleetState) -> list[dict[str, Any]]:
    """The months of each calendar quarter, taken together. Each says what part of it the forecasts cover."""
    if state.demand is None or state.periods[0]["step"] != "month":
        return []
    days = [_first_and_last_day(state.latest, period) for period in state.periods]
    middles = [pd.Period(first + (last - first) / 2, "Q") for first, last in days]
    found = []
    for quarter in dict.fromkeys(middles):
        start, end = middles.index(quarter), len(middles) - middles[::-1].index(quarter)
        first, last = days[start][0], days[end - 1][1]
        is_whole = first.date() <= quarter.start_time.date() and last.date() >= quarter.end_time.date()
        part = "" if is_whole else f", {first.day} {first:%b} to {last.day} {last:%b}"
        found.append(
            {"label": f"Q{quarter.quarter} {quarter.year}{part}"} | state.demand.between(start, end, by_component=False)
        )
    return found


def _first_and_last_day(latest: Latest, period: dict[str, Any]) -> tuple[datetime, datetime]:
    """Periods begin at midnight on the fleet's own clock, which is UTC where its times name a zone."""
    first, last = (latest.about["as_of"] + period[end] / latest.clock.pace for end in ("from", "to"))
    return tuple(latest.clock.wall_time(moment // 1 + 0.5) for moment in (first + 1e-6, last - 1 / 86_400))  # type: ignore[return-value]


def _label(latest: Latest, period: dict[str, Any]) -> str:
    clock = latest.clock
    if period["step"] == "span":
        return f"{rough(period['from'])} to {span(period['to'], clock.time_unit)}"
    start, end = _first_and_last_day(latest, period)
    if period["step"] == "month" and start.day == 1 and (end + timedelta(days=1)).day == 1:
        return f"{start:%b %Y}"
    return f"{start.day}{f' {start:%b}' * (start.month != end.month)}–{end.day} {end:%b}"


@shows()
def track_record(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if (state := FleetState.of(fleet)) is None:
        return without_a_list(request, fleet, "track-record", "Track record")
    latest = state.latest
    found = latest.about["track_record"]
    periods = [one | {"label": _list_label(latest, one["from"])} for one in found["periods"]]
    columns = {key: [one[key] for one in periods] for key in ("label", "expected", "observed")}
    columns |= {key: [one["range"][end] for one in periods] for end, key in enumerate(("low", "high"))}
    feeds = fleet.counted_batches().values_list("holds").annotate(Count("id"), Max("made_at"))
    jobs = dict(fleet.job_set.values_list("state").annotate(Count("id")).order_by())
    warned = [text for row in state.rows if (text := row.shown.get("Warnings")) and row.action != "failed"]
    return fleet_page(
        request,
        "track_record.html",
        fleet,
        "track-record",
        state=state,
        found=found,
        calibration=_calibration(found),
        periods=periods,
        chart={"periods": columns},
        specs={"periods": spec("periods", False)},
        feeds=[(Holds(holds).label, count, last) for holds, count, last in feeds.order_by("holds")],
        jobs={label: jobs[name] for name, label in State.choices if name in jobs},
        unusual=Counter(kind for text in warned for kind in _DRIFT_WARNINGS if kind in text),
    )


def _list_label(latest: Latest, made: float | str) -> str:
    """With no shared clock, a list goes by when it was made."""
    return when(datetime.fromisoformat(made)) if isinstance(made, str) else latest.clock.shown(made)


def _calibration(found: dict[str, Any]) -> str:
    line = calibration_line(found, "while their units ran")
    if max(found["expected_failures"], found["observed_failures"]) < _FEWEST_TO_COMPARE:
        return line.partition(". ")[0] + ". That is too few to say whether the forecasts are right."
    return line
