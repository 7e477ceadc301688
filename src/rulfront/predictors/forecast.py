"""A forecast is a survival curve for each step: the chance that the RUL exceeds each horizon, up to the cap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np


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


def in_batches(regress: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, size: int = 256) -> np.ndarray:
    """`regress` of every row, a few at a time so that its work fits the processor's cache."""
    return np.concatenate([regress(rows[start : start + size]) for start in range(0, len(rows), size)])
