"""Make a fleet's work list as `rulfront predict` does, store it, and bring the jobs up to date."""

import uuid
from dataclasses import asdict

import numpy as np
import pandas as pd
from django.db import transaction

from rulfront.ingest.current import Current
from rulfront.server.clock import Clock
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current as server_folder
from rulfront.server.jobs import lifecycle, notifications
from rulfront.server.lists import list_files
from rulfront.server.lists.list_history import ListHistory
from rulfront.server.lists.tracking import Present, present
from rulfront.server.lists.unit_details import unit_details
from rulfront.server.models import Fleet, Forecast, Work
from rulfront.server.runtime.work import StatusCallback
from rulfront.server.training import model_files
from rulfront.server.web.wording import reworded
from rulfront.worklist.actions import ACTIONS
from rulfront.worklist.assessment import Assessment, PredictOptions, assess
from rulfront.worklist.demand import DemandForecast
from rulfront.worklist.jobs import best_jobs
from rulfront.worklist.likeness import drift, present_states
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.table import work_list

# A unit is worse if its chance has grown this many times, and by this much.
_WORSE_TIMES, _WORSE_BY = 2, 0.05


def forecast(work: Work, tell: StatusCallback) -> None:
    fleet = work.fleet
    if fleet.in_use_id is None:
        return
    tell("Reading the batches", 0.05)
    model, snapshot = model_files.model_of(fleet.in_use_id), Snapshot.of(fleet)
    with present(fleet, snapshot, model, fleet.in_use_id, server_folder().derived(fleet.id)) as now:
        _make_list(fleet, snapshot, model, now, tell)


def _make_list(fleet: Fleet, snapshot: Snapshot, model: LoadedModel, now: Present, tell: StatusCallback) -> None:
    clock, asked = Clock.of(model.card.layout), PredictOptions()
    current, record = now.current, now.observed
    tell("Forecasting", 0.4)
    assessment = assess(model, now.states, current, asked)
    frame = work_list(model, assessment, current, asked, reworded)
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
        "events": snapshot.events,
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
    with transaction.atomic():
        fleet.locked()
        made.save()
        lifecycle.follow_list(fleet, rows, record, clock, snapshot.events)
    list_files.prune(fleet)
    notifications.tell_of_new_jobs(fleet)


def _with_own_columns(
    frame: pd.DataFrame, model: LoadedModel, assessment: Assessment, now: Current, clock: Clock
) -> pd.DataFrame:
    units, frame = assessment.fleet, pd.DataFrame(frame)
    frame.attrs = {}
    first, last = (units.times(steps) / clock.pace for steps in (units.firsts, units.lasts))
    beside = units.list_names | {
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
