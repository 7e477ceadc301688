"""Age replacement (Barlow and Proschan, 1965), and the order in which to replace under a budget."""

from dataclasses import dataclass

import numpy as np
import scipy

from rulfront.policy.costs import Costs
from rulfront.reliability.laws import LifeLaw

# Ages, as multiples of a typical one.
_SPAN = np.append(0, np.geomspace(1e-5, 1e4, 600))
# A saving under this share is none.
_WORTH_IT = 0.01
_SURE = 0.95


def median_life(law: LifeLaw, typical: float) -> float:
    ages = typical * _SPAN[::6]
    return float(np.interp(np.log(2), law.cumulative_hazard(ages)[0], ages))


@dataclass(frozen=True)
class LifeCurve:
    """The `survival` at some `ages`, and the mean time `lived` by then, both [1 + draws, ages]."""

    ages: np.ndarray
    survival: np.ndarray
    lived: np.ndarray

    @staticmethod
    def of(law: LifeLaw, typical: float) -> "LifeCurve":
        median = median_life(law, typical)
        ages = median * np.union1d(_SPAN, np.linspace(0.1, 1.5, 561))
        survival = np.exp(-law.cumulative_hazard(ages))
        return LifeCurve(ages, survival, scipy.integrate.cumulative_trapezoid(survival, ages, initial=0))

    @property
    def mean(self) -> np.ndarray:
        return self.lived[:, -1]

    def quantile(self, share: float) -> np.ndarray:
        return np.array([np.interp(share, 1 - survival, self.ages) for survival in self.survival])


@dataclass(frozen=True)
class AgePolicy:
    """The best `age`, or None. The `cost` of a unit in one unit of time, and its `saving` as a share of the cost of
    running to failure, are [1 + draws]."""

    age: float | None
    cost: np.ndarray
    saving: np.ndarray

    def never(self) -> "AgePolicy":
        return AgePolicy(None, self.cost / (1 - self.saving), 0 * self.saving)


def best_age(curve: LifeCurve, money: Costs) -> AgePolicy:
    """The T with the least (c_f F(T) + c_p S(T)) / int_0^T S. None, unless some age pays in nearly all draws."""
    costs = (money.failure - (money.failure - money.replacement) * curve.survival[:, 1:]) / curve.lived[:, 1:]
    run_to_failure = costs[:, -1]
    savings = 1 - costs / run_to_failure[:, None]
    best = int(savings[0].argmax())
    policy = AgePolicy(float(curve.ages[1 + best]), costs[:, best], savings[:, best])
    some_age_pays = np.mean(savings[1:].max(axis=1) > 1e-4) >= _SURE
    saves_on_average = policy.cost[1:].mean() < run_to_failure[1:].mean()
    return policy if policy.saving[0] >= _WORTH_IT and some_age_pays and saves_on_average else policy.never()


def risks_of_waiting(law: LifeLaw, ages: np.ndarray, period: float, periods: int) -> tuple[np.ndarray, np.ndarray]:
    """[units, periods] each, for a unit that lasts until then: its chance of failing in it, and its mean time in it."""
    points = 4
    reach = ages.max(initial=0) + periods * period
    grid = reach * np.linspace(0, 1, 500) ** 2
    later = ages[:, None, None] + period * (np.arange(periods)[:, None] + np.linspace(0, 1, points + 1))
    hazard = np.interp(later, grid, law.cumulative_hazard(grid)[0])
    survival = np.exp(hazard[:, :, :1] - hazard)
    return 1 - survival[:, :, -1], np.trapezoid(survival, dx=period / points, axis=2)


def planned(savings: np.ndarray, counts: np.ndarray, jobs: float) -> list[tuple[int, int, int]]:
    """(period, row, units): in each period, up to so many `jobs` with the highest of the `savings` [rows, periods]."""
    plan, left = [], counts.copy()
    for period, saving in enumerate(savings.T):
        rows = np.flatnonzero((saving > 0) & (left > 0))
        rows = rows[np.argsort(-saving[rows], kind="stable")]
        taken = np.diff(np.minimum(np.cumsum(left[rows]), jobs), prepend=0)
        left[rows] -= taken
        plan += [(period, int(row), int(units)) for row, units in zip(rows, taken, strict=True) if units]
    return plan
