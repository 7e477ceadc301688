"""All that the units' pages draw, worked out once with each list so that a page has only to look it up."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.histories import fleet_histories
from rulfront.replay.observed import ObservedLives
from rulfront.server.clock import Clock
from rulfront.server.lists.list_history import ListHistory
from rulfront.survival.calibration import interval
from rulfront.worklist.assessment import Assessment
from rulfront.worklist.demand import horizons_of
from rulfront.worklist.forecasting import predicted_rul
from rulfront.worklist.model.file import LoadedModel

MOST_LOOKED_BACK_ON = 300
_MOST_POINTS, _POINTS_BACK = 90, 24
_BAND = (0.05, 0.95)


def unit_details(
    model: LoadedModel, assessment: Assessment, rows: pd.DataFrame, history: ListHistory, record: ObservedLives
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Arrays by the units' positions in the judged fleet, with times as moments; and the rest, as JSON."""
    layout, fleet, pace = model.card.layout, assessment.fleet, Clock.of(model.card.layout).pace
    times, readings, counts = map(
        np.concatenate, zip(*(_thinned(piece) for piece, _ in in_pieces(fleet, None)), strict=True)
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        band = np.nanquantile(readings[spaced(np.arange(len(readings)), 200_000)], _BAND, axis=0)
    urgent = rows["position"].to_numpy()[:MOST_LOOKED_BACK_ON]
    back, stored = _looking_back(model, fleet.take(urgent)), _as_stored(rows, history)
    back[..., 0] /= pace
    stored[..., 0] /= pace
    arrays = {
        "times": times / pace,
        "readings": readings,
        "bounds": np.append(0, np.cumsum(counts)),
        "averaged": -(-fleet.lengths // _MOST_POINTS),
        "band": band,
        "offsets": np.array([layout.offsets.get(sensor, 0.0) for sensor in fleet.sensors]),
        "back": back,
        "stored": stored,
        "usual": np.array([model.calibration.usual_chance(horizon) for horizon in horizons_of(model.card.cap)]),
        "age": np.where(fleet.age_known, assessment.forecasts.age, np.nan),
    }
    return arrays, {"sensors": list(fleet.sensors), "endings": _endings(record, assessment, pace)}


def _thinned(fleet: Fleet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The times and mean readings of runs of rows, counted back from each unit's last, and how many each unit has."""
    owner = fleet.owner
    rows_left = np.cumsum(fleet.lengths)[owner] - np.arange(len(owner)) - 1
    lasts = np.flatnonzero(rows_left % -(-fleet.lengths // _MOST_POINTS)[owner] == 0)
    firsts, readings = np.append(0, lasts[:-1] + 1), fleet.readings
    present = np.add.reduceat(np.isfinite(readings).astype(np.float32), firsts)
    means = np.add.reduceat(np.nan_to_num(readings), firsts) / np.where(present > 0, present, np.nan)
    origins = fleet.origins
    return fleet.age[lasts] + origins[owner[lasts]], means, np.bincount(owner[lasts])


def _looking_back(model: LoadedModel, fleet: Fleet) -> np.ndarray:
    """[units, points, 4]: the time, and the RUL and its range that this model gives for the rows up to then."""
    starts = fleet.firsts
    wanted = starts[:, None] + np.rint(np.outer(fleet.lengths - 1, np.linspace(0, 1, _POINTS_BACK))).astype(int)
    steps, position = np.unique(wanted, return_inverse=True)
    rul = predicted_rul(model, fleet, steps)
    low, high = interval(model.calibration, rul, fleet_histories(fleet, model.card.cap)[steps], 0.9)
    time = fleet.age + np.repeat([unit.origin for unit in fleet.units], fleet.lengths)
    return np.column_stack([time[steps], rul, low, high])[position.reshape(wanted.shape)]


def _as_stored(rows: pd.DataFrame, history: ListHistory) -> np.ndarray:
    """[units, lists, 4]: the date, RUL and range on each list on record; NaN where it lacked the unit."""
    units, columns = rows.sort_values("position")[["unit", "component"]], ["date", "rul", "rul_low", "rul_high"]
    found = np.full((len(units), len(history.lists), 4), np.nan)
    for number, stored in enumerate(history.lists):
        found[:, number] = units.merge(stored.rows, how="left")[columns]
    return found


def _endings(record: ObservedLives, assessment: Assessment, pace: float) -> list[list[Any]]:
    """Each life that is over, by the tables or by hand: its unit, component, end and whether it failed."""
    lives = record.lives
    listed = {(unit.asset if unit.component else unit.id, unit.component or "") for unit in assessment.fleet.units}
    is_latest = ~lives.duplicated(["unit", "component"], keep="last")
    goes_on = is_latest & ~lives["failed"] & pd.MultiIndex.from_frame(lives[["unit", "component"]]).isin(listed)
    over = lives[~goes_on]
    return [[life.unit, life.component, life.end / pace, bool(life.failed)] for life in over.itertuples()]
