"""Forecasts carried from a unit's last reading to a later date.

Taking the time off the RUL would be right only for a unit whose end is in sight. One that fails at any age is no
nearer its end for having run another week. So each moves along its own survival curve.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.survival.calibration import Calibrated

_POINTS = 64
# Curves are read up to this share of the cap. Beyond, the hazard is that from the second share on, or the fleet's.
_READ_TO, _TAIL_FROM = 0.95, 0.75
# A unit that was more likely than this to fail in the meantime is overdue, and gains nothing by having lasted.
_OVERDUE = 0.5


@dataclass(frozen=True)
class Outlook:
    """For steps with the forecasts `rul`, each of which lies `elapsed` before the date."""

    calibration: Calibrated
    cap: float
    rul: np.ndarray
    history: np.ndarray
    elapsed: np.ndarray

    def chance(self, horizon: float) -> np.ndarray:
        """Of failing within the horizon after the date. Time without readings never lowers it."""
        chance = self.calibration.failure_chance(self.rul, self.history, horizon)
        if self._moved.any():
            chance[self._moved] = np.maximum(chance[self._moved], 1 - self._from_date(np.array([horizon]))[:, 0])
        return chance

    def carried(self, low: np.ndarray, high: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The RUL and the ends of its interval, as of the date."""
        rul, low, high, moved = self.rul.copy(), low.copy(), high.copy(), self._moved
        if not moved.any():
            return rul, low, high
        horizons, elapsed = np.linspace(0, self.cap, _POINTS), self.elapsed[moved]
        now, then = self._from_date(horizons), self._survival(np.tile(horizons, (len(elapsed), 1)))
        rul[moved] *= np.minimum(np.trapezoid(now, axis=1) / np.maximum(np.trapezoid(then, axis=1), 1e-12), 1)
        # An end at the cap stands for "or more", so time is not simply taken off it.
        by_curve = self.cap * np.mean(now >= (1 + level) / 2, axis=1)
        low[moved] = np.where(low[moved] < 0.999 * self.cap, low[moved] - elapsed, by_curve)
        high[moved] = np.where(high[moved] < 0.999 * self.cap, high[moved] - elapsed, high[moved])
        return rul, np.clip(low, 0, rul), np.maximum(high, rul)

    @cached_property
    def _moved(self) -> np.ndarray:
        return self.elapsed > 1e-9 * self.cap

    @cached_property
    def _curves(self) -> tuple[np.ndarray, np.ndarray]:
        """The survival [moved steps, points] from each reading, and the hazard past its end."""
        horizons = np.linspace(0, _READ_TO * self.cap, _POINTS)
        rul, history = self.rul[self._moved], self.history[self._moved]
        own = 1 - np.column_stack([self.calibration.failure_chance(rul, history, horizon) for horizon in horizons])
        usual = 1 - np.array([self.calibration.usual_chance(horizon) for horizon in horizons])

        def hazard(surviving: np.ndarray, start: int) -> np.ndarray:
            logs = np.log(np.maximum(surviving[..., [start, -1]], 1e-9))
            return (logs[..., 0] - logs[..., 1]) / (horizons[-1] - horizons[start])

        tail = int(_TAIL_FROM / _READ_TO * _POINTS)
        return own, np.maximum(hazard(own, tail), max(hazard(usual, tail), hazard(usual, 0)))

    def _survival(self, times: np.ndarray) -> np.ndarray:
        """[moved steps, k]: the survival at these `times` after the reading."""
        curves, hazard = self._curves
        end = _READ_TO * self.cap
        position = np.minimum(times / end, 1) * (_POINTS - 1)
        before = np.minimum(position.astype(int), _POINTS - 2)
        left, right = (np.take_along_axis(curves, before + step, axis=1) for step in (0, 1))
        return (left + (position - before) * (right - left)) * np.exp(-hazard[:, None] * np.maximum(times - end, 0))

    def _from_date(self, horizons: np.ndarray) -> np.ndarray:
        elapsed = self.elapsed[self._moved, None]
        return self._survival(elapsed + horizons) / np.maximum(self._survival(elapsed), 1 - _OVERDUE)
