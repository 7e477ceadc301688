"""Make a fleet's work list as `rulfront predict` does, store it, and bring the jobs up to date."""

import uuid
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from django.db import transaction

from rulfront.ingest.current import Current
from rulfront.replay.observed import ObservedLives
from rulfront.server.clock import Clock
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current as server_folder
from rulfront.server.jobs import following
from rulfront.server.lists import list_files
from rulfront.server.lists.demand import chance_columns
from rulfront.server.lists.list_history import ListHistory, RecordedList
from rulfront.server.lists.tracking import Present, present
from rulfront.server.lists.unit_details import unit_details
from rulfront.server.models import Fleet, Forecast, TaskKind, Work
from rulfront.server.runtime import integrity
from rulfront.server.runtime.work import StatusCallback, ask
from rulfront.server.training import model_files
from rulfront.server.web.wording import reworded
from rulfront.worklist.actions import ACTIONS
from rulfront.worklist.alerts import quiet_after
from rulfront.worklist.assessment import Assessment, PredictOptions, assess
from rulfront.worklist.demand import DemandForecast
from rulfront.worklist.jobs import best_jobs
from rulfront.worklist.likeness import drift, present_states
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.table import work_list

# A unit is worse if its chance has grown this many times, and by this much.
_WORSE_TIMES, _WORSE_BY = 2, 0.05
# The daily upkeep prunes any list that this many have passed over.
_PRUNED = 5
_ENOUGH_ENDINGS = 5


def forecast(work: Work, tell: StatusCallback) -> None:
    fleet = work.fleet
    if fleet.in_use_id is None:
        return
    tell("Reading the batches", 0.05)
    integrity.look_for_damage(fleet)
    model, snapshot = model_files.model_of(fleet.in_use_id), Snapshot.of(fleet)
    with present(fleet, snapshot, model, fleet.in_use_id, server_folder().derived(fleet.id)) as now:
        _make_list(fleet, snapshot, model, now, tell)


def _make_list(fleet: Fleet, snapshot: Snapshot, model: LoadedModel, now: Present, tell: StatusCallback) -> None:
    clock, asked = Clock.of(model.card.layout), PredictOptions()
    current, record = now.current, now.observed
    tell("Forecasting", 0.4)
    assessment = assess(model, now.states, current, asked)
    frame = work_list(model, assessment, current, asked, reworded)
    ahead = DemandForecast(model, assessment, asked.horizon_for(model.card))
    edges, step = ahead.edges(current.as_of)
    as_of = None if current.as_of is None else current.as_of / clock.pace

    tell("Comparing with earlier lists", 0.8)
    history = ListHistory.before(fleet, model.card, as_of)
    first_read = record.lives.groupby("unit")["first"].min() / clock.pace
    rows = _with_own_columns(frame, model, ahead, edges, current)
    rows["first_read"] = rows["unit"].map(first_read).fillna(rows["began"]).astype(float)
    rows["change"] = _changes(rows, history.last_time)
    made = Forecast(fleet=fleet, model_id=fleet.in_use_id, name=uuid.uuid4().hex, progress=history.progress)
    made.on_record = history.takes_another
    curves, states = ahead.curves(), present_states(model, assessment.fleet)
    findings, renewed = model_files.findings_of(fleet.in_use_id), _renewed(now, model, first_read)
    # The replay's own idea of "in time", so that both pages mean the same by it.
    window = findings["replay"]["terms"]["window"] if findings["replay"] else model.card.notice_needed + ahead.horizon
    said = {
        **frame.attrs,
        **_about_the_model(model, ahead.horizon),
        "as_of": as_of,
        "stops_at": now.stops_at,
        "events": snapshot.events,
        "renewed": renewed,
        # With no calendar, nothing could say that a replaced unit's readings are overdue.
        "ids_return": clock.shared and _ids_return(record, assessment),
        "since": history.last_time and history.last_time.as_of,
        "has_last_time": history.last_time is not None,
        "edges": edges,
        "step": step,
        "track_record": history.scored(record, window),
        "drift": drift(model, states[~assessment.fleet.failed], findings["today"].get("drift", ())),
    }
    list_files.save(made, rows, said)
    if made.on_record:
        list_files.save_part(made, list_files.CURVES, {"curves": curves[rows["position"]]})
    arrays, names = unit_details(model, assessment, rows, history, record)
    list_files.save_part(made, list_files.UNITS, arrays | {"curves": curves, "states": states}, names)
    with transaction.atomic():
        fleet = fleet.locked()
        made.save()
        renewed_names = {(one["unit"], one["component"]) for one in renewed}
        following.follow_list(fleet, rows, record, clock.pace, set(snapshot.events), renewed_names)
        if fleet.subscription_set.exists():
            ask(fleet, TaskKind.NOTIFY)
    list_files.prune(fleet, _PRUNED)


