"""All that the units' pages draw, worked out once with each list so that a page has only to look it up."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rulfront.fleet.conditions import spaced
from rulfront.replay.observed import ObservedLives
from rulfront.server.clock import Clock
from rulfront.server.lists.list_history import ListHistory
from rulfront.worklist.assessment import Assessment
from rulfront.worklist.demand import horizons_of
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.outline import is_looked_back_on
from rulfront.worklist.states import LifeStates

MOST_LOOKED_BACK_ON = 300
_BAND = (0.05, 0.95)
# The band is of readings whose RUL was at least this share of the cap, or else of the better half.
_SOUND = 0.9


def unit_details(
    model: LoadedModel, assessment: Assessment, rows: pd.DataFrame, history: ListHistory, record: ObservedLives
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Arrays by the units' positions in the judged fleet, with times as moments; and the rest, as JSON."""
    layout, fleet, pace = model.card.layout, assessment.fleet, Clock.of(model.card.layout).pace
    times = fleet.times()
    rul = assessment.states.by_step["rul"]
    is_sound = (rul >= min(_SOUND * model.card.cap, np.median(rul))) & ~fleet.failed[fleet.owner]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        band = np.nanquantile(spaced(fleet.readings[is_sound if is_sound.any() else ...], 50_000), _BAND, axis=0)
    urgent = rows["position"].to_numpy()[:MOST_LOOKED_BACK_ON]
    back, stored = _looking_back(assessment.states.take(urgent)), _as_stored(rows, history)
    back[..., 0] /= pace
    stored[..., 0] /= pace
    arrays = {
        "times": times / pace,
        "readings": fleet.readings,
        "bounds": fleet.offsets,
        "steps": assessment.states.by_step["number"][fleet.lasts] + 1,
        "band": band,
        "offsets": np.array([layout.offsets.get(sensor, 0.0) for sensor in fleet.sensors]),
        "back": back,
        "stored": stored,
        "usual": np.array([model.calibration.usual_chance(horizon) for horizon in horizons_of(model.card.cap)]),
        "age": np.where(fleet.age_known, assessment.forecasts.age, np.nan),
    }
    return arrays, {
        "sensors": [] if layout.life_table else list(fleet.sensors),
        "endings": _endings(record, assessment, pace),
    }


def _looking_back(states: LifeStates) -> np.ndarray:
    """[units, points, 4]: the time, and the RUL and its range that this model gave for the rows up to then."""
    fleet, numbers = states.fleet, states.by_step["number"]
    steps = np.flatnonzero(is_looked_back_on(numbers, numbers[fleet.lasts][fleet.owner] + 1))
    rul, owner = states.by_step["rul"][steps], fleet.owner[steps]
    points = np.column_stack([fleet.times(steps), rul, states.by_step["range"][steps]])
    # A unit with fewer points repeats its last.
    counts = np.bincount(owner)
    return points[(np.cumsum(counts) - counts)[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)]


def _as_stored(rows: pd.DataFrame, history: ListHistory) -> np.ndarray:
    """[units, lists, 4]: the date, RUL and range on each list on record; NaN where it lacked the unit."""
    names = zip(rows["unit"].tolist(), rows["component"].tolist(), strict=True)
    position_of = dict(zip(names, rows["position"].tolist(), strict=True))
    # The last row takes those that are no longer listed.
    found = np.full((len(rows) + 1, len(history.lists), 4), np.nan)
    for number, stored in enumerate(history.lists):
        then = stored.columns
        positions = [position_of.get(name, -1) for name in zip(then["unit"], then["component"], strict=True)]
        found[positions, number] = np.column_stack([then[name] for name in ("date", "rul", "rul_low", "rul_high")])
    return found[:-1]


def _endings(record: ObservedLives, assessment: Assessment, pace: float) -> list[list[Any]]:
    """Each life that is over, by the tables or by hand: its unit, component, end and whether it failed."""
    lives = record.lives
    listed = list(zip(*assessment.fleet.list_names.values(), strict=True))
    is_latest = ~lives.duplicated(["unit", "component"], keep="last")
    goes_on = is_latest & ~lives["failed"] & pd.MultiIndex.from_frame(lives[["unit", "component"]]).isin(listed)
    over = lives[~goes_on]
    return [[life.unit, life.component, life.end / pace, bool(life.failed)] for life in over.itertuples()]
