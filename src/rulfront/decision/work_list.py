"""Predict for a fleet, and turn the predictions into a work list."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.decision.alerts import unit_warnings
from rulfront.decision.model import Model
from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet, in_pieces, last_steps
from rulfront.metrics import HEALTH_CLASSES
from rulfront.phrases import counted, listing
from rulfront.readers.sources import Data, current_fleet
from rulfront.tables.read import TableLike

# Predictions approach the cap without reaching it; from this share of it on, they mean "at least".
_AT_CAP = 0.97


def work_list(
    model: Model, data: Data, history: bool, horizon: float | None, level: float, events: TableLike | None
) -> pd.DataFrame:
    card, scale, calibration = model._card, model._scale, model._calibration
    horizon = scale.critical if horizon is None else horizon
    if not 0 <= horizon < card.cap:
        raise InputError(
            f"--horizon must be 0 or more, and under the cap of {card.cap:g}, beyond which nothing is known."
        )
    calibration.bounds(level)
    fleet, noticed = current_fleet(data, card.layout, events)
    fleet = _aligned(fleet, model)
    rul, warnings = predict_fleet(model, fleet, history)
    low, high = calibration.interval(rul, level)
    chance, health = calibration.failure_chance(rul, horizon), scale.health(rul)

    steps = np.arange(len(rul)) if history else last_steps(fleet)
    owner = np.repeat(np.arange(len(fleet)), fleet.lengths)[steps]
    latest = np.isin(steps, last_steps(fleet))
    # With no policy, act when waiting for one more reading could leave less than the lead time.
    due = rul <= card.policy["threshold"] if card.policy else low <= card.lead_time + card.usual_step
    actions = {
        "failed": fleet.failed[owner] & latest,
        "replace": due,
        "plan": (health == 2) | (chance >= 0.1),
        "monitor": health == 1,
    }
    origins = np.array([unit.origin for unit in fleet.units])
    frame = pd.DataFrame(
        {
            "unit": np.array([unit.id for unit in fleet.units], object)[owner],
            "time": card.layout.shown_time(fleet.stacked("age")[steps] + origins[owner]),
            "rul": rul,
            "rul_low": low,
            "rul_high": high,
            "p_fail": chance,
            "health": np.array(HEALTH_CLASSES, object)[health],
            "action": np.array([*actions, "keep running"], object)[np.select(list(actions.values()), range(4), 4)],
            "warnings": np.where(latest, np.array(warnings, object)[owner], ""),
            "at_least": rul >= _AT_CAP * card.cap,
        }
    )
    frame = frame.iloc[np.lexsort((steps, owner, rul[latest][owner], fleet.failed[owner]))].reset_index(drop=True)
    notices = [
        *map(str, noticed),
        f"Times are in {card.layout.time_unit}. Intervals are at {100 * level:g}%, and p_fail is the chance of failing "
        f"within {horizon:g}. RUL is capped at {card.cap:g}, so a value there means at least that.",
    ]
    if not calibration.supports(level):
        notices.append(
            f"Too few failures to calibrate: {counted(card.failures, 'held-out failure')} cannot vouch for "
            f"{100 * level:g}%. The intervals only show the errors seen, and p_fail is rough."
        )
    frame.attrs["notices"] = notices
    return frame


def predict_fleet(model: Model, fleet: Fleet, history: bool) -> tuple[np.ndarray, list[str]]:
    """The ensemble's RUL at each unit's last step, or at every step, and each unit's warnings."""
    normaliser, warnings = model._members[0].encoder.normaliser, []
    for units, _ in in_pieces(fleet, None):
        warnings += unit_warnings(units, normaliser, normaliser.apply(units), model._card)
    steps = None if history else last_steps(fleet)
    return np.mean([member.predict(fleet, steps).rul for member in model._members], axis=0, dtype=float), warnings


def _aligned(fleet: Fleet, model: Model) -> Fleet:
    """The fleet with the model's own channels, in its order."""
    sensors, settings = model._card.layout.sensors, model._card.layout.setting_names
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