def _about_the_model(model: LoadedModel, horizon: float) -> dict[str, Any]:
    """What the pages need of it, so that they need not load it. `quiet_after` and `longest_life` are in moments."""
    card, calibration, clock = model.card, model.calibration, Clock.of(model.card.layout)
    return {
        "clock": asdict(clock),
        "usual_step": card.usual_step,
        "every": card.every,
        "quiet_after": quiet_after(card) / clock.pace,
        "longest_life": max(card.oldest, card.cap) / clock.pace,
        "past_failures": calibration.failures,
        "new_unit": {"rul": float(calibration.sound.rul[0]), "p_fail": calibration.sound_chance(horizon)},
    }


def _ids_return(record: ObservedLives, assessment: Assessment) -> bool:
    """Whether a replaced unit is read again. With serial numbers for ids, no life has ever had a next."""
    ended = len(record.lives) - int((~assessment.fleet.failed).sum())
    return ended < _ENOUGH_ENDINGS or bool(record.lives.duplicated(["unit", "component"]).any())


def _renewed(now: Present, model: LoadedModel, first_read: pd.Series) -> list[dict[str, Any]]:
    """The units and components that were replaced after their last readings."""
    names = {name for found in now.current.notices if found.code == "replaced-since" for name in found.values["assets"]}
    layout, lives = model.card.layout, now.observed.lives
    lives = lives[(lives["unit"] + ("/" + lives["component"]).where(lives["component"] != "", "")).isin(names)]
    lives = lives.drop_duplicates(["unit", "component"], keep="last")
    ends = lives["end"].to_numpy(float)
    moments = {"read_at": ends / Clock.of(layout).pace, "first_read": lives["unit"].map(first_read)}
    return list(lives[["unit", "component"]].assign(time=layout.shown_time(ends), **moments).to_dict("records"))


def _with_own_columns(
    frame: pd.DataFrame, model: LoadedModel, ahead: DemandForecast, edges: list[float], now: Current
) -> pd.DataFrame:
    units, frame, pace = ahead.assessment.fleet, pd.DataFrame(frame), Clock.of(model.card.layout).pace
    frame.attrs = {}
    first, last = (units.times(steps) / pace for steps in (units.firsts, units.lasts))
    beside = units.list_names | {
        "position": np.arange(len(units)),
        "began": first,
        "read_at": last,
        "date": last if now.as_of is None else np.full(len(units), now.as_of / pace),
        **chance_columns(ahead, edges),
    }
    ranked, _ = best_jobs(frame, len(frame), model.card, now.assets)
    for columns in (pd.DataFrame(beside), ranked[["unit", "component", "saving"]]):
        frame = frame.merge(columns, how="left", on=["unit", "component"])
    return frame


def _changes(rows: pd.DataFrame, last_time: RecordedList | None) -> np.ndarray:
    """ "new" where a unit now needs a job and then did not, and "worse" where it is more urgent in any other way."""
    if last_time is None:
        return np.full(len(rows), "")
    then = rows[["unit", "component"]].merge(last_time.scored.rows, how="left")
    rank = {action: position for position, action in enumerate(ACTIONS)}
    now, before = rows["action"].map(rank), then["action"].map(rank).fillna(rank["keep running"])
    in_service, needs_a_job = now != rank["failed"], now <= rank["plan"]
    likelier = rows["p_fail"] > np.maximum(_WORSE_TIMES * then["p_fail"], then["p_fail"] + _WORSE_BY)
    is_new = in_service & needs_a_job & (before > rank["plan"])
    return np.select([is_new, in_service & ((now < before) | likelier)], ["new", "worse"], "")
