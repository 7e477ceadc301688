"""What a model makes of each unit: its forecast as of the date, the action, and when that is due."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import fleet_histories
from rulfront.ingest.current import Current
from rulfront.metrics import Scale
from rulfront.survival.calibration import check_level
from rulfront.survival.curves import Curve
from rulfront.worklist.actions import ACTIONS, Forecasts, actions
from rulfront.worklist.alerts import UnitFlags, is_long_silent, is_quiet, last_seen, silences, unit_warnings
from rulfront.worklist.due import time_to_due
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.outlook import at_pace, carried, own_paces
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
    forecasts: Forecasts
    high: np.ndarray
    at_least: np.ndarray
    quiet: np.ndarray
    silent: np.ndarray
    in_alert: np.ndarray
    # The time on the clock that each forecast speaks from.
    now: np.ndarray
    action: np.ndarray
    wait: np.ndarray
    warnings: np.ndarray

    @property
    def fleet(self) -> Fleet:
        return self.states.fleet

    @property
    def counted(self) -> np.ndarray:
        """[units]: those whose failures and spares are to be expected."""
        return ~self.fleet.failed & ~self.silent[self.latest]


def assess(model: LoadedModel, states: LifeStates, current: Current, asked: PredictOptions) -> Assessment:
    card, horizon, fleet = model.card, asked.horizon_for(model.card), states.fleet
    steps = np.arange(len(fleet.age)) if asked.history else fleet.lasts
    owner = fleet.owner[steps]
    latest = steps == fleet.lasts[owner]
    in_service = latest & ~fleet.failed[owner]
    silence = silences(fleet, current)[owner]
    quiet = in_service & is_quiet(silence, card) & (current.as_of is not None or card.layout.date_unit is not None)
    silent = quiet & is_long_silent(silence, card)
    elapsed = silence * in_service * (current.as_of is not None)
    read_at = fleet.times(steps)
    seen_at = np.where(latest, last_seen(fleet, current)[owner], read_at)
    pace = own_paces(fleet, card.cap)[owner] if card.layout.own_meter else np.ones(len(steps))

    def read_off(curves: Curve, age: np.ndarray) -> tuple[Forecasts, np.ndarray]:
        low, high = calibration.interval(curves, history, np.where(age_known, age, np.nan), asked.level)
        chance, alarmed = 1 - curves.survival(horizon), states.by_step["alarmed"][steps]
        return Forecasts(age, age_known, curves, low, chance, latest & ~in_service, alarmed, pace), high

    calibration, age, age_known = model.calibration, fleet.age[steps] + elapsed * pace, fleet.age_known[owner]
    history = fleet_histories(fleet, card.cap)[steps]
    surviving = (states.by_step if asked.history else states.by_life)["survival"]
    at_reading = at_pace(Curve(calibration.horizons, surviving, states.by_step["rul"][steps]), pace)
    forecasts, high = read_off(carried(at_reading, elapsed, np.where(age_known, age, np.nan), calibration), age)
    rul, low = forecasts.rul, forecasts.low
    quiet_since = quiet & (elapsed > 0)
    action = actions(model, forecasts, horizon)
    if quiet_since.any():
        # A quiet unit may have stopped running, so time alone does not order its replacement.
        was_marked = actions(model, read_off(at_reading, age)[0], horizon) == ACTIONS.index("replace")
        action = np.where(quiet_since & ~was_marked, np.maximum(action, ACTIONS.index("plan")), action)
    action = np.where(silent, np.maximum(action, ACTIONS.index("inspect")), action)
    wait = time_to_due(model, forecasts, action, rul < _AT_CAP * card.cap)

    # With no feed, suspect readings, or none from a sensor that the model relies on, a unit must not look healthy.
    unread = states.by_step["unread"][steps]
    lacks_sensor = unread.any(axis=1)
    jumped = states.by_step["jumped"][steps]
    in_alert = states.by_step["in alert"][steps]
    action = np.where(jumped | in_alert, np.minimum(action, ACTIONS.index("inspect")), action)
    flags = UnitFlags(
        quiet[latest],
        silent[latest],
        (seen_at - read_at > card.usual_step / 2)[latest],
        jumped[latest],
        unread[latest],
        states.by_life["repeats"],
        current.doubts,
    )
    warnings, has_suspect_readings = unit_warnings(model, fleet, flags)
    needs_watching = lacks_sensor | quiet | (has_suspect_readings[owner] & latest)
    has_no_range = lacks_sensor | quiet_since
    least_chance = lacks_sensor * model.calibration.usual_chance(horizon)
    return Assessment(
        states=states,
        steps=steps,
        owner=owner,
        latest=latest,
        forecasts=replace(
            forecasts, low=np.where(has_no_range, 0, low), chance=np.maximum(forecasts.chance, least_chance)
        ),
        high=np.where(has_no_range, card.cap, high),
        at_least=(rul >= _AT_CAP * card.cap) & ~has_no_range,
        quiet=quiet,
        silent=silent,
        in_alert=in_alert,
        now=seen_at + elapsed,
        action=np.where(needs_watching, np.minimum(action, ACTIONS.index("monitor")), action),
        wait=np.where(silent, np.nan, wait),
        warnings=warnings,
    )
