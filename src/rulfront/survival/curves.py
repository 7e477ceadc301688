"""Survival curves of the RUL, one for each step."""

from dataclasses import dataclass

import numpy as np

# Limits on the cumulative hazard of one interval, so that nothing is impossible or certain.
HAZARD_LIMITS = (1e-9, 8.0)


@dataclass(frozen=True)
class Curve:
    """`surviving` [n, k] is the survival at `horizons` [k], which run from 0 to the cap. It is linear between them."""

    horizons: np.ndarray
    surviving: np.ndarray
    rul: np.ndarray

    @staticmethod
    def with_mean(horizons: np.ndarray, surviving: np.ndarray) -> "Curve":
        """The curve that reports its mean capped RUL, which is the area under it."""
        widths = np.diff(horizons, prepend=0, append=horizons[-1])
        return Curve(horizons, surviving, surviving @ ((widths[:-1] + widths[1:]) / 2))

    @staticmethod
    def from_hazards(horizons: np.ndarray, hazards: np.ndarray) -> "Curve":
        """From the cumulative hazard of each interval, [n, k - 1]."""
        surviving = np.ones((len(hazards), len(horizons)))
        np.exp(-np.cumsum(hazards, axis=1, dtype=float), out=surviving[:, 1:])
        return Curve.with_mean(horizons, surviving)

    def take(self, which: np.ndarray) -> "Curve":
        return Curve(self.horizons, self.surviving[which], self.rul[which])

    def survival(self, horizon: float) -> np.ndarray:
        return self.at(np.array([horizon]))[:, 0]

    def at(self, times: np.ndarray) -> np.ndarray:
        """[n, m]: the survival at `times`, which are [m], or [n, m] where each step has its own."""
        position = np.interp(times, self.horizons, np.arange(len(self.horizons)))
        before = np.minimum(position.astype(int), len(self.horizons) - 2)
        rows = slice(None) if times.ndim == 1 else np.arange(len(times))[:, None]
        left = self.surviving[rows, before]
        return left + (position - before) * (self.surviving[rows, before + 1] - left)

    def hazards(self, horizons: np.ndarray) -> np.ndarray:
        """[n, intervals]: the cumulative hazard between each of these horizons and the next."""
        surviving = self.at(horizons)
        ratio = surviving[:, 1:] / np.maximum(surviving[:, :-1], 1e-300)
        return (-np.log(np.maximum(ratio, 1e-300))).clip(*HAZARD_LIMITS)

    def quantile(self, levels: float | np.ndarray) -> np.ndarray:
        """[n]: the capped RUL by which each has failed with this chance."""
        failed_by = 1 - self.surviving
        rise = np.maximum(np.diff(failed_by, axis=1), 1e-12)
        passed = np.clip((np.reshape(levels, (-1, 1)) - failed_by[:, :-1]) / rise, 0, 1)
        return np.minimum(passed @ np.diff(self.horizons), self.horizons[-1])

    def mean_beyond(self, outlasted: np.ndarray) -> np.ndarray:
        """[n]: E[min(RUL, cap) | RUL > t] = t + (the area under S from t on) / S(t), for t = `outlasted` [n]."""
        starts = np.maximum(self.horizons[:-1], outlasted[:, None])
        widths = np.maximum(self.horizons[1:] - starts, 0)
        share = widths / np.diff(self.horizons)
        at_starts = share * self.surviving[:, :-1] + (1 - share) * self.surviving[:, 1:]
        area = (widths * (at_starts + self.surviving[:, 1:]) / 2).sum(axis=1)
        reached = (at_starts * (widths > 0)).max(axis=1)
        return np.minimum(outlasted + area / np.maximum(reached, 1e-300), self.horizons[-1])
