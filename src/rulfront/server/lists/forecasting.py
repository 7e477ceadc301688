"""Make a fleet's work list as `rulfront predict` does, store it, and bring the jobs up to date."""

import uuid
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from django.db import transaction

from rulfront.ingest.config import chosen_options
from rulfront.ingest.from_table import Current, current_of, read_records
from rulfront.ingest.layout import Layout
from rulfront.ingest.logs.events import without_remembered_logs
from rulfront.ingest.records import times
from rulfront.replay.observed import ObservedLives
from rulfront.server.clock import Clock
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.jobs import lifecycle, notifications
from rulfront.server.lists import list_files
from rulfront.server.lists.list_history import ListHistory
from rulfront.server.lists.unit_details import unit_details
from rulfront.server.models import Fleet, Forecast, Holds, Work
from rulfront.server.runtime.work import ProgressCallback
from rulfront.server.training import model_files
from rulfront.tables.time_of_day import with_times_of_day
from rulfront.worklist.actions import ACTIONS
from rulfront.worklist.assessment import Assessment, PredictOptions, assess
from rulfront.worklist.demand import DemandForecast
from rulfront.worklist.forecasting import Earlier, Settled
from rulfront.worklist.jobs import best_jobs
from rulfront.worklist.likeness import drift, present_states
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.table import work_list

# A unit is worse if its chance has grown this many times, and by this much.
_WORSE_TIMES, _WORSE_BY = 2, 0.05


def forecast(work: Work, tell: ProgressCallback) -> None:
    fleet = work.fleet
    if fleet.in_use_id is None:
        return
    tell("Reading the batches", 0.05)
    model, holdings = model_files.model_of(fleet.in_use_id), Snapshot.of(fleet)
    clock, asked, earlier = Clock.of(model.card.layout), PredictOptions(), _earlier(fleet, holdings)
    current, record = read_now(fleet, holdings, model.card.layout)
    tell("Forecasting", 0.4)
    assessment = assess(model, current, asked, earlier)
    frame = work_list(model, current, asked, assessment)
    ahead = DemandForecast(model, assessment, asked.horizon_for(model.card), asked.level)
    as_of = None if current.as_of is None else current.as_of / clock.pace

    tell("Comparing with earlier lists", 0.8)
    history = ListHistory.before(fleet, model.card, as_of)
    rows = _with_own_columns(frame, model, assessment, current, clock)
    rows["change"] = _changes(rows, history.last_time)
    made = Forecast(fleet=fleet, model_id=fleet.in_use_id, name=uuid.uuid4().hex, progress=history.progress)
    made.on_record, curves, states = history.takes_another, ahead.curves(), present_states(model, assessment.fleet)
    on_its_first_day = model_files.findings_of(fleet.in_use_id)["today"]
    said = {
        **frame.attrs,
        "clock": asdict(clock),
        "as_of": as_of,
        "usual_step": model.card.usual_step,
        "every": model.card.every,
        "events": holdings.events,
        "since": history.last_time and list_files.about(history.last_time)["as_of"],
        "has_last_time": history.last_time is not None,
        "periods": ahead.periods(current.as_of),
        "track_record": history.scored(record, ahead.horizon),
        "drift": drift(model, states[~assessment.fleet.failed], on_its_first_day.get("drift", ())),
    }
    list_files.save(made, rows, said)
    if made.on_record:
        list_files.save_part(made, list_files.CURVES, {"curves": curves[rows["position"]]})
    arrays, names = unit_details(model, assessment, rows, history, record)
    list_files.save_part(made, list_files.UNITS, arrays | {"curves": curves, "states": states}, names)
    _save_earlier(made, earlier, holdings, float(rows["read_at"].max()))
    with transaction.atomic():
        fleet.locked()
        made.save()
        lifecycle.follow_list(fleet, rows, record, clock, holdings.events)
    list_files.prune(fleet)
    notifications.tell_of_new_jobs(fleet)


