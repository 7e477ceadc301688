"""`degradation`: when one signal's path will reach its limit. It learns from the paths, and so needs no failure.

The limit is the one that the user states, or else what the failures show. See paths.py for the model of a path.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rulfront.features.history import elapsed, running_means
from rulfront.features.signals import Signals
from rulfront.features.wear import Wear
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.predictors import paths
from rulfront.predictors.contract import Saved, State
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

    def read(self, fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
        """The wear [n], NaN where missing, and the loads [n, 1 + loads] after a column of ones."""
        values = self.signals.of(fleet)
        column = (fleet.readings if self.raw else values)[:, self.wear.position].astype(float)
        wear = (column - self.wear.start) / (self.wear.limit - self.wear.start)
        wear = np.where(wear < paths.LEAST_WEAR, np.nan, wear.clip(max=paths.WILDEST))
        return wear, np.column_stack([np.ones(len(wear)), values[:, self.loads]])


def moments(wear: np.ndarray, clock: np.ndarray, fleet: Fleet, cap: float, steps: np.ndarray) -> Moments:
    terms = np.column_stack(Moments.terms(np.nan_to_num(wear), np.isfinite(wear), clock))
    age = fleet.age / cap
    return Moments.of(running_means(terms, age, fleet.lengths, paths.LOG_DECAY, paths.REACH, steps))


@dataclass(frozen=True)
class Account:
    """A `shape`, its `credit` among the others, and the log of the fleet's pace as a regression on the loads."""

    shape: Shape
    credit: float
    pace: list[float]


@dataclass(frozen=True)
class FittedDegradation:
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

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Curve:
        surviving = np.concatenate([self._lasting(units, wanted) for units, wanted in in_pieces(fleet, steps)])
        return Curve.with_mean(HORIZONS * self.cap, surviving)

    def with_limit_at(self, share: float) -> "FittedDegradation":
        """For a limit this share of the way from new to the real one."""
        return replace(self, reached=self.reached - 1 + share)

    def _lasting(self, fleet: Fleet, steps: np.ndarray) -> np.ndarray:
        (wear, loads), known = self.gauge.read(fleet), np.repeat(fleet.age_known, fleet.lengths)
        age = np.where(known, fleet.age, elapsed(fleet.age, fleet.lengths))
        ahead = (age[steps, None] + HORIZONS * self.cap) / self.typical_age
        curves = []
        for account in self.accounts:
            shape, usual_pace = account.shape, np.exp(loads[steps] @ account.pace)[:, None]
            clock, later = (paths.clock_of(a, shape.power, shape.growth, np) for a in (age / self.typical_age, ahead))
            centre, scale = shape.watchful_forecast(moments(wear, clock, fleet, self.cap, steps), usual_pace, later, np)
            curves.append(np.minimum.accumulate(paths.chance_below(self.reached, centre, scale, np), axis=1))
        mixed = np.average(curves, axis=0, weights=[account.credit for account in self.accounts])
        return np.where(known[steps, None], mixed, curves[0])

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
        return FittedDegradation(gauge, accounts, **{name: about[name] for name in _PLAIN})


_PLAIN = ("reached", "typical_age", "cap", "signal", "stated")
