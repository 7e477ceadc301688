"""The mathematics of `degradation`: a unit's wear runs from about 0 to the limit at 1, as a power of its age
or as an exponential.

    wear(age) = offset + pace x clock(age / typical age) + noise

Offset and pace come from a regression on the unit's own readings that forgets old ones, with the pace shrunk toward the
fleet's. The forecast's error is logistic, and its variance grows with the wear still to come. Time is in shares of the
cap. Functions that take a `library` serve arrays and tensors alike.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from rulfront.features.scan import Averages

# The spans over which readings are forgotten. The offset takes a shorter one than the pace.
SPANS = (0.005, 0.04, 0.12, 0.35, 1.5, 1000.0)
AVERAGES = Averages.of([-1 / span for span in SPANS], [])
# A unit that seems to stand still or recover is taken to wear at this share of the fleet's pace.
_LEAST_PACE = 0.05
# A reading beyond the first is long past the limit. One below the second is faulty, and taken as missing.
WILDEST, LEAST_WEAR = 3.0, -1.0
# A unit has left its course once its latest reading is this many sd nearer the limit than the course would have it.
_OFF_COURSE = 3.0
_LATEST, _RECENT = slice(0, 1), slice(1, 2)
# A judgement, as no failure can inform it: wear often keeps its course, often speeds up, and seldom slows.
_SPEEDING = {-1.0: 0.125, 0.0: 0.4375, 1.5: 0.1875, 3.0: 0.15625, 6.0: 0.09375}
_LOGISTIC_SCALE = np.sqrt(3) / np.pi


@dataclass(frozen=True)
class Moments:
    """Weighted means and covariances [steps, spans] of the wear and of the `clock`, a function of the age.

    `read` [steps, 1] is 1 once the unit has had any reading, and 0 before.
    """

    wear: Any
    clock: Any
    covariance: Any
    variance: Any
    read: Any

    @staticmethod
    def terms(wear: Any, present: Any, clock: Any) -> list[Any]:
        """The columns whose running means `of` takes. A missing reading weighs next to nothing."""
        weight = present + 1e-12
        return [weight, weight * wear, weight * clock, weight * wear * clock, weight * clock * clock]

    @staticmethod
    def of(means: Any) -> "Moments":
        wear, clock, product, square = (means[:, :, column] / means[:, :, 0] for column in range(1, 5))
        read = (means[:, -1:, 0] * 1e8 - 1).clip(min=0, max=1)
        return Moments(wear, clock, product - wear * clock, (square - clock * clock).clip(min=0), read)


def clock_of(age: Any, power: Any, growth: float, library: ModuleType) -> Any:
    """0 when new and 1 at the typical age. With a `growth`, it is exponential and the power is unused."""
    if not growth:
        return age**power
    return (library.exp((age * growth).clip(max=15)) - 1) / float(np.expm1(growth))


@dataclass(frozen=True)
class Shape:
    """One account of the paths. `offset_span` and `pace_span` are positions in SPANS.

    The fleet's pace weighs as much as readings whose clocks have the variance `prior_weight`. The variance of a
    forecast is `noise` + `wander` x w + (`unsure` + `untried` x the prior's share) x w², for the wear w still to come.
    """

    power: float
    offset_span: int
    pace_span: int
    prior_weight: float
    noise: float
    wander: float
    unsure: float
    untried: float
    growth: float = 0.0

    def forecast(self, seen: Moments, usual_pace: Any, clock: Any, library: ModuleType) -> tuple[Any, Any]:
        """The centre and scale of the wear at each `clock` [steps, horizons]. `usual_pace` is [steps, 1]."""
        offset = slice(self.offset_span, self.offset_span + 1)
        pace, prior_share = self._pace(seen, usual_pace, library)
        ahead = (clock - seen.clock[:, offset]).clip(min=0)
        # A slow unit may yet speed up to the fleet's pace.
        spread = self._sd(ahead * (pace + usual_pace) / 2, prior_share, library)
        return seen.wear[:, offset] + pace * ahead, spread * _LOGISTIC_SCALE

    def watchful_forecast(self, seen: Moments, usual_pace: Any, clock: Any, library: ModuleType) -> tuple[Any, Any]:
        """The same, but a unit that has left its course goes on from its latest readings, at their pace.

        One that has had no reading follows the fleet.
        """
        centre, scale = self.forecast(seen, usual_pace, clock, library)
        (pace, prior_share), course = self._pace(seen, usual_pace, library), slice(self.pace_span, self.pace_span + 1)
        since = pace * (seen.clock[:, _LATEST] - seen.clock[:, course]).clip(min=0)
        surprise = (seen.wear[:, _LATEST] - seen.wear[:, course] - since) / self._sd(since, prior_share, library)
        recent_pace = library.maximum(seen.covariance[:, _RECENT] / (seen.variance[:, _RECENT] + 1e-9), pace)
        from_latest = seen.wear[:, _LATEST] + recent_pace * (clock - seen.clock[:, _LATEST]).clip(min=0)
        gain = (surprise - _OFF_COURSE).clip(min=0, max=1) * (from_latest - centre).clip(min=0)
        return seen.read * (centre + gain) + (1 - seen.read) * usual_pace * clock, scale + gain / 10

    def _pace(self, seen: Moments, usual_pace: Any, library: ModuleType) -> tuple[Any, Any]:
        """The unit's own pace, and the fleet's share in it."""
        span = slice(self.pace_span, self.pace_span + 1)
        evidence = seen.variance[:, span] + self.prior_weight
        prior_share = self.prior_weight / evidence
        pace = seen.covariance[:, span] / evidence + prior_share * usual_pace
        return library.maximum(pace, _LEAST_PACE * usual_pace), prior_share

    def _sd(self, to_come: Any, prior_share: Any, library: ModuleType) -> Any:
        return library.sqrt(
            self.noise + self.wander * to_come + (self.unsure + self.untried * prior_share) * to_come**2
        )


def chance_below(limit: Any, centre: Any, scale: Any, library: ModuleType) -> Any:
    return 1 / (1 + library.exp(((centre - limit) / scale).clip(min=-40, max=40)))


def chance_below_untried(limit: float, tried: float, centre: Any, scale: Any, library: ModuleType) -> Any:
    """The same, where no unit's course has been seen beyond the wear `tried`. The first column is the present.

    From there on the pace is the course's times exp(k x the further wear), for each k of `_SPEEDING`. The wear then
    covers a gap g while the course covers (1 - exp(-k g)) / k, which is a nearer limit.
    """
    gap = (limit - centre[:, :1].clip(min=tried)).clip(min=0)
    chance = 0
    for speeding, weight in _SPEEDING.items():
        covered = (1 - library.exp(-speeding * gap)) / speeding if speeding else gap
        chance = chance + weight * chance_below(limit - gap + covered, centre, scale, library)
    return chance


def log_density(wear: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    distance = np.abs(wear - centre) / scale
    return -distance - 2 * np.log1p(np.exp(-distance)) - np.log(scale)