def read_now(fleet: Fleet, holdings: Snapshot, layout: Layout) -> tuple[Current, ObservedLives]:
    """The units as of today or of the last reading, and every life up to then."""
    readings, keywords = holdings.tables(fleet)
    options, clock, as_of = chosen_options(readings, keywords)[1], Clock.of(layout), None
    layout = without_remembered_logs(layout, options)
    if clock.shared:
        whole = with_times_of_day(replace(readings, notices=[], decimal=layout.decimal))
        ordered = layout if options.day_first is None else layout.but(day_first=options.day_first)
        last = float(times(whole, whole.require(layout.time), ordered).max()) / clock.pace
        # Dates are given to the second, and must not fall short of the last reading.
        last = np.ceil(last * 86_400 - 1e-4) / 86_400 if clock.dated else last
        as_of = clock.exact(max(last, clock.now()) if fleet.live and clock.dated else last)
    records, layout = read_records(readings, layout, options, as_of, to_forecast=True)
    current = current_of(records, layout, options)
    # The audit has said what there is to say of the lives that are over.
    return current, ObservedLives.of(replace(records, table=replace(records.table, notices=[])), layout, options)


def _with_own_columns(
    frame: pd.DataFrame, model: LoadedModel, assessment: Assessment, now: Current, clock: Clock
) -> pd.DataFrame:
    units, frame = assessment.fleet.units, pd.DataFrame(frame)
    frame.attrs = {}
    first, last = (np.array([unit.origin + unit.age[end] for unit in units]) / clock.pace for end in (0, -1))
    beside = {
        "unit": [unit.asset if unit.component else unit.id for unit in units],
        "component": [unit.component or "" for unit in units],
        "position": np.arange(len(units)),
        "began": first,
        "read_at": last,
        "date": last if now.as_of is None else np.full(len(units), now.as_of / clock.pace),
    }
    ranked, _ = best_jobs(frame, len(frame), model.card, now.assets)
    for columns in (pd.DataFrame(beside), ranked[["unit", "component", "saving"]]):
        frame = frame.merge(columns, how="left", on=["unit", "component"])
    return frame


def _changes(rows: pd.DataFrame, last_time: Forecast | None) -> np.ndarray:
    """ "new" where a unit now needs a job and then did not, and "worse" where it is more urgent in any other way."""
    if last_time is None:
        return np.full(len(rows), "")
    then = rows[["unit", "component"]].merge(
        list_files.rows_of(last_time, ["unit", "component", "action", "p_fail"]), how="left"
    )
    rank = {action: position for position, action in enumerate(ACTIONS)}
    now, before = rows["action"].map(rank), then["action"].map(rank).fillna(rank["keep running"])
    # A unit that had failed then is on another life now.
    before = before.mask(before == rank["failed"], rank["keep running"])
    in_service, needs_a_job = now != rank["failed"], now <= rank["plan"]
    likelier = rows["p_fail"] > np.maximum(_WORSE_TIMES * then["p_fail"], then["p_fail"] + _WORSE_BY)
    is_new = in_service & needs_a_job & (before > rank["plan"])
    return np.select([is_new, in_service & ((now < before) | likelier)], ["new", "worse"], "")


def _earlier(fleet: Fleet, holdings: Snapshot) -> Earlier:
    """The forecasts that need not be made again: those of the last list, if all that has come since is later."""
    last = fleet.forecast_set.order_by("id").last()
    if last is None or last.model_id != fleet.in_use_id:
        return {}
    _, said = list_files.part_of(last, list_files.EARLIER)
    before = Snapshot(**said["holdings"])
    if before.options != holdings.options or not set(before.batches) <= set(holdings.batches):
        return {}
    for batch in fleet.batch_set.filter(pk__in=set(holdings.batches) - set(before.batches)):
        reaches_back = batch.holds == Holds.READINGS and (batch.first is None or batch.first < said["read_until"])
        if reaches_back or batch.holds in (Holds.ALARMS, Holds.ASSETS):
            return {}
    return {tuple(key): Settled(*settled) for key, settled in said["lives"]}


def _save_earlier(made: Forecast, earlier: Earlier, holdings: Snapshot, read_until: float) -> None:
    lives = [[[name, float(origin), age, bool(known)], own] for (name, origin, age, known), own in earlier.items()]
    said = {"holdings": asdict(holdings), "read_until": read_until, "lives": lives}
    list_files.save_part(made, list_files.EARLIER, {}, said)
