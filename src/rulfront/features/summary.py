"""The features of `trees`: each signal's history at every time scale, with error counters in mind.

Trees split on them, and a split turns the smallest rounding error into a jump. So they are computed in double precision
and given as whole numbers of thousandths, which lets another implementation, such as ONNX, agree exactly.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rulfront.compiled import compiled
from rulfront.features.normal_behaviour import fit_residuals, sensors_in, terms_of
from rulfront.features.normaliser import Normaliser
from rulfront.features.scan import Averages, Scan, key_of
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.sampling import drawn
from rulfront.fleet.weights import usual_step
from rulfront.metrics import CAP

# In cycles: the time constant of the slowest average, and how much of a record's start makes its first mean.
_SLOWEST = 45.0
_FIRST = 15.0
# In usual steps: the time constants of the two quickest averages. The first is little more than the latest reading.
_QUICKEST = (0.2, 1.5)
# Each further average is about this many times as slow as the one before.
_RATIO = 3.3
# Readings are compressed from about this many of their usual distances on.
_KNEE = 4.0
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

    The `residuals` of normal behaviour are further signals. Each signal's features are the `contrasts` [features,
    averages + 1] of its `averages`, whose times are in cycles, and of what has held for two readings. Of a wide fleet
    it reads only the `sensors` at some positions.
    """

    normaliser: Normaliser
    middle: np.ndarray
    spread: np.ndarray
    residuals: np.ndarray
    averages: Averages
    contrasts: np.ndarray
    cycle: float
    sensors: np.ndarray | None = None

    @staticmethod
    def fit(fleet: Fleet, cycle: float, sensors: np.ndarray | None = None) -> "Summariser":
        """It has no residuals yet."""
        fleet = fleet.with_sensors(sensors)
        normaliser = Normaliser.fit(fleet)
        z = normaliser.unclipped(Scan(fleet.keep(spaced(np.arange(len(fleet.age)), _SAMPLED_STEPS))))[1]
        middle, spread = np.zeros(z.shape[1]), np.ones(z.shape[1])
        for sensor, column in enumerate(z.T):
            present = column[np.isfinite(column)]
            middle[sensor] = np.median(present) if len(present) else 0
            # An error counter is mostly 0, so its spread is taken from the rows that differ at all.
            distances = np.abs(present - middle[sensor])
            spread[sensor] = _KNEE * (np.median(distances[distances > 0]) if distances.any() else 1)
        averages, contrasts = _time_scales(usual_step(fleet.age, fleet.lengths) / cycle or 1)
        return Summariser(normaliser, middle, spread, np.empty((0, 0)), averages, contrasts, cycle, sensors)

    def with_residuals(self, fleet: Fleet, rng: np.random.Generator) -> "Summariser":
        """The steps before a failure are drawn evenly over the log of the time to it."""
        cap, remaining = CAP * self.cycle, fleet.remaining
        failed = np.repeat(fleet.failed, fleet.lengths)
        is_healthy = ~failed | (remaining >= min(cap / 2, np.median(remaining)))
        nearness = failed * (remaining < cap) / (remaining + self.cycle / 4)
        if not nearness.any():
            return self

        def distances(mass: np.ndarray, count: int) -> np.ndarray:
            steps, repeats = np.unique(drawn(mass, count, rng), return_counts=True)
            scan = Scan(fleet.keep(steps))
            return scan.zero_filled("distances", self._distances(scan)[1]).repeat(repeats, axis=0)

        healthy = distances(is_healthy, min(int(is_healthy.sum()), _SAMPLED_STEPS))
        return replace(self, residuals=fit_residuals(healthy, distances(nearness, _SAMPLED_STEPS // 5)) / _KNEE)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], cycle: float) -> "Summariser":
        normaliser = Normaliser.from_arrays(arrays, "normaliser.")
        scaling = arrays["middle"], arrays["spread"], arrays["residuals"]
        time_scales = Averages(*arrays["averages"]), arrays["contrasts"]
        return Summariser(normaliser, *scaling, *time_scales, cycle, arrays.get("sensors"))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.normaliser.to_arrays("normaliser.")
        arrays |= {"middle": self.middle, "spread": self.spread, "residuals": self.residuals}
        arrays |= {"averages": np.array([self.averages.log_decay, self.averages.reach]), "contrasts": self.contrasts}
        return arrays if self.sensors is None else arrays | {"sensors": self.sensors}

    @property
    def key(self) -> bytes:
        return key_of(self.to_arrays())

    def signals(self, scan: Scan) -> np.ndarray:
        """[steps, settings + sensors + residuals]. A missing value is the one before it, or 0."""
        settings, as_read = self._distances(scan)
        missing = np.isnan(as_read)
        distances = scan.zero_filled("distances", as_read)
        if self.residuals.size:
            residuals = terms_of(distances) @ self.residuals
            if missing.any():
                # An old reading beside new ones would pass for a fault.
                residuals[missing @ sensors_in(self.residuals, missing.shape[1])] = np.nan
            distances = np.column_stack([distances, scan.zero_filled("residuals", residuals)])
        compressed = np.copysign(np.log(1 + np.abs(distances)), distances)
        return np.column_stack([scan.zero_filled("settings", settings), compressed])

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """[steps, features]: each contrast for every signal, then the age and the record's length."""
        signals = self.signals(scan)
        means = scan.means("sums", signals, self.averages, self.cycle, steps)
        latest, previous = signals[steps], scan.previous("previous", signals)[steps]
        # What has held for two readings, which one faulty row cannot show.
        held = latest.clip(np.minimum(previous, 0), np.maximum(previous, 0))
        means = np.concatenate([means, held[:, None]], axis=1)
        age = np.where(scan.age_known(steps), scan.fleet.age[steps] / self.cycle, UNKNOWN_AGE)
        return _in_thousandths(means, self.contrasts, age, np.minimum(scan.elapsed[steps] / self.cycle, SETTLED))

    def _distances(self, scan: Scan) -> tuple[np.ndarray, np.ndarray]:
        """The standardised settings, and each sensor's distance from its middle."""
        settings, z, _ = self.normaliser.unclipped(scan.over(scan.fleet.with_sensors(self.sensors)))
        z -= self.middle
        z /= self.spread
        return settings, z


def _time_scales(step: float) -> tuple[Averages, np.ndarray]:
    """Exponential averages from one reading to the cap, and the mean at the start; and the features' contrasts."""
    quickest, quick = np.clip(step, CAP / 2048, CAP / 50) * np.array(_QUICKEST)
    count = round(np.log(_SLOWEST / quick) / np.log(_RATIO)) + 1
    constants = np.append(quickest, np.geomspace(quick, _SLOWEST, count))
    *decaying, first, held = np.eye(len(constants) + 2)
    levels = [held, *decaying[:-1]]
    trends = [quicker - slower for quicker, slower in pairwise(decaying[1:])]
    changes = [decaying[0] - decaying[-1], decaying[1] - decaying[-1], decaying[-3] - first]
    return Averages.of((-1 / constants).tolist(), [_FIRST - 1e-3]), np.array([*levels, *trends, *changes])


@compiled
def _in_thousandths(means: np.ndarray, contrasts: np.ndarray, age: np.ndarray, record: np.ndarray) -> np.ndarray:
    """The `contrasts` of the `means` [steps, averages, signals], then the other two."""
    signals = means.shape[2]
    features = np.empty((len(means), len(contrasts) * signals + 2), np.float32)
    contrast = np.empty(signals)
    for step in range(len(means)):
        for number in range(len(contrasts)):
            contrast[:] = 0
            for average in range(contrasts.shape[1]):
                share = contrasts[number, average]
                if share != 0:
                    for signal in range(signals):
                        contrast[signal] += share * means[step, average, signal]
            for signal in range(signals):
                features[step, number * signals + signal] = np.floor(contrast[signal] * RESOLUTION + NUDGE)
        features[step, -2] = np.floor(age[step] * RESOLUTION + NUDGE)
        features[step, -1] = np.floor(record[step] * RESOLUTION + NUDGE)
    return features
