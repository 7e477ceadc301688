"""The work list and the jobs as files, as they are now and in the plant's time."""

import json

import pandas as pd
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from rulfront.report.work_file import as_json
from rulfront.report.workbook import workbook
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.lists.rows import in_the_plants_zone
from rulfront.server.models import Fleet
from rulfront.server.web.rendering import when
from rulfront.server.web.views.common import shows
from rulfront.tables.write import csv_text

_CSV = "text/csv; charset=utf-8"
_FILES = {
    "jobs": ("jobs.csv", _CSV),
    "csv": ("work-list.csv", _CSV),
    "xlsx": ("work-list.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "json": ("work-list.json", "application/json"),
}
_OF_A_JOB = "job unit component state fits action order_by due reasons planned_for changed_by changed_at note"


@shows()
def export(request: HttpRequest, fleet: Fleet, form: str) -> HttpResponse:
    if form not in _FILES:
        raise Http404
    if (state := FleetState.of(fleet)) is None:
        return redirect("work-list", fleet.id)
    name, kind = _FILES[form]
    return HttpResponse(
        _content(fleet, state, form), kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


def _content(fleet: Fleet, state: FleetState, form: str) -> bytes:
    """Excel takes a CSV file for UTF-8 only if it begins with a byte-order mark."""
    if form == "jobs":
        return csv_text(_jobs_table(fleet, state)).encode("utf-8-sig")
    table = state.table.copy()
    if form != "json":
        table = in_the_plants_zone(table, state.clock, with_offset=form == "csv")
    table.attrs = {"summary": state.local_summary if form == "xlsx" else state.summary, "notices": state.notices}
    if form == "json":
        return json.dumps(as_json(table), indent=2, allow_nan=False).encode()
    return workbook(table) if form == "xlsx" else csv_text(table).encode("utf-8-sig")


def _jobs_table(fleet: Fleet, state: FleetState) -> pd.DataFrame:
    """The open jobs in the order of the page, and then the closed ones from the latest back."""
    lines = {line.job.id: line for line in state.agenda.lines if line.job}
    fits = {line.job.id: "yes" for line in state.agenda.now if line.job}
    fits |= {line.job.id: "no" for line in state.agenda.left_over if line.job}
    place, rows = {number: position for position, number in enumerate(lines)}, []
    for job in sorted(fleet.job_set.order_by("-changed_at"), key=lambda job: place.get(job.id, len(place))):
        row = lines[job.id].row if job.id in lines else None
        advice = [row.shown.get(heading, "") if row else "" for heading in ("Action", "Order by", "Due", "Why")]
        what = [job.id, job.unit, job.component, job.state, fits.get(job.id, "")]
        rows.append(
            [*what, *advice, state.clock.shown(job.planned_for), job.changed_by, when(job.changed_at), job.note]
        )
    return pd.DataFrame(rows, columns=_OF_A_JOB.split())
