"""Find the signal that best marks the end of life: it moves far, and reads much the same at every failure."""

from dataclasses import dataclass

import numpy as np

from rulfront.fleet.fleet import Fleet


@dataclass(frozen=True)
class Wear:
    """The signal at `position` usually runs from `start` to `limit`."""

    position: int
    start: float
    limit: float

    @staticmethod
    def find(values: np.ndarray, fleet: Fleet, first_candidate: int) -> "Wear":
        """Among the stacked signals `values`, from the column `first_candidate` on. It needs a failure."""
        lasts = fleet.lasts
        at_start, at_failure = values[lasts - fleet.lengths + 1], values[lasts[fleet.failed]]
        start, limit = np.median(at_start, axis=0), np.median(at_failure, axis=0)
        # Among few failures, some signal agrees by luck. So each is taken to scatter by a little more.
        scatter = np.abs(at_failure - limit).mean(axis=0) + 0.2 / len(at_failure)
        sharpness = np.abs(limit - start) / scatter
        position = first_candidate + int(sharpness[first_candidate:].argmax())
        return Wear(position, float(start[position]), float(limit[position]))

    @property
    def direction(self) -> float:
        return 1.0 if self.limit >= self.start else -1.0
