"""The features of `trees`: each signal's recent history, with error counters in mind.

Trees split on them, and a split turns the smallest rounding error into a jump. So they are computed in double precision
and given as whole numbers of thousandths, which lets another implementation, such as ONNX, agree exactly.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.features.history import elapsed, running_means
from rulfront.features.normaliser import Normaliser, fill_forward
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet, in_pieces

# Exponential averages over these spans in cycles, then the plain mean of the record's first cycles.
SPANS = (2, 10, 30, 90)
_FIRST = 15.0
LOG_DECAY = np.array([np.log1p(-2 / (span + 1)) for span in SPANS] + [0.0])
REACH = np.array([np.inf] * len(SPANS) + [_FIRST]) - 1e-3
# Each feature as a sum of those averages.
FEATURES = {
    "latest": (1, 0, 0, 0, 0),
    "level": (0, 0, 1, 0, 0),
    "short trend": (1, -1, 0, 0, 0),
    "medium trend": (0, 1, -1, 0, 0),
    "long trend": (0, 0, 1, -1, 0),
    "change since first seen": (0, 1, 0, 0, -1),
}
CONTRASTS = np.array(list(FEATURES.values()), float)
# Trends have settled after this many cycles. A longer record's length would only tell the date.
SETTLED = 40.0
UNKNOWN_AGE = -1.0
RESOLUTION = 1000.0
# Keeps round values, such as ages, off the boundary between two whole numbers.
NUDGE = 0.4321


@dataclass(frozen=True)
class Summariser:
    """A sensor's distance from its `middle` is counted in its `spread`, both in the normaliser's z, and compressed."""

    normaliser: Normaliser
    middle: np.ndarray
    spread: np.ndarray
    cycle: float

    @staticmethod
    def fit(fleet: Fleet, cycle: float) -> "Summariser":
        normaliser = Normaliser.fit(fleet)
        z = np.concatenate([spaced(normaliser.unclipped(units)[1], 20_000) for units, _ in in_pieces(fleet, None)])
        middle, spread = np.zeros(z.shape[1]), np.ones(z.shape[1])
        for sensor, column in enumerate(z.T):
            present = column[np.isfinite(column)]
            middle[sensor] = np.median(present) if len(present) else 0
            # An error counter is mostly 0, so its spread is taken from the rows that differ at all.
            distances = np.abs(present - middle[sensor])
            spread[sensor] = np.median(distances[distances > 0]) if distances.any() else 1
        return Summariser(normaliser, middle, spread, cycle)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], cycle: float) -> "Summariser":
        return Summariser(Normaliser.from_arrays(arrays, "normaliser."), arrays["middle"], arrays["spread"], cycle)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.normaliser.to_arrays("normaliser.") | {"middle": self.middle, "spread": self.spread}

    def features(self, fleet: Fleet, steps: np.ndarray) -> np.ndarray:
        """[steps, features]: each of FEATURES for every setting and sensor, then the age and the record's length."""
        settings, z, _ = self.normaliser.unclipped(fleet)
        distance = (z - self.middle) / self.spread
        signals = np.column_stack([settings, np.sign(distance) * np.log1p(np.abs(distance))])
        signals = np.nan_to_num(fill_forward(signals, fleet.lengths), copy=False)
        age = fleet.age / self.cycle
        contrasts = CONTRASTS @ running_means(signals, age, fleet.lengths, LOG_DECAY, REACH, steps)
        known_age = np.where(np.repeat(fleet.age_known, fleet.lengths), age, UNKNOWN_AGE)
        record = np.minimum(elapsed(age, fleet.lengths), SETTLED)
        columns = np.column_stack([contrasts.reshape(len(steps), -1), known_age[steps], record[steps]])
        return np.floor(columns * RESOLUTION + NUDGE).astype(np.float32)
