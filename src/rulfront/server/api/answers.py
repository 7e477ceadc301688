"""Between the API's JSON and the application's own objects."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from ninja.errors import HttpError

from rulfront.array_files import Damaged
from rulfront.report.work_file import as_records
from rulfront.server.api import schemas
from rulfront.server.clock import Clock
from rulfront.server.lists import list_files
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import UNFINISHED, Batch, Event, Fleet, Forecast, Job, TroubleKind
from rulfront.server.runtime import disk, work
from rulfront.server.web.wording import reworded
from rulfront.tables.assemble import assemble
from rulfront.tables.limits import check_size
from rulfront.tables.table import Table


def as_table(readings: schemas.Readings) -> Table:
    """JSON's numbers stay numbers, so no decimal mark is in doubt."""
    names = list(dict.fromkeys(name for row in readings.rows for name in row))
    check_size(readings.name, len(readings.rows), len(names))
    columns = [pa.chunked_array([_column([row.get(name) for row in readings.rows])]) for name in names]
    table = assemble(readings.name, names, columns, np.arange(len(readings.rows)) + 1, "row", [])
    return Table(table.source, table.cells, table.rows, notices=table.notices, proven=frozenset("."))


def _column(cells: list[Any]) -> pa.Array:
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {int}:
        return pa.array(cells, pa.int64())
    if kinds <= {int, float}:
        return pa.array([None if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def _fields(row: Any, schema: Any, **others: Any) -> dict[str, Any]:
    return {name: others[name] if name in others else getattr(row, name) for name in schema.model_fields}


def fleet(row: Fleet) -> dict[str, Any]:
    # Asked first, so that a fleet that is no longer busy shows what came of it.
    busy = row.work_set.filter(status__in=UNFINISHED, errand__in=work.ON_THE_LIST).exists()
    failure = row.trouble_set.filter(kind=TroubleKind.LIST).values_list("text", flat=True).first()
    if disk.is_low():
        busy, failure = False, disk.FULL
    return _fields(
        row,
        schemas.FleetOut,
        busy=busy,
        time_unit=row.time_unit or None,
        model=row.in_use_id,
        verdict=row.in_use and row.in_use.verdict,
        forecast=row.forecast_set.order_by("id").values_list("id", flat=True).last(),
        error=failure,
    )


def batch(row: Batch) -> dict[str, Any]:
    return _fields(row, schemas.BatchOut, notices=list(map(reworded, row.notices)))


def event(row: Event, clock: Clock) -> dict[str, Any]:
    return _fields(row, schemas.EventOut, time=clock.exact(row.time), job=row.job_id)


def job(row: Job, clock: Clock) -> dict[str, Any]:
    return _fields(row, schemas.JobOut, planned_for=clock.exact(row.planned_for))


def forecast(row: Forecast) -> dict[str, Any]:
    try:
        as_of = list_files.about(row)["summary"]["as_of"]
    except Damaged:
        as_of = None
    return _fields(row, schemas.ForecastOut, model=row.model_id, as_of=as_of)


def work_list(state: FleetState, paging: schemas.Paging) -> dict[str, Any]:
    return _listed(state.latest.forecast, state.table, state.summary, state.notices, paging)


def stored_list(row: Forecast, paging: schemas.Paging) -> dict[str, Any]:
    try:
        table, about = list_files.the_commands_columns(list_files.rows_of(row)), list_files.about(row)
    except Damaged as error:
        raise HttpError(404, str(error)) from None
    return _listed(row, table, about["summary"], list(map(reworded, about["notices"])), paging)


def _listed(
    row: Forecast, table: pd.DataFrame, summary: dict[str, Any], notices: list[str], paging: schemas.Paging
) -> dict[str, Any]:
    said = {"verdict": row.model.verdict, "summary": summary, "notices": notices, "count": len(table)}
    listed = _fields(row, schemas.ForecastOut, model=row.model_id, as_of=summary["as_of"])
    return listed | said | {"items": as_records(table.iloc[paging.rows])}
