"""The replacement rule with the lowest long-run cost: order a replacement once predicted RUL falls to a threshold.

The replacement happens `lead_time` later, unless the unit fails first. Cost per unit of time is the mean cost of a
life over its mean length (renewal-reward). Units still running enter through the Kaplan-Meier distribution of lives,
which sets the mean life and how much each failed unit stands for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from rulfront.errors import InputError
from rulfront.fleet.lifetimes import Lifetimes
from rulfront.scoring.scores import Predictions

MODEL_RULE = "this model's rule"
_GRID = 251


@dataclass(frozen=True)
class Money:
    """`failure` is the whole cost of a failure, its replacement included."""

    failure: float
    replacement: float
    lead_time: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.replacement < self.failure < np.inf:
            raise InputError(
                f"--failure-cost ({self.failure:g}) must exceed --replacement-cost ({self.replacement:g}), and that "
                "must exceed 0: otherwise no prediction is worth acting on."
            )

    def rate(self, failing: Any, life: Any) -> Any:
        return (self.replacement + (self.failure - self.replacement) * failing) / np.maximum(life, 1e-300)


@dataclass(frozen=True)
class Outcomes:
    """For failed units under each threshold: `fails` and the life thrown away, `waste`, both [units, thresholds].

    `critical` [units] is the lowest threshold that would have saved each unit.
    """

    thresholds: np.ndarray
    fails: np.ndarray
    waste: np.ndarray
    critical: np.ndarray

    @staticmethod
    def of(track: Predictions, units: Sequence[int], cap: float, lead_time: float) -> "Outcomes":
        thresholds, left, critical = np.linspace(0, cap, _GRID), [], []
        for rows in track.by_unit(units):
            lowest, true = np.minimum.accumulate(track.predicted[rows]), track.true[rows]
            left.append(np.r_[true, -np.inf][np.searchsorted(-lowest, -thresholds)])
            critical.append(lowest[true > lead_time].min(initial=np.inf))
        spare = np.array(left) - lead_time
        return Outcomes(thresholds, spare <= 0, np.maximum(spare, 0), np.array(critical))

    def risks(self, mass: np.ndarray) -> np.ndarray:
        """`fails`, smoothed. The cheapest threshold on a sample sits at the edge of a cliff, and new units fall off it.

        Each unit's critical threshold is blurred by a heavy-tailed kernel with Silverman's width.
        """
        seen = self.critical[(mass > 0) & np.isfinite(self.critical)]
        count, cycle = max(len(seen), 2), self.thresholds[-1] / 125
        width = max(1.06 * (seen.std(ddof=1) if len(seen) > 1 else 0) * count**-0.2, cycle / 2)
        return stdtr(min(count - 1, 4), (self.critical[:, None] - self.thresholds) / width)

    def best(self, mass: np.ndarray, mean_life: float, money: Money) -> tuple[float, int]:
        """The lowest smoothed cost rate on the units with this mass, and its threshold's position."""
        share = mass / mass.sum()
        rates = money.rate(share @ self.risks(mass), mean_life - share @ self.waste)
        return float(rates.min()), int(rates.argmin())


@dataclass(frozen=True)
class Lives:
    """All the fleet's `ends` and `failed` flags; the positions of the failed units with held-out tracks, and their
    groups for cross-checking; and the least life that foresight would waste on each, as readings come in steps."""

    ends: np.ndarray
    failed: np.ndarray
    tracked: np.ndarray
    groups: np.ndarray
    least_waste: np.ndarray


def cross_checked(candidates: Mapping[str, Outcomes], lives: Lives, money: Money) -> np.ndarray:
    """[2, units]: each unit's failure and waste under the candidate and threshold that the other groups chose."""
    lifetimes = Lifetimes.estimate(lives.ends, lives.failed)
    result = np.zeros((2, len(lives.tracked)))
    for group in np.unique(lives.groups):
        held = lives.groups == group
        found = {n: o.best(lifetimes.mass[lives.tracked] * ~held, lifetimes.mean, money) for n, o in candidates.items()}
        name = min(found, key=found.__getitem__)
        result[:, held] = candidates[name].fails[held, found[name][1]], candidates[name].waste[held, found[name][1]]
    return result


def compare_policies(outcome: np.ndarray, lives: Lives, money: Money) -> dict[str, Any]:
    """Cost rate, share failing and mean life thrown away for four policies, each as [value, low, high] at 95%.

    The fixed age is the best in hindsight, which can only understate the saving.
    """
    lifetimes = Lifetimes.estimate(lives.ends, lives.failed)
    ages = np.quantile(lifetimes.lives, np.linspace(0, 1, 400), weights=lifetimes.mass, method="inverted_cdf") * (
        1 - 1e-9
    )
    ages = np.r_[ages, lifetimes.lives.max()]
    age = ages[np.argmin([_fixed_age(lifetimes, age, money)[0] for age in ages])]

    def figures(drawn: np.ndarray) -> np.ndarray:
        sample = Lifetimes.estimate(lives.ends[drawn], lives.failed[drawn])
        mass = np.bincount(drawn, sample.mass[: len(drawn)], len(drawn))[lives.tracked]
        if not mass.any():
            return np.full((4, 3), np.nan)
        fails, waste, least = np.r_[outcome, [lives.least_waste]] @ mass / mass.sum()
        rows = [(fails, waste), _fixed_age(sample, age, money)[1:], (1, 0), (0, least)]
        return np.array([(money.rate(failing, sample.mean - lost), failing, lost) for failing, lost in rows])

    rng, count = np.random.default_rng(0), len(lives.ends)
    value, draws = figures(np.arange(count)), np.array([figures(rng.integers(count, size=count)) for _ in range(400)])
    table = np.stack([value, *np.nanquantile(draws, [0.025, 0.975], axis=0)], axis=2)
    # Resampling cannot show a failure that the sample lacks. Allow the exact binomial bound for having seen none.
    unseen = 1 - 0.025 ** (1 / len(lives.tracked))
    for row in (0, 1):
        table[row, 1, 2] = max(table[row, 1, 2], unseen)
        table[row, 0, 2] = max(table[row, 0, 2], money.rate(unseen, lifetimes.mean - value[row, 2]))
    saving = np.nanquantile(1 - draws[:, 0, 0] / draws[:, 1, 0], [0.025, 0.975])
    names = (MODEL_RULE, "best fixed age", "run to failure", "perfect foresight")
    return {
        "fixed_age": float(age),
        "saving": [1 - value[0, 0] / value[1, 0], min(saving[0], 1 - table[0, 0, 2] / value[1, 0]), saving[1]],
        "policies": {
            name: dict(zip(("cost", "failures", "life_lost"), row.tolist(), strict=True))
            for name, row in zip(names, table, strict=True)
        },
    }


def _fixed_age(lifetimes: Lifetimes, age: float, money: Money) -> tuple[float, float, float]:
    failing, waste = lifetimes.mass @ (lifetimes.lives <= age), lifetimes.mass @ np.maximum(lifetimes.lives - age, 0)
    return money.rate(failing, lifetimes.mean - waste), failing, waste
