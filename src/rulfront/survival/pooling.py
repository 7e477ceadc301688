"""Calibration at each horizon: the hazard is a weighted sum of several sources' hazards for that same horizon.

    H_k(step) = sum over the sources j of w_kj H_kj(step),   P(fails in the interval k | reaches it) = 1 - exp(-H_k)

The first source is the law of age. The weights are 0 or more, so every curve is monotone, and they maximise the
likelihood of held-out outcomes, so the failures that they expect are those that came. A failure that gave no warning is
put down to age, which keeps a floor under every unit. The fit is by EM, as for any sum of Poisson processes.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from rulfront.survival.horizons import interval_of
from rulfront.survival.outcomes import Outcomes

_MOST_EVENTS = 600
_ITERATIONS = 120
# The prior is this many failures, in a fleet that follows the law of age (Jeffreys).
_PRIOR_FAILURES = 0.5
# The log-likelihood that the other sources must gain on age to be given even odds. Noise gains about 1.
_EVEN_ODDS = 3.0


@dataclass(frozen=True)
class Weights:
    """`values` [intervals, sources], and the posterior chance at each interval that there is more to know than age."""

    values: np.ndarray
    trust: np.ndarray


@dataclass(frozen=True)
class Tally:
    """All that the likelihood needs of some outcomes, by asset.

    `survived` [intervals, assets, sources] sums each source's hazard over the steps that outlasted an interval. The
    steps that failed in it are the events: their `hazards` are [intervals, events, sources], and their `weight` and
    `asset` [intervals, events]. A failure follows many steps, so an interval's weights are scaled to count it once.
    """

    survived: np.ndarray
    hazards: np.ndarray
    weight: np.ndarray
    asset: np.ndarray

    @staticmethod
    def of(
        seen: Outcomes, life: np.ndarray, assets: int, sources: np.ndarray, fine: np.ndarray, coarse: np.ndarray
    ) -> "Tally":
        """`sources` [sources, steps, intervals] are on the `fine` horizons. Each `coarse` interval has its weights."""
        last = interval_of(seen.remaining, fine)
        position = np.interp(seen.remaining, fine, np.arange(len(fine)))
        outlasted = np.where(seen.failed, last, position)
        group = np.append(interval_of(fine[1:], coarse), -1)
        intervals = len(coarse) - 1
        by_asset = scipy.sparse.csr_array((seen.weight, (seen.asset, np.arange(len(last)))), (assets, len(last)))
        exposure = (outlasted[:, None] - np.arange(len(fine) - 1)).clip(0, 1).astype(sources.dtype)
        merging = np.eye(intervals)[group[:-1]]
        survived = np.array([(by_asset @ (source * exposure)) @ merging for source in sources]).T

        hazards = np.ones((intervals, _MOST_EVENTS, len(sources)))
        weight = np.zeros((intervals, _MOST_EVENTS))
        asset = np.zeros((intervals, _MOST_EVENTS), int)
        for interval in range(intervals):
            events = np.flatnonzero(seen.failed & (seen.remaining > 0) & (group[last] == interval))
            if not len(events):
                # With no failure to go by, the law of age stands.
                survived[interval] = 0
                continue
            failures = len(np.unique(life[events]))
            survived[interval] *= failures / seen.weight[events].sum()
            events = events[np.linspace(0, len(events) - 1, min(len(events), _MOST_EVENTS)).astype(int)]
            hazards[interval, : len(events)] = sources[:, events, last[events]].T
            weight[interval, : len(events)] = failures * seen.weight[events] / seen.weight[events].sum()
            asset[interval, : len(events)] = seen.asset[events]
        return Tally(survived, hazards, weight, asset)

    def fit(self, assets: np.ndarray | None = None) -> Weights:
        """On the `assets` that are true, or on all. The result is averaged with age alone, by the odds of each."""
        assets = np.ones(self.survived.shape[1], bool) if assets is None else assets
        weight = self.weight * assets[self.asset]
        # Each source expects of the prior's fleet as much, beside age, as it does of this one.
        exposure = np.maximum(self.exposure(assets), 1e-30)
        exposure *= 1 + _PRIOR_FAILURES / exposure[:, :1]
        by_age = np.zeros(exposure.shape)
        by_age[:, 0] = 1

        values = np.maximum(weight.sum(axis=1, keepdims=True), _PRIOR_FAILURES) / (exposure.shape[1] * exposure)
        for _ in range(_ITERATIONS):
            chance = -np.expm1(-(self.hazards @ values[:, :, None])[:, :, 0])
            attributed = values * ((weight / chance)[:, None] @ self.hazards)[:, 0]
            values = (attributed + _PRIOR_FAILURES * by_age) / exposure

        gain = (self.log_likelihood(values) - self.log_likelihood(by_age)) @ assets
        trust = scipy.special.expit(gain - _EVEN_ODDS)
        return Weights(trust[:, None] * values + (1 - trust[:, None]) * by_age, trust)

    def exposure(self, assets: np.ndarray | None = None) -> np.ndarray:
        """[intervals, sources]: the failures that each source expects, at a weight of 1."""
        assets = np.ones(self.survived.shape[1], bool) if assets is None else assets
        return assets @ self.survived + ((self.weight * assets[self.asset])[:, None] @ self.hazards)[:, 0]

    def log_likelihood(self, values: np.ndarray) -> np.ndarray:
        """[intervals, assets], under the weights `values`. Its negative is the log score, which is proper."""
        likelihood = -(self.survived @ values[:, :, None])[:, :, 0]
        chance = -np.expm1(-(self.hazards @ values[:, :, None])[:, :, 0])
        np.add.at(likelihood, (np.arange(len(values))[:, None], self.asset), self.weight * np.log(chance))
        return likelihood
