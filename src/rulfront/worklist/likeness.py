"""How units read just now: which past lives once read alike, and whether the whole fleet has moved since training."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulfront.features.scan import Scan
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.unit import Unit
from rulfront.worklist.alerts import latest_rows
from rulfront.worklist.model.file import LoadedModel

# A present reading is the mean over this share of the cap.
_PRESENT, _MOST_ROWS = 0.04, 30
_MOST_LIVES, _MOMENTS_A_LIFE = 400, 24
_MOST_NAMED = 3
# One wild sensor must not decide alone.
_FURTHEST = 5.0
# A sensor has moved if the fleet's median is this many of its standard deviations from that of healthy training units.
_MOVED, _FEWEST_FOR_DRIFT = 1.5, 10


def present_states(model: LoadedModel, fleet: Fleet) -> np.ndarray:
    """[units, sensors]: the mean z of each unit's last rows, NaN where a sensor has no reading in them."""
    rows = int(np.clip(_PRESENT * model.card.cap / model.card.usual_step, 1, _MOST_ROWS))
    recent = latest_rows(fleet, rows)
    _, z, _ = model.usual.normaliser.unclipped(Scan(recent))
    owner = recent.owner
    is_present = np.cumsum(recent.lengths)[owner] - np.arange(len(owner)) <= rows
    return pd.DataFrame(z[is_present]).groupby(owner[is_present]).mean().to_numpy(np.float32)


def drift(model: LoadedModel, states: np.ndarray, at_training: Sequence[dict[str, Any]] = ()) -> list[dict[str, Any]]:
    """For each sensor that the model reads: how far the usual unit is from a healthy one in training.

    A fleet that was as worn on the day of training has not moved, which `at_training`, that day's result, can show.
    """
    then = {one["sensor"]: one["shift"] or 0.0 for one in at_training}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        shifts = np.nanmedian(states, axis=0) - model.usual.level
    is_fleet = len(states) >= _FEWEST_FOR_DRIFT
    layout, used = model.card.layout, np.asarray(model.usual.normaliser.scale.any(axis=0))
    return [
        {
            "sensor": sensor,
            "shift": float(shift) if np.isfinite(shift) else None,
            "moved": is_fleet and bool(min(abs(shift), abs(shift - then.get(sensor, 0))) > _MOVED),
        }
        for sensor, shift, is_used in zip(layout.table_sensors, shifts, used, strict=False)
        if is_used
    ]


@dataclass(frozen=True)
class PastLives:
    """Moments of the training lives. `moments` has unit, component, life, time, left and failed; `states` their z."""

    moments: pd.DataFrame
    states: np.ndarray

    @staticmethod
    def of(model: LoadedModel, fleet: Fleet) -> "PastLives":
        """In a large fleet, half are of failed lives, however few those are."""
        halves = (spaced(np.flatnonzero(fleet.failed == failed), _MOST_LIVES // 2) for failed in (True, False))
        rows, cut = [], list[Unit]()
        for life in np.concatenate(list(halves)).tolist():
            unit = fleet.unit(life)
            # The last rows of a life that goes on tell nothing of what follows.
            told = np.flatnonzero(unit.remaining > (0 if unit.failed else _PRESENT * model.card.cap))
            for step in spaced(told, _MOMENTS_A_LIFE).tolist():
                about = unit.asset or unit.id, unit.component or "", life
                rows.append((*about, unit.origin + unit.age[step], unit.remaining[step], unit.failed))
                cut.append(_up_to(unit, step, str(len(cut))))
        moments = pd.DataFrame(rows, columns=["unit", "component", "life", "time", "left", "failed"])
        states = present_states(model, fleet.with_units(cut)) if cut else np.empty((0, len(fleet.sensors)))
        return PastLives(moments, np.nan_to_num(states).clip(-_FURTHEST, _FURTHEST))

    def nearest(self, state: np.ndarray, unit: str, component: str) -> list[dict[str, Any]]:
        """The closest moment of each of the closest lives, of the same component on other units."""
        read = np.isfinite(state)
        if not read.any():
            return []
        distance = np.square(self.states[:, read] - state[read].clip(-_FURTHEST, _FURTHEST)).sum(axis=1)
        found: dict[int, dict[str, Any]] = {}
        for position in np.argsort(distance):
            moment = self._records[position]
            if moment["component"] == component and moment["unit"] != unit:
                found.setdefault(moment["life"], moment)
            if len(found) == _MOST_NAMED:
                break
        return list(found.values())

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        return list(self.moments.to_dict("records"))


def _up_to(unit: Unit, step: int, name: str) -> Unit:
    rows = slice(max(step + 1 - _MOST_ROWS, 0), step + 1)
    return replace(unit, id=name, age=unit.age[rows], readings=unit.readings[rows], settings=unit.settings[rows])
