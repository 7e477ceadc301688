"""A forecast is a survival curve for each step: the chance that the RUL exceeds each horizon, up to the cap."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

_BATCH = 256


class Forecast(Protocol):
    """For n steps. Times are in the fleet's own unit."""

    @property
    def rul(self) -> np.ndarray:
        """[n]: the one number to report, from 0 to the cap."""

    def survival(self, horizon: float) -> np.ndarray:
        """[n]: P(RUL > horizon)."""


@dataclass(frozen=True)
class Point:
    """One number a step, as if it were certain. Calibration on held-out units gives it a spread."""

    rul: np.ndarray

    def survival(self, horizon: float) -> np.ndarray:
        return (self.rul > horizon).astype(float)


@dataclass(frozen=True)
class Curve:
    """`lasting` [n, k] is the survival at `horizons` [k], which run from 0 to the cap. It is linear between them."""

    horizons: np.ndarray
    lasting: np.ndarray
    rul: np.ndarray

    @staticmethod
    def with_mean(horizons: np.ndarray, lasting: np.ndarray) -> "Curve":
        """The curve that reports its mean capped RUL, which is the area under it."""
        return Curve(horizons, lasting, np.trapezoid(lasting, horizons, axis=1))

    def survival(self, horizon: float) -> np.ndarray:
        position = float(np.interp(horizon, self.horizons, np.arange(len(self.horizons))))
        before = min(int(position), len(self.horizons) - 2)
        share = position - before
        return (1 - share) * self.lasting[:, before] + share * self.lasting[:, before + 1]

    def mean_beyond(self, outlasted: np.ndarray) -> np.ndarray:
        """[n]: the mean capped RUL, given that it exceeds `outlasted` [n]."""
        starts = np.maximum(self.horizons[:-1], outlasted[:, None])
        widths = np.maximum(self.horizons[1:] - starts, 0)
        share = widths / np.diff(self.horizons)
        at_starts = share * self.lasting[:, :-1] + (1 - share) * self.lasting[:, 1:]
        area = (widths * (at_starts + self.lasting[:, 1:]) / 2).sum(axis=1)
        reached = (at_starts * (widths > 0)).max(axis=1)
        return np.minimum(outlasted + area / np.maximum(reached, 1e-300), self.horizons[-1])


def in_batches(regress: Callable[[np.ndarray], np.ndarray], pieces: Iterable[np.ndarray]) -> np.ndarray:
    """`regress` of every row of the `pieces`, a few at a time so that its work fits the processor's cache."""
    batches = (piece[start : start + _BATCH] for piece in pieces for start in range(0, len(piece), _BATCH))
    return np.concatenate([regress(batch) for batch in batches])
