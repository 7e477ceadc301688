"""The mathematics of `degradation`: a unit's wear runs from about 0 to the limit at 1, as a power of its age.

    wear(age) = offset + pace x (age / typical age) ** power + noise

Offset and pace come from a regression on the unit's own readings that forgets old ones, with the pace shrunk toward the
fleet's. The forecast's error is logistic, and its variance grows with the wear still to come. Time is in shares of the
cap. Functions that take a `library` serve arrays and tensors alike.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

# The spans over which readings are forgotten. The offset takes a shorter one than the pace.
SPANS = (0.005, 0.04, 0.12, 0.35, 1.5, 1000.0)
LOG_DECAY, REACH = -1 / np.array(SPANS), np.full(len(SPANS), np.inf)
# A unit that seems to stand still or recover is taken to wear at this share of the fleet's pace.
_LEAST_PACE = 0.05
# Readings further than this from new, in either direction, are faulty or long past the limit.
WILDEST = 3.0
_LOGISTIC_SCALE = np.sqrt(3) / np.pi


@dataclass(frozen=True)
class Moments:
    """Weighted means and covariances [steps, spans] of the wear and of the `clock`, which is the power of the age."""

    wear: Any
    clock: Any
    covariance: Any
    variance: Any

    @staticmethod
    def terms(wear: Any, present: Any, clock: Any) -> list[Any]:
        """The columns whose running means `of` takes. A missing reading weighs next to nothing."""
        weight = present + 1e-12
        return [weight, weight * wear, weight * clock, weight * wear * clock, weight * clock * clock]

    @staticmethod
    def of(means: Any) -> "Moments":
        wear, clock, product, square = (means[:, :, column] / means[:, :, 0] for column in range(1, 5))
        return Moments(wear, clock, product - wear * clock, (square - clock * clock).clip(min=0))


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

    def forecast(self, seen: Moments, usual_pace: Any, clock: Any, library: ModuleType) -> tuple[Any, Any]:
        """The centre and scale of the wear at each `clock` [steps, horizons]. `usual_pace` is [steps, 1]."""
        offset, pace = slice(self.offset_span, self.offset_span + 1), slice(self.pace_span, self.pace_span + 1)
        evidence = seen.variance[:, pace] + self.prior_weight
        prior_share = self.prior_weight / evidence
        own_pace = seen.covariance[:, pace] / evidence + prior_share * usual_pace
        own_pace = library.maximum(own_pace, _LEAST_PACE * usual_pace)
        ahead = (clock - seen.clock[:, offset]).clip(min=0)
        # A slow unit may yet speed up to the fleet's pace.
        to_come = ahead * (own_pace + usual_pace) / 2
        variance = self.noise + self.wander * to_come + (self.unsure + self.untried * prior_share) * to_come**2
        return seen.wear[:, offset] + own_pace * ahead, library.sqrt(variance) * _LOGISTIC_SCALE


def chance_below(limit: float, centre: Any, scale: Any, library: ModuleType) -> Any:
    return 1 / (1 + library.exp(((centre - limit) / scale).clip(min=-40, max=40)))


def log_density(wear: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    distance = np.abs(wear - centre) / scale
    return -distance - 2 * np.log1p(np.exp(-distance)) - np.log(scale)
