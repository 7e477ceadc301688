"""Predict for a fleet, and turn the predictions into a work list."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulfront.decision.actions import ACTIONS, Forecasts, actions, remembers_crossings
from rulfront.decision.alerts import unit_warnings, unread
from rulfront.decision.calibration import Calibration, check_level, interval
from rulfront.decision.model_file import Served
from rulfront.decision.reasons import reasons
from rulfront.decision.resemblance import resemblances, similarity_members
from rulfront.errors import InputError
from rulfront.fleet.evidence import fewest_for_interval
from rulfront.fleet.fleet import Fleet, in_pieces, last_steps
from rulfront.fleet.histories import fleet_histories
from rulfront.metrics import HEALTH_CLASSES, Scale
from rulfront.notices import Notice, Severity, notice
from rulfront.phrases import listing
from rulfront.readers.layout import Layout
from rulfront.readers.sources import Data, current_fleet

# Predictions approach the cap without reaching it; from this share of it on, they mean "at least".
_AT_CAP = 0.97
# A tenth of the units are expected past `seldom_older`. This share of at least this many shows an older fleet.
_MANY_OLDER, _ENOUGH_UNITS = 0.35, 10
# Reasons are sought for forecasts under this share of the cap, and each takes several more forecasts.
_SHORTENED, _MOST_EXPLAINED = 0.99, 500
_WHOLE_FLEET, _FAR_SICKER = 100, 4


def work_list(
    model: Served, data: Data | None, options: Mapping[str, Any], history: bool, horizon: float | None, level: float
) -> pd.DataFrame:
    card, scale = model.card, Scale(model.card.cap)
    horizon = scale.critical if horizon is None else horizon
    if not 0 <= horizon < card.cap:
        raise InputError(
            f"--horizon must be 0 or more, and under the cap of {card.cap:g}, beyond which nothing is known."
        )
    check_level(level)
    fleet, noticed = current_fleet(data, card.layout, **options)
    fleet = _aligned(fleet, card.layout)
    steps = np.arange(fleet.lengths.sum()) if history else last_steps(fleet)
    owner = np.repeat(np.arange(len(fleet)), fleet.lengths)[steps]
    latest = steps == last_steps(fleet)[owner]

    rul, lowest = _ruls(model, fleet, steps)
    age, histories = fleet.stacked("age")[steps], fleet_histories(fleet, card.cap)[steps]
    low, high = interval(model.calibration, rul, histories, level)
    chance = model.calibration.failure_chance(rul, histories, horizon)
    action = actions(model, Forecasts(age, histories, rul, lowest, low, chance, fleet.failed[owner] & latest), horizon)
    # Without the sensors that the model relies on, a unit must not look healthy.
    blind = unread(fleet, card)[steps].any(axis=1)
    low, high = np.where(blind, 0, low), np.where(blind, card.cap, high)
    chance = np.where(blind, np.maximum(chance, model.calibration.usual_chance(horizon)), chance)
    action = np.where(blind, np.minimum(action, ACTIONS.index("monitor")), action)
    recovered = np.zeros(len(fleet), bool)
    if card.policy and remembers_crossings(model):
        recovered = (lowest[latest] <= card.policy["threshold"]) & (rul[latest] > card.policy["threshold"])
    origins = np.array([unit.origin for unit in fleet.units])
    frame = pd.DataFrame(
        {
            "unit": np.array([unit.asset if unit.component else unit.id for unit in fleet.units], object)[owner],
            "time": card.layout.shown_time(age + origins[owner]),
            "rul": rul,
            "rul_low": low,
            "rul_high": high,
            "p_fail": chance,
            "health": np.array(HEALTH_CLASSES, object)[scale.health(rul)],
            "action": np.array(ACTIONS, object)[action],
            "warnings": np.where(latest, np.array(unit_warnings(model, fleet, recovered), object)[owner], ""),
            "at_least": (rul >= _AT_CAP * card.cap) & ~blind,
        }
    )
    if card.layout.component_logs:
        frame["component"] = np.array([unit.component for unit in fleet.units], object)[owner]
    can_wait = (action[latest] != ACTIONS.index("replace")) & (card.format > 1)
    urgency = rul[latest][owner], can_wait[owner], fleet.failed[owner]
    explained, omitted = _most_urgent(fleet, rul[latest], can_wait, card.cap)
    for column, texts in _explanations(model, fleet, explained).items():
        frame[column] = np.where(latest, texts[owner], "")
    frame = frame.iloc[np.lexsort((steps, owner, *urgency))].reset_index(drop=True)
    noticed = [
        *noticed,
        *_notices(model, fleet, horizon, level),
        *omitted,
        *_drift(model, chance[latest][~fleet.failed], horizon),
    ]
    frame.attrs["notices"] = [f"Warning: {n}" if n.severity == Severity.CAUTION else str(n) for n in noticed]
    return frame


def predicted_rul(model: Served, fleet: Fleet, steps: np.ndarray | None) -> np.ndarray:
    """The mean over the model's members."""
    parts = [
        np.mean([member.predict(units, wanted).rul for member in model.members], axis=0, dtype=float)
        for units, wanted in in_pieces(fleet, steps)
    ]
    return np.concatenate(parts)


