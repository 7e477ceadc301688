"""Lifetimes when some units are still running, and the weights that make up for them.

All of it assumes that when a record stops says nothing about how worn the unit was.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri_exp

from rulfront.fleet.fleet import Fleet

_ROUND = np.array([1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10])
# No step may stand for more than 20 others, or a single life would decide the score.
_LEAST_CHANCE = 0.05


@dataclass(frozen=True)
class Lifetimes:
    """A fleet's distribution of lives. It starts with one entry a unit, of mass 0 for those still running."""

    lives: np.ndarray
    mass: np.ndarray
    # The share of lives that outlast every record.
    unseen: float = 0.0

    @staticmethod
    def estimate(ends: np.ndarray, failed: np.ndarray) -> "Lifetimes":
        """Kaplan-Meier, with a fitted log-normal tail for the lives that outlast every record."""
        order = np.lexsort((~failed, ends))
        hazard = failed[order] / np.arange(len(ends), 0, -1)
        alive = np.cumprod(1 - hazard)
        mass = np.empty(len(ends))
        mass[order] = hazard * np.r_[1, alive[:-1]]
        if alive[-1] == 0 or not failed.any():
            return Lifetimes(ends, mass)
        centre, spread = _log_normal(ends, failed)
        beyond = log_ndtr((centre - np.log(ends.max())) / spread) + np.log((np.arange(50) + 0.5) / 50)
        tail = np.exp(centre - spread * ndtri_exp(beyond))
        return Lifetimes(np.r_[ends, tail], np.r_[mass, np.full(50, alive[-1] / 50)], float(alive[-1]))

    @property
    def mean(self) -> float:
        return float(self.lives @ self.mass)

    @property
    def median(self) -> float:
        return float(np.quantile(self.lives, 0.5, weights=self.mass, method="inverted_cdf"))

    def mean_beyond(self, age: float) -> float:
        """The expected life of a unit that has reached `age`."""
        mass = self.mass * (self.lives > age)
        return float(self.lives @ mass / mass.sum()) if mass.any() else age


def rounded(value: float) -> float:
    """The nearest round number, such as 45, 125 or 7,000."""
    decade = 10.0 ** np.floor(np.log10(value))
    return float(f"{_ROUND[np.abs(np.log(_ROUND * decade / value)).argmin()] * decade:.3g}")


def default_cap(fleet: Fleet) -> float:
    """60% of the median life, rounded: the proportion that the customary cap of 125 has on C-MAPSS."""
    life = Lifetimes.estimate(fleet.ends, fleet.failed).median if fleet.failed.any() else fleet.ends.max()
    return rounded(0.6 * life) if life > 0 else 1.0


def step_shares(fleet: Fleet) -> np.ndarray:
    """Each stacked step's share of its unit's whole life, the unseen part included, so that lives weigh the same."""
    lifetimes = Lifetimes.estimate(fleet.ends, fleet.failed)
    seen = [1.0 if u.failed else u.end / max(lifetimes.mean_beyond(u.end), 1e-300) for u in fleet.units]
    return np.repeat(np.array(seen) / fleet.lengths, fleet.lengths)


def validation_weights(fleet: Fleet, cap: float) -> np.ndarray:
    """Weights for the stacked steps, such that a weighted mean estimates the mean over whole lives.

    A step whose capped label is unknown weighs 0. The others are weighted by the inverse chance that a record lasts
    long enough to reveal their label. Lives longer than any record never show their end, so the labels below the cap
    are then scaled to the share that the distribution of lives gives them.
    """
    weights = step_shares(fleet)
    if fleet.failed.all():
        return weights
    remaining, failed = fleet.stacked("remaining"), np.repeat(fleet.failed, fleet.lengths)
    revealed_at = fleet.stacked("age") + np.minimum(remaining, cap)
    order = np.lexsort((~fleet.failed, fleet.ends))
    lasting = np.r_[1, np.cumprod(1 - ~fleet.failed[order] / np.arange(len(fleet), 0, -1))]
    chance = lasting[np.searchsorted(fleet.ends[order], revealed_at * (1 - 1e-12))]
    capped = remaining >= cap
    weights = weights * (failed | capped) / np.maximum(chance, _LEAST_CHANCE)
    lifetimes = Lifetimes.estimate(fleet.ends, fleet.failed)
    share = (1 - cap / np.maximum(lifetimes.lives, cap)) @ lifetimes.mass
    if share > 0 and weights[capped].any() and weights[~capped].any():
        weights *= np.where(capped, share / weights[capped].sum(), (1 - share) / weights[~capped].sum())
    return weights * len(fleet) / weights.sum()


def _log_normal(ends: np.ndarray, failed: np.ndarray) -> tuple[float, float]:
    """Censored maximum likelihood. The bounds keep a few, or equal, failures from giving an absurd tail."""
    logs = np.log(np.maximum(ends, 1e-6 * ends.max()))

    def cost(parameters: np.ndarray) -> float:
        z = (logs - parameters[0]) / parameters[1]
        return float(np.where(failed, z**2 / 2 + np.log(parameters[1]), -log_ndtr(-z)).mean())

    centre, spread = minimize(cost, [logs.max(), 0.3], bounds=[(None, logs.max() + 2), (0.02, 1)]).x
    return centre, spread
