"""The calibration of a model of format 1 or 2: life tables alone, and ranges that go with the predicted RUL."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rulfront.notices import notice
from rulfront.predictors.contract import prefixed, under
from rulfront.survival.calibration import Calibration, tails
from rulfront.survival.curves import Curve
from rulfront.survival.history import History
from rulfront.survival.life_table import LifeTable

_HORIZONS = np.linspace(0, 1, 126)
# Predicted values [knots], and the range at each [2, knots].
Bounds = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class StoredCalibration(Calibration):
    """`bounds` takes a History and a level."""

    bounds: Callable[[int, float], Bounds] = field(kw_only=True)

    def interval(
        self, curves: Curve, history: np.ndarray, age: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        ends = np.empty((2, len(history)))
        for kind in np.unique(history).tolist():
            knots, bounds = self.bounds(kind, level)
            ends[:, history == kind] = [np.interp(curves.rul[history == kind], knots, bound) for bound in bounds]
        return np.minimum(ends[0], curves.rul), np.maximum(ends[1], curves.rul)


def upgraded(
    arrays: dict[str, np.ndarray], about: dict[str, Any]
) -> tuple[dict[str, np.ndarray], dict[str, Any], Calibration]:
    """The file's content as the current format has it, and its calibration."""
    about = about | {"every": max(about.get("every", 0), about["usual_step"]), "curves": []}
    if about["format"] == 2:
        return arrays, about, _calibration_2(under("calibration.", arrays), about)
    network = {key: about[key] for key in ("backbone", "distribution", "cap", "nasa_weight")}
    renamed = prefixed("usual.", under("0.encoder.", arrays))
    for member in range(about["members"]):
        renamed |= prefixed(f"member.{member}.", under(f"{member}.", arrays))
    members = [{"kind": "network/1", "about": network}] * about["members"]
    changes = {"members": members, "notices": [asdict(notice("format-1-model"))]}
    return renamed, about | changes, _calibration_1(arrays["knots"], arrays["quantiles"], about)


def _calibration_1(knots: np.ndarray, quantiles: np.ndarray, about: dict[str, Any]) -> Calibration:
    """It had even `quantiles` [knots, levels] of the capped RUL, whatever a unit's history."""
    cap, failures = about["cap"], about["failures"]
    horizons, grid = _HORIZONS * cap, np.linspace(0, knots[-1], 501)
    on_grid = np.array([np.interp(grid, knots, column) for column in quantiles.T])
    chances = np.array([(on_grid <= horizon).mean(axis=0) for horizon in np.minimum(horizons[1:], cap * (1 - 1e-6))]).T
    falling = (np.minimum.accumulate(chances) + np.maximum.accumulate(chances[::-1])[::-1]) / 2
    table = LifeTable(grid, horizons, np.insert(1 - falling, 0, 1, axis=1))
    # The fleet's own risk was not recorded, so no unit stands out from it.
    usual = Curve.with_mean(horizons, np.zeros((1, len(horizons))))
    sound, bounds = table.curves(horizons[-1:]), partial(_bounds_1, knots, quantiles, failures)
    return StoredCalibration([table] * len(History), usual, sound, failures, cap, about["usual_step"], bounds=bounds)


def _bounds_1(knots: np.ndarray, quantiles: np.ndarray, failures: int, history: int, level: float) -> Bounds:
    tail = max(1 - level * (1 + 1 / max(failures, 1)), 0) / 2
    levels = np.linspace(0, 1, quantiles.shape[1])
    return knots, np.array([np.interp([tail, 1 - tail], levels, row) for row in quantiles]).T


def _calibration_2(arrays: dict[str, np.ndarray], about: dict[str, Any]) -> Calibration:
    """Its curves counted the row on which a unit failed."""
    horizons, failures = _HORIZONS * about["cap"], about.get("imagined") or about["failures"]

    def table(name: str) -> LifeTable:
        survival = arrays[f"{name}.lasting"] / np.maximum(arrays[f"{name}.lasting"][:, :1], 1e-12)
        return LifeTable(arrays[f"{name}.knots"], horizons, np.maximum.accumulate(survival))

    tables = [table(f"history_{history.value}") for history in History]
    usual, sound = (one.curves(horizons[-1:]) for one in (table("usual"), tables[0]))
    reach, bounds = arrays["reach"].item(), partial(_bounds_2, arrays, horizons, failures)
    return StoredCalibration(tables, usual, sound, failures, reach, about["usual_step"], bounds=bounds)


def _bounds_2(arrays: dict[str, np.ndarray], horizons: np.ndarray, failures: int, history: int, level: float) -> Bounds:
    curves = Curve.with_mean(horizons, arrays[f"history_{history}.lasting"])
    below, above = tails(curves.surviving[:, -1], level, failures, 1.0)
    low = np.minimum(curves.quantile(below), arrays["reach"].item())
    return arrays[f"history_{history}.knots"], np.array([low, curves.quantile(1 - above)])
