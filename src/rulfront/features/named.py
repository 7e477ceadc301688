"""Features for any fleet, each with a name that a person can read. Time here is in shares of the cap."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from rulfront.features.loads import loads
from rulfront.features.scan import Averages, Scan, key_of
from rulfront.features.signals import Signals
from rulfront.features.wear import Wear
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import LATE_START

# Exponential averages over four spans, then the plain means of the whole record and of its start.
# The margin keeps a row that lies on the edge from changing sides with the rounding of its time unit.
AVERAGES = Averages.of([-1 / 0.01, -1 / 0.05, -1 / 0.2, -1 / 0.6], [np.inf, 0.05 - 1e-6])
_LATEST, _SHORT, _MEDIUM, _LONG, _WHOLE, _FIRST = range(6)
# A trend is the slope between two averages, each taken to lie at the mean time of its rows.
TRENDS = {
    "short trend": (_LATEST, _SHORT),
    "medium trend": (_SHORT, _MEDIUM),
    "long trend": (_MEDIUM, _LONG),
    "trend since first seen": (_SHORT, _FIRST),
}
_OF_A_SIGNAL = ("level", *TRENDS, "value when first seen", "change since first seen", "spread", "accumulated")
_OF_A_UNIT = ("age", "log of age", "time on record", "start missed", "age unknown")
# These last ones say what kind of history a step has.
HISTORY_FEATURES = 2
# Keeps a ratio finite where a record is too short to have a trend.
_LEAST = 1e-3
# A longer record's length would only tell the date.
_SETTLED = 0.3


@dataclass(frozen=True)
class Features:
    """`kept` are positions among all the features. `floor` is each signal's least value, from which it accumulates.

    Of a wide fleet it reads only the `sensors` at some positions.
    """

    signals: Signals
    wear: Wear
    floor: np.ndarray
    kept: np.ndarray
    cap: float
    sensors: np.ndarray | None = None

    @staticmethod
    def fit(fleet: Fleet, cap: float, sensors: np.ndarray | None = None) -> "Features":
        fleet = fleet.with_sensors(sensors)
        signals = Signals.fit(fleet)
        values = signals.of(Scan(fleet))
        wear = Wear.find(values, fleet, signals.settings)
        kept = np.concatenate([_worth_having(fleet, values).ravel(), np.ones(len(TRENDS) + len(_OF_A_UNIT), bool)])
        return Features(signals, wear, values.min(axis=0), np.flatnonzero(kept), cap, sensors)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], cap: float) -> "Features":
        position, start, limit = arrays["features.wear"].tolist()
        wear = Wear(int(position), start, limit)
        floor, kept = arrays["features.floor"], arrays["features.kept"]
        return Features(Signals.from_arrays(arrays), wear, floor, kept, cap, arrays.get("features.sensors"))

    def to_arrays(self) -> dict[str, np.ndarray]:
        wear = np.array([self.wear.position, self.wear.start, self.wear.limit])
        own = {"features.wear": wear, "features.floor": self.floor, "features.kept": self.kept}
        if self.sensors is not None:
            own["features.sensors"] = self.sensors
        return self.signals.to_arrays() | own

    @property
    def key(self) -> bytes:
        return key_of(self.to_arrays())

    def names(self, fleet: Fleet) -> list[str]:
        signals = self.signals.names(fleet.with_sensors(self.sensors))
        own = [f"{signal}: {feature}" for feature in _OF_A_SIGNAL for signal in signals]
        to_limit = [f"{signals[self.wear.position]}: time to its limit at the {trend}" for trend in TRENDS]
        return np.array([*own, *to_limit, *_OF_A_UNIT], object)[self.kept].tolist()

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        values = self.signals.of(scan.over(scan.fleet.with_sensors(self.sensors)))
        jumps = np.abs(values - scan.previous("previous signals", values))
        on_record = scan.elapsed / self.cap
        means = scan.means("sums", np.column_stack([values, jumps, on_record]), AVERAGES, self.cap, steps)
        age = scan.fleet.age[steps, None] / self.cap
        known = scan.age_known(steps)[:, None].astype(float)
        return self.from_means(means, age, on_record[steps, None], known, np)[:, self.kept]

    def from_means(self, means: Any, age: Any, on_record: Any, known: Any, library: ModuleType) -> Any:
        """All the features, for arrays or tensors. `age`, `on_record` and `known`, which is 1 or 0, are [steps, 1].

        `means` [steps, averages, columns] are of the signals, then of their jumps, then of the time on record.
        """
        count = len(self.floor)
        level, jumps, time = means[:, :, :count], means[:, :, count:-1], means[:, :, -1:]
        trends = [(level[:, a] - level[:, b]) / (time[:, a] - time[:, b] + _LEAST) for a, b in TRENDS.values()]
        of_signals = [
            level[:, _LATEST],
            *trends,
            level[:, _FIRST],
            level[:, _LATEST] - level[:, _FIRST],
            library.log(jumps[:, _MEDIUM] + 0.01),
            (level[:, _WHOLE] - library.asarray(self.floor)) * on_record,
        ]
        wear = slice(self.wear.position, self.wear.position + 1)
        gap = ((self.wear.limit - level[:, _LATEST, wear]) * self.wear.direction).clip(min=0)
        # For a time t to the limit, t / (1 + t), which stays finite where the signal is not moving toward it.
        to_limit = [gap / (gap + (trend[:, wear] * self.wear.direction).clip(min=0) + _LEAST) for trend in trends]
        # A first reading soon after installation misses nothing.
        missed = (2 * (age - on_record) / LATE_START - 1).clip(min=0, max=1)
        of_unit = [
            known * age,
            library.log(known * age + 0.1),
            on_record.clip(max=_SETTLED),
            known * missed + (1 - known),
            1 - known,
        ]
        return library.concatenate([*of_signals, *to_limit, *of_unit], axis=1)


def _worth_having(fleet: Fleet, values: np.ndarray) -> np.ndarray:
    """[features of a signal, signals]: a load has a level and accumulates; a sensor accumulates only if it counts."""
    settings, sensors = len(fleet.settings), len(fleet.sensors)
    readings = spaced(fleet.readings, 20_000)
    whole = np.isnan(readings) | ((readings >= 0) & (readings == np.rint(readings)))
    counts = whole.all(axis=0) & (np.mean(readings == 0, axis=0) > 0.2)

    worth = np.tile(np.ptp(values, axis=0) > 0, (len(_OF_A_SIGNAL), 1))
    worth[:, :settings] &= loads(fleet) & np.isin(_OF_A_SIGNAL, ["level", "accumulated"])[:, None]
    worth[-1, settings : settings + sensors] &= counts
    worth[-1, settings + sensors :] = False
    return worth
