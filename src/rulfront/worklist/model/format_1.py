"""A format-1 model: its members, and its calibration on failed units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.predictors.contract import Saved, under

_LEVELS = np.linspace(0, 1, 401)


def members(arrays: dict[str, np.ndarray], card: Mapping[str, Any]) -> list[Saved]:
    network = {key: card[key] for key in ("backbone", "distribution", "cap", "nasa_weight")}
    return [Saved("network/1", network, under(f"{member}.", arrays)) for member in range(card["members"])]


@dataclass(frozen=True)
class QuantileCalibration:
    """`quantiles` [knots, 401] of the capped RUL at each predicted value in `knots`, whatever a unit's history."""

    knots: np.ndarray
    quantiles: np.ndarray
    failures: int

    def supports(self, level: float) -> bool:
        return level <= self.failures / (self.failures + 1) + 1e-9

    def bounds(self, history: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        tail = max(1 - level * (1 + 1 / max(self.failures, 1)), 0) / 2
        return self.knots, np.array([np.interp([tail, 1 - tail], _LEVELS, row) for row in self.quantiles]).T

    def failure_chance(self, predicted: np.ndarray, history: np.ndarray, horizon: float) -> np.ndarray:
        grid = np.linspace(0, self.knots[-1], 501)
        chances = np.mean([np.interp(grid, self.knots, column) <= horizon for column in self.quantiles.T], axis=0)
        falling = (np.minimum.accumulate(chances) + np.maximum.accumulate(chances[::-1])[::-1]) / 2
        return np.interp(predicted, grid, falling)

    def usual_chance(self, horizon: float) -> float:
        """Not recorded, so no unit counts as above it."""
        return 1.0