def _ruls(model: Served, fleet: Fleet, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The RUL at the steps, and the value that the policy's threshold is compared with there."""
    if not remembers_crossings(model):
        rul = predicted_rul(model, fleet, steps)
        return rul, rul
    everywhere = predicted_rul(model, fleet, None)
    lowest = [np.minimum.accumulate(own) for own in np.split(everywhere, np.cumsum(fleet.lengths)[:-1])]
    return everywhere[steps], np.concatenate(lowest)[steps]


def _most_urgent(fleet: Fleet, rul: np.ndarray, can_wait: np.ndarray, cap: float) -> tuple[np.ndarray, list[Notice]]:
    """The positions of the units to explain: those whose forecasts are short at all, as far as the limit allows."""
    order = np.lexsort((rul, can_wait, fleet.failed))
    short = order[(rul[order] < _SHORTENED * cap) | ~can_wait[order]]
    omitted = [notice("reasons-limited", units=_MOST_EXPLAINED)] if len(short) > _MOST_EXPLAINED else []
    return short[:_MOST_EXPLAINED], omitted


def _explanations(model: Served, fleet: Fleet, explained: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of text, with a cell for every unit."""
    similar = similarity_members(model.members)
    columns = {name: np.full(len(fleet), "", object) for name in (["reasons", "resembles"] if similar else ["reasons"])}
    if not len(explained):
        return columns
    units = fleet.take(explained)
    # A model that is not shown to gain from the sensors would give noise for reasons.
    if not any(found.code.endswith("no-better-than-age") for found in model.card.notices):
        # The members agree on what they go by, so one speaks for all.
        columns["reasons"][explained] = reasons(
            model.members[0], model.usual, units, model.card.cap, model.card.layout.offsets
        )
    if similar:
        columns["resembles"][explained] = resemblances(similar, units)
    return columns


def _notices(model: Served, fleet: Fleet, horizon: float, level: float) -> list[Notice]:
    card, calibration, percent = model.card, model.calibration, 100 * level
    found = [notice("work-list-units", time_unit=card.layout.time_unit, percent=percent, horizon=horizon, cap=card.cap)]
    found += card.notices
    if card.seldom_older is not None and (running := ~fleet.failed & fleet.age_known).sum() >= _ENOUGH_UNITS:
        older = float(np.mean(fleet.ends[running] > card.seldom_older))
        if older >= _MANY_OLDER:
            found.append(notice("older-than-training", share=older, age=card.seldom_older))
    if isinstance(calibration, Calibration) and horizon > calibration.reach:
        found.append(notice("horizon-past-follow-up", reach=calibration.reach, horizon=horizon))
    if not (calibration.supports(level) or card.imagined):
        needed = fewest_for_interval(level)
        found.append(notice("level-unsupported", failures=card.failures, percent=percent, needed=needed))
    return found


def _drift(model: Served, chances: np.ndarray, horizon: float) -> list[Notice]:
    """A whole fleet that looks far sicker than it was in training is more likely misread."""
    usual = model.calibration.usual_chance(horizon) * len(chances)
    if model.card.imagined or len(chances) < _WHOLE_FLEET or chances.sum() < _FAR_SICKER * max(usual, 2):
        return []
    return [notice("sicker-than-training", expected=float(chances.sum()), usual=usual)]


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
