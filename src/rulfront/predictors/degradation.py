"""`degradation`: when one signal's path will reach its limit. It learns from the paths, and so needs no failure.

The limit is the one that the user states, or else what the failures show. See paths.py for the model of a path.
"""

from dataclasses import asdict, dataclass, replace
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from rulfront.features.scan import Scan
from rulfront.features.signals import Signals
from rulfront.features.wear import Wear
from rulfront.fleet.fleet import Fleet
from rulfront.predictors import paths
from rulfront.predictors.built_in import FeatureModel
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import in_batches
from rulfront.predictors.paths import Moments, Shape
from rulfront.survival.curves import Curve

HORIZONS = np.linspace(0, 1, 51)


@dataclass(frozen=True)
class Gauge:
    """Reads a unit's wear, 0 when new and 1 at the limit, and its loads.

    If `raw`, the wear's position is among the sensors and its limit in their own unit. If not, both refer to `signals`.
    """

    signals: Signals
    wear: Wear
    raw: bool
    loads: np.ndarray

    def read(self, scan: Scan) -> tuple[np.ndarray, np.ndarray]:
        """The wear [n], NaN where missing, and the loads [n, 1 + loads] after a column of ones."""
        values = self.signals.of(scan)
        column = (scan.fleet.readings if self.raw else values)[:, self.wear.position].astype(float)
        wear = (column - self.wear.start) / (self.wear.limit - self.wear.start)
        wear = np.where(wear < paths.LEAST_WEAR, np.nan, wear.clip(max=paths.WILDEST))
        return wear, np.column_stack([np.ones(len(wear)), values[:, self.loads]])


def moment_means(
    scan: Scan, name: str, wear: np.ndarray, clock: np.ndarray, cap: float, steps: np.ndarray
) -> np.ndarray:
    """[steps, spans, terms], for `Moments.of`."""
    terms = np.column_stack(Moments.terms(np.nan_to_num(wear), np.isfinite(wear), clock))
    return scan.means(name, terms, paths.AVERAGES, cap, steps)


def moments(wear: np.ndarray, clock: np.ndarray, fleet: Fleet, cap: float, steps: np.ndarray) -> Moments:
    return Moments.of(moment_means(Scan(fleet), "", wear, clock, cap, steps))


@dataclass(frozen=True)
class Account:
    """A `shape`, its `credit` among the others, and the log of the fleet's pace as a regression on the loads."""

    shape: Shape
    credit: float
    pace: list[float]


@dataclass(frozen=True)
class PathBank:
    """The moments of a unit's wear against the clock of each of the `shapes`."""

    gauge: Gauge
    shapes: list[Shape]
    typical_age: float
    cap: float

    @property
    def key(self) -> int:
        return id(self.gauge)

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """[steps] records of `means` [shapes, spans, terms], `loads`, `age`, and whether that is `known`."""
        wear, loads = self.gauge.read(scan)
        known = np.repeat(scan.fleet.age_known, scan.fleet.lengths)
        age = np.where(known, scan.fleet.age, scan.elapsed)
        means = []
        for position, shape in enumerate(self.shapes):
            clock = paths.clock_of(age / self.typical_age, shape.power, shape.growth, np)
            means.append(moment_means(scan, f"moments {position}", wear, clock, self.cap, steps))
        fields = {"means": np.stack(means, axis=1), "loads": loads[steps], "age": age[steps], "known": known[steps]}
        records = np.empty(len(steps), [(name, values.dtype, values.shape[1:]) for name, values in fields.items()])
        for name, values in fields.items():
            records[name] = values
        return records


@dataclass(frozen=True)
class FittedDegradation(FeatureModel[Curve]):
    """The first of the `accounts` is a straight line, which alone serves a unit of unknown age.

    A life ends when the smooth path reaches `reached`: noise sets off a limit early, and inspections find it late.
    """

    kind: ClassVar[str] = "degradation/1"

    gauge: Gauge
    accounts: list[Account]
    reached: float
    typical_age: float
    cap: float
    # For people: the signal's name, and whether the user stated its limit.
    signal: str
    stated: bool
    # With too few failures: the wear up to which the course was seen.
    tried: float | None = None

    @property
    def bank(self) -> PathBank:  # type: ignore[override]
        return PathBank(self.gauge, [account.shape for account in self.accounts], self.typical_age, self.cap)

    def with_limit_at(self, share: float) -> "FittedDegradation":
        """For a limit this share of the way from new to the real one."""
        tried = None if self.tried is None else self.tried - 1 + share
        return replace(self, reached=self.reached - 1 + share, tried=tried)

    def chance_below(self, centre: Any, scale: Any, library: ModuleType) -> Any:
        if self.tried is None:
            return paths.chance_below(self.reached, centre, scale, library)
        return paths.chance_below_untried(self.reached, self.tried, centre, scale, library)

    def forecast(self, features: np.ndarray) -> Curve:
        return Curve.with_mean(HORIZONS * self.cap, in_batches(self._survival, features, 1024))

    def _survival(self, features: np.ndarray) -> np.ndarray:
        ahead = (features["age"][:, None] + HORIZONS * self.cap) / self.typical_age
        survival = np.zeros(ahead.shape)
        all_credit = sum(account.credit for account in self.accounts)
        for position, account in enumerate(self.accounts):
            share = np.where(features["known"], account.credit / all_credit, position == 0)
            if share.any():
                shape, seen = account.shape, Moments.of(features["means"][:, position])
                usual_pace = np.exp(features["loads"] @ account.pace)[:, None]
                later = paths.clock_of(ahead, shape.power, shape.growth, np)
                centre, scale = shape.watchful_forecast(seen, usual_pace, later, np)
                below = self.chance_below(centre, scale, np)
                survival += share[:, None] * np.minimum.accumulate(below, axis=1)
        return survival

    def state(self) -> State:
        gauge = self.gauge
        about: dict[str, Any] = {name: getattr(self, name) for name in _PLAIN}
        about |= {"wear": asdict(gauge.wear), "raw": gauge.raw, "accounts": list(map(asdict, self.accounts))}
        return about, gauge.signals.to_arrays() | {"loads": gauge.loads}

    @staticmethod
    def restore(saved: Saved) -> "FittedDegradation":
        about = saved.about
        gauge = Gauge(Signals.from_arrays(saved.arrays), Wear(**about["wear"]), about["raw"], saved.arrays["loads"])
        accounts = [Account(Shape(**one["shape"]), one["credit"], one["pace"]) for one in about["accounts"]]
        return FittedDegradation(gauge, accounts, **{name: about[name] for name in _PLAIN if name in about})


_PLAIN = ("reached", "typical_age", "cap", "signal", "stated", "tried")
