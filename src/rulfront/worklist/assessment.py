"""What a model makes of each unit: its forecast as of the date, the action, and when that is due."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import fleet_histories
from rulfront.ingest.from_table import Current
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale
from rulfront.phrases import listing
from rulfront.survival.calibration import check_level, interval
from rulfront.worklist.actions import ACTIONS, Forecasts, actions, remembers_crossings
from rulfront.worklist.alerts import is_quiet, silences, unit_warnings, unread
from rulfront.worklist.due import time_to_due
from rulfront.worklist.forecasting import Earlier, ruls_and_lowest
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.outlook import Outlook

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

    fleet: Fleet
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


def assess(model: LoadedModel, current: Current, asked: PredictOptions, earlier: Earlier | None = None) -> Assessment:
    card, horizon, fleet = model.card, asked.horizon_for(model.card), _aligned(current.fleet, model.card.layout)
    steps = np.arange(len(fleet.age)) if asked.history else fleet.lasts
    owner = fleet.owner[steps]
    latest = steps == fleet.lasts[owner]
    in_service, silence = latest & ~fleet.failed[owner], silences(fleet, current.as_of)[owner]
    quiet = in_service & is_quiet(silence, card) & (current.as_of is not None or card.layout.date_unit is not None)
    # A model of format 1 gives the list that it always gave, unless it is asked for a date.
    heeded = quiet & (card.format > 1 or current.as_of is not None)
    elapsed = silence * in_service * (current.as_of is not None)

    rul, lowest = ruls_and_lowest(model, fleet, steps, {} if earlier is None else earlier)
    histories = fleet_histories(fleet, card.cap)[steps]
    outlook = Outlook(model.calibration, card.cap, rul, histories, elapsed)
    low, high = interval(model.calibration, rul, histories, asked.level)
    age, has_failed = fleet.age[steps] + elapsed, latest & ~in_service
    as_read = Forecasts(age, histories, rul, lowest, low, outlook.chance(horizon), has_failed)
    rul, low, high = outlook.carried(low, high, asked.level)
    forecasts, adrift = replace(as_read, rul=rul, lowest=np.minimum(lowest, rul), low=low), quiet & (elapsed > 0)
    action = _actions_on_the_date(model, as_read, forecasts, adrift, horizon)
    wait = time_to_due(model, forecasts, action, rul < _AT_CAP * card.cap)

    # With no feed, suspect readings, or none from a sensor that the model relies on, a unit must not look healthy.
    blind = unread(fleet, card)[steps].any(axis=1)
    warnings, suspect = unit_warnings(model, fleet, heeded[latest], _recovered(model, as_read)[latest], current.doubts)
    doubtful, unknown = blind | heeded | (suspect[owner] & latest), blind | adrift
    chance = np.where(blind, np.maximum(forecasts.chance, model.calibration.usual_chance(horizon)), forecasts.chance)
    return Assessment(
        fleet=fleet,
        steps=steps,
        owner=owner,
        latest=latest,
        outlook=outlook,
        forecasts=replace(forecasts, low=np.where(unknown, 0, low), chance=chance),
        high=np.where(unknown, card.cap, high),
        at_least=(rul >= _AT_CAP * card.cap) & ~unknown,
        quiet=quiet,
        ranked_up=heeded,
        action=np.where(doubtful, np.minimum(action, ACTIONS.index("monitor")), action),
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


def _recovered(model: LoadedModel, forecasts: Forecasts) -> np.ndarray:
    threshold = model.card.policy["threshold"] if model.card.policy and remembers_crossings(model) else -np.inf
    return (forecasts.lowest <= threshold) & (forecasts.rul > threshold)


def _aligned(fleet: Fleet, layout: Layout) -> Fleet:
    """The fleet with the model's own channels, in its order."""
    sensors, settings = layout.sensors, layout.setting_names
    if (fleet.sensors, fleet.settings) == (sensors, settings):
        return fleet
    names = [*fleet.settings, *fleet.sensors]
    if missing := [f"'{name}'" for name in (*settings, *sensors) if name not in names]:
        raise InputError(f"The model needs the column {listing(missing, 30)}, which this data lacks.")
    columns, units = [names.index(name) for name in (*settings, *sensors)], []
    for unit in fleet.units:
        values = np.c_[unit.settings, unit.readings][:, columns]
        units.append(replace(unit, settings=values[:, : len(settings)], readings=values[:, len(settings) :]))
    return Fleet(units, sensors, settings)
