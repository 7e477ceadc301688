"""The features of `trees`: each signal's recent history, with error counters in mind.

Trees split on them, and a split turns the smallest rounding error into a jump. So they are computed in double precision
and given as whole numbers of thousandths, which lets another implementation, such as ONNX, agree exactly.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.compiled import compiled
from rulfront.features.normaliser import Normaliser
from rulfront.features.scan import Averages, Scan, key_of
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet

# Exponential averages over these spans in cycles, then the plain mean of the record's first cycles.
SPANS = (2, 10, 30, 90)
_FIRST = 15.0
AVERAGES = Averages.of([np.log1p(-2 / (span + 1)) for span in SPANS], [_FIRST - 1e-3])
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
_SAMPLED_STEPS = 20_000


@dataclass(frozen=True)
class Summariser:
    """A sensor's distance from its `middle` is counted in its `spread`, both in the normaliser's z, and compressed.

    Of a wide fleet it reads only the `sensors` at some positions.
    """

    normaliser: Normaliser
    middle: np.ndarray
    spread: np.ndarray
    cycle: float
    sensors: np.ndarray | None = None

    @staticmethod
    def fit(fleet: Fleet, cycle: float, sensors: np.ndarray | None = None) -> "Summariser":
        fleet = fleet.with_sensors(sensors)
        normaliser = Normaliser.fit(fleet)
        z = normaliser.unclipped(Scan(fleet.keep(spaced(np.arange(len(fleet.age)), _SAMPLED_STEPS))))[1]
        middle, spread = np.zeros(z.shape[1]), np.ones(z.shape[1])
        for sensor, column in enumerate(z.T):
            present = column[np.isfinite(column)]
            middle[sensor] = np.median(present) if len(present) else 0
            # An error counter is mostly 0, so its spread is taken from the rows that differ at all.
            distances = np.abs(present - middle[sensor])
            spread[sensor] = np.median(distances[distances > 0]) if distances.any() else 1
        return Summariser(normaliser, middle, spread, cycle, sensors)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], cycle: float) -> "Summariser":
        normaliser = Normaliser.from_arrays(arrays, "normaliser.")
        return Summariser(normaliser, arrays["middle"], arrays["spread"], cycle, arrays.get("sensors"))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.normaliser.to_arrays("normaliser.") | {"middle": self.middle, "spread": self.spread}
        return arrays if self.sensors is None else arrays | {"sensors": self.sensors}

    @property
    def key(self) -> bytes:
        return key_of(self.to_arrays())

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """[steps, features]: each of FEATURES for every setting and sensor, then the age and the record's length."""
        settings, z, _ = self.normaliser.unclipped(scan.over(scan.fleet.with_sensors(self.sensors)))
        z -= self.middle
        z /= self.spread
        signals = np.column_stack([settings, np.copysign(np.log(1 + np.abs(z)), z)])
        means = scan.means("sums", scan.zero_filled("signals", signals), AVERAGES, self.cycle, steps)
        age = np.where(scan.age_known(steps), scan.fleet.age[steps] / self.cycle, UNKNOWN_AGE)
        return _in_thousandths(means, age, np.minimum(scan.elapsed[steps] / self.cycle, SETTLED))


@compiled
def _in_thousandths(means: np.ndarray, age: np.ndarray, record: np.ndarray) -> np.ndarray:
    """The CONTRASTS of the `means` [steps, averages, signals], then the other two."""
    signals = means.shape[2]
    features = np.empty((len(means), len(CONTRASTS) * signals + 2), np.float32)
    for step in range(len(means)):
        for number in range(len(CONTRASTS)):
            for signal in range(signals):
                contrast = 0.0
                for average in range(CONTRASTS.shape[1]):
                    contrast += CONTRASTS[number, average] * means[step, average, signal]
                features[step, number * signals + signal] = np.floor(contrast * RESOLUTION + NUDGE)
        features[step, -2] = np.floor(age[step] * RESOLUTION + NUDGE)
        features[step, -1] = np.floor(record[step] * RESOLUTION + NUDGE)
    return features
