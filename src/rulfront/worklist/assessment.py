"""What a model makes of each unit: its forecast as of the date, the action, and when that is due."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import fleet_histories
from rulfront.ingest.current import Current
from rulfront.metrics import Scale
from rulfront.survival.calibration import check_level, interval
from rulfront.worklist.actions import ACTIONS, Forecasts, actions, crossing_threshold
from rulfront.worklist.alerts import UnitFlags, is_quiet, silences, unit_warnings
from rulfront.worklist.due import time_to_due
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.outlook import Outlook
from rulfront.worklist.states import LifeStates

# Predictions approach the cap without reaching it; from this share of it on, they mean "at least".
_AT_CAP = 0.97


@dataclass(frozen=True)
class PredictOptions:
    """The options of `predict`, but for the data's."""

    history: bool = False
    horizon: float | None = None
    level: float = 0.9
    jobs: int | None = None

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.jobs is not None and (self.jobs < 1 or self.history):
            raise InputError("--jobs must be 1 or more, and cannot go with --history.")

    def horizon_for(self, card: Card) -> float:
        horizon = Scale(card.cap).critical if self.horizon is None else self.horizon
        if not 0 <= horizon < card.cap:
            raise InputError(
                f"--horizon must be 0 or more, and under the cap of {card.cap:g} {card.layout.time_unit}, which is as "
                "far as forecasts reach."
            )
        return horizon


@dataclass(frozen=True)
class Assessment:
    """What a model makes of some `steps` of a fleet. The `warnings` go by unit, and the other arrays by step."""

    states: LifeStates
    steps: np.ndarray
    owner: np.ndarray
    latest: np.ndarray
    outlook: Outlook
    forecasts: Forecasts
    high: np.ndarray
    at_least: np.ndarray
    quiet: np.ndarray
    ranked_up: np.ndarray
    action: np.ndarray
    wait: np.ndarray
    warnings: np.ndarray

    @property
    def fleet(self) -> Fleet:
        return self.states.fleet


def assess(model: LoadedModel, states: LifeStates, current: Current, asked: PredictOptions) -> Assessment:
    card, horizon, fleet = model.card, asked.horizon_for(model.card), states.fleet
    steps = np.arange(len(fleet.age)) if asked.history else fleet.lasts
    owner = fleet.owner[steps]
    latest = steps == fleet.lasts[owner]
    in_service = latest & ~fleet.failed[owner]
    silence = silences(fleet, current.as_of)[owner]
    quiet = in_service & is_quiet(silence, card) & (current.as_of is not None or card.layout.date_unit is not None)
    # A model of format 1 gives the list that it always gave, unless it is asked for a date.
    ranked_up = quiet & (card.format > 1 or current.as_of is not None)
    elapsed = silence * in_service * (current.as_of is not None)

    rul, crossed = states.by_step["rul"][steps], states.by_step["crossed"][steps]
    histories = fleet_histories(fleet, card.cap)[steps]
    outlook = Outlook(model.calibration, card.cap, rul, histories, elapsed)
    low, high = interval(model.calibration, rul, histories, asked.level)
    age = fleet.age[steps] + elapsed
    as_read = Forecasts(age, histories, rul, crossed, low, outlook.chance(horizon), latest & ~in_service)
    rul, low, high = outlook.carried(low, high, asked.level)
    forecasts = replace(as_read, rul=rul, low=low)
    quiet_since = quiet & (elapsed > 0)
    action = _actions_on_the_date(model, as_read, forecasts, quiet_since, horizon)
    wait = time_to_due(model, forecasts, action, rul < _AT_CAP * card.cap)

    # With no feed, suspect readings, or none from a sensor that the model relies on, a unit must not look healthy.
    unread = states.by_step["unread"][steps]
    lacks_sensor = unread.any(axis=1)
    recovered = crossed & (as_read.rul > crossing_threshold(model))
    flags = UnitFlags(ranked_up[latest], recovered[latest], unread[latest], states.by_life["repeats"], current.doubts)
    warnings, has_suspect_readings = unit_warnings(model, fleet, flags)
    needs_watching = lacks_sensor | ranked_up | (has_suspect_readings[owner] & latest)
    has_no_range = lacks_sensor | quiet_since
    least_chance = lacks_sensor * model.calibration.usual_chance(horizon)
    return Assessment(
        states=states,
        steps=steps,
        owner=owner,
        latest=latest,
        outlook=outlook,
        forecasts=replace(
            forecasts, low=np.where(has_no_range, 0, low), chance=np.maximum(forecasts.chance, least_chance)
        ),
        high=np.where(has_no_range, card.cap, high),
        at_least=(rul >= _AT_CAP * card.cap) & ~has_no_range,
        quiet=quiet,
        ranked_up=ranked_up,
        action=np.where(needs_watching, np.minimum(action, ACTIONS.index("monitor")), action),
        wait=wait,
        warnings=warnings,
    )


def _actions_on_the_date(
    model: LoadedModel, as_read: Forecasts, carried: Forecasts, quiet: np.ndarray, horizon: float
) -> np.ndarray:
    """A quiet unit may have stopped running, so time alone does not order its replacement."""
    action = actions(model, carried, horizon)
    guessed = quiet & (actions(model, as_read, horizon) != ACTIONS.index("replace"))
    return np.where(guessed, np.maximum(action, ACTIONS.index("plan")), action)
