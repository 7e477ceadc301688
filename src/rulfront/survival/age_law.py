"""The risk that follows from a unit's age alone. Every forecast is shrunk toward it."""

from dataclasses import dataclass

import numpy as np
import scipy

from rulfront.survival.curves import HAZARD_LIMITS
from rulfront.survival.lifetimes import Lives, ages_mostly_known
from rulfront.survival.parametric import Weibull


@dataclass(frozen=True)
class AgeLaw:
    """A `law` for units of known age. The others have the constant hazard of `ageless`."""

    law: Weibull
    ageless: Weibull

    @staticmethod
    def fit(lives: Lives, age_known: np.ndarray) -> "AgeLaw":
        """The log of the shape is multiplied by the chance that age matters at all.

        That is the Weibull's posterior against a constant hazard, by the BIC for censored data (Volinsky and Raftery,
        2000). Given the shape b, the scale of greatest likelihood is (sum(end^b - entry^b) / failures)^(1 / b).
        """
        # A forecast is for a unit that has outlasted a reading.
        age_known = age_known[lives.end > lives.entry]
        lives = lives.take(lives.end > lives.entry)
        ageless = _with_shape(lives, 1.0)
        if not ages_mostly_known(age_known, lives.failed):
            return AgeLaw(ageless, ageless)
        aged = lives.take(age_known)
        best = Weibull.fit(aged)
        gain = best.log_likelihood(aged) - _with_shape(aged, 1.0).log_likelihood(aged)
        belief = scipy.special.expit(gain - np.log(aged.failed.sum()) / 2)
        return AgeLaw(_with_shape(aged, best.spread**-belief), ageless)

    def hazards(self, age: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        """[steps, intervals]: the cumulative hazard in each interval ahead. An `age` that is unknown is NaN."""
        ages, position = np.unique(np.nan_to_num(age), return_inverse=True)
        log_survival = np.vstack([self.law.log_survival(ages[:, None] + horizons), self.ageless.log_survival(horizons)])
        hazards = (-np.diff(log_survival, axis=1)).clip(*HAZARD_LIMITS)
        return hazards[np.where(np.isnan(age), -1, position)]


def _with_shape(lives: Lives, shape: float) -> Weibull:
    oldest = lives.end.max(initial=1e-300)
    exposure = ((lives.end / oldest) ** shape - (lives.entry / oldest) ** shape).sum()
    return Weibull(float(np.log(oldest) + np.log(max(exposure, 1e-9) / max(lives.failed.sum(), 1)) / shape), 1 / shape)
