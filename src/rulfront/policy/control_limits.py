"""Control-limit rules: a replacement is ordered when the RUL first falls to a threshold, and made a lead time later."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from rulfront.metrics import Scale
from rulfront.survival.lifetimes import Lives

# Below any prediction: the rule that never pulls.
NEVER = -1.0
_EVEN_THRESHOLDS = 251
# Where failures are rare, useful thresholds lie just under the cap. They are found as those that pull these shares.
_SHARES_PULLED = np.geomspace(2e-4, 0.5, 80)


@dataclass(frozen=True)
class ControlLimits:
    """The age at which each unit is pulled under each threshold, [units, thresholds]; infinite if it never is.

    `critical` [units] is the lowest threshold that would have pulled a unit before its record's end.
    """

    thresholds: np.ndarray
    pulls: np.ndarray
    critical: np.ndarray
    cap: float

    @classmethod
    def replay(cls, tracks: list[tuple[np.ndarray, np.ndarray]], lives: Lives, cap: float, lead_time: float) -> Self:
        """`tracks` holds each unit's ages and the predictions at them."""
        by_share = np.quantile([predicted.min() for _, predicted in tracks], _SHARES_PULLED)
        thresholds = np.unique(np.concatenate([[NEVER], np.linspace(0, cap, _EVEN_THRESHOLDS), by_share]))
        pulls = np.empty((len(tracks), len(thresholds)))
        critical = np.empty(len(tracks))
        for unit, (age, predicted) in enumerate(tracks):
            lowest = np.minimum.accumulate(predicted)
            first_crossing = np.searchsorted(-lowest, -thresholds)
            pulls[unit] = np.append(age + lead_time, np.inf)[first_crossing]
            critical[unit] = lowest[age + lead_time < lives.end[unit]].min(initial=np.inf)
        return cls(thresholds, pulls, critical, cap)

    def smoothed_risks(self, failed: np.ndarray, units: np.ndarray) -> np.ndarray:
        """[all units, thresholds]: the chance that a unit like each fails first, K((critical - threshold) / h).

        The cheapest threshold on a sample sits at the edge of a cliff, and new units fall off it. So K is the heavy-
        tailed distribution function of Student's t, and h = 1.06 s n^(-1/5) (Silverman, 1986) for those among `units`.
        """
        critical = self.critical[units]
        critical = critical[failed[units] & np.isfinite(critical)]
        count = max(len(critical), 2)
        spread = critical.std(ddof=1) if len(critical) > 1 else 0
        bandwidth = max(1.06 * spread * count**-0.2, Scale(self.cap).cycle / 2)
        risks = np.zeros(self.pulls.shape)
        risks[failed] = student_t(min(count - 1, 4), (self.critical[failed, None] - self.thresholds) / bandwidth)
        risks[:, self.thresholds == NEVER] = failed[:, None]
        return risks


def student_t(freedom: int, values: np.ndarray) -> np.ndarray:
    """Its distribution function. The usual case has a closed form, which is ten times as quick."""
    if freedom != 4:
        return scipy.special.stdtr(freedom, values)
    bounded = values.clip(-1e9, 1e9)
    sine = bounded / np.sqrt(4 + bounded**2)
    return (1 + sine) ** 2 * (2 - sine) / 4
