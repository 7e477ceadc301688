"""Survival curves of the RUL, one for each step."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """`surviving` [n, k] is the survival at `horizons` [k], which run from 0 to the cap. It is linear between them."""

    horizons: np.ndarray
    surviving: np.ndarray
    rul: np.ndarray

    @staticmethod
    def with_mean(horizons: np.ndarray, surviving: np.ndarray) -> "Curve":
        """The curve that reports its mean capped RUL, which is the area under it."""
        return Curve(horizons, surviving, np.trapezoid(surviving, horizons, axis=1))

    def survival(self, horizon: float) -> np.ndarray:
        position = float(np.interp(horizon, self.horizons, np.arange(len(self.horizons))))
        before = min(int(position), len(self.horizons) - 2)
        share = position - before
        return (1 - share) * self.surviving[:, before] + share * self.surviving[:, before + 1]

    def mean_beyond(self, outlasted: np.ndarray) -> np.ndarray:
        """[n]: E[min(RUL, cap) | RUL > t] = t + (the area under S from t on) / S(t), for t = `outlasted` [n]."""
        starts = np.maximum(self.horizons[:-1], outlasted[:, None])
        widths = np.maximum(self.horizons[1:] - starts, 0)
        share = widths / np.diff(self.horizons)
        at_starts = share * self.surviving[:, :-1] + (1 - share) * self.surviving[:, 1:]
        area = (widths * (at_starts + self.surviving[:, 1:]) / 2).sum(axis=1)
        reached = (at_starts * (widths > 0)).max(axis=1)
        return np.minimum(outlasted + area / np.maximum(reached, 1e-300), self.horizons[-1])
