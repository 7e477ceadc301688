"""Lifetimes when some units are still running, and some were first seen in mid-life.

All of it assumes that when a record starts or stops says nothing about how worn the unit was.
"""

from dataclasses import dataclass

import numpy as np
import scipy

# While more units are still to enter, a failure counts against at least this many. Otherwise the failure of the only
# young unit on record would end the curve at 0.
FEWEST_AT_RISK = 5


@dataclass(frozen=True)
class Lives:
    """Each life was watched from the age `entry` to the age `end`, where it `failed` or its record stopped."""

    entry: np.ndarray
    end: np.ndarray
    failed: np.ndarray

    def __len__(self) -> int:
        return len(self.end)

    def take(self, which: np.ndarray) -> "Lives":
        return Lives(self.entry[which], self.end[which], self.failed[which])

    def from_new(self) -> "Lives":
        """As if each had been watched from age 0."""
        return Lives(np.zeros(len(self)), self.end, self.failed)


def kaplan_meier(lives: Lives) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lives' order by end, and in that order the hazard at each end and the share that outlasts it."""
    order = np.lexsort((~lives.failed, lives.end))
    not_ended = np.arange(len(lives), 0, -1)
    # A unit with one row, which is its failure, was at risk for that instant.
    entries = np.sort(np.minimum(lives.entry, np.nextafter(lives.end, -np.inf)))
    not_entered = len(lives) - np.searchsorted(entries, lives.end[order])
    at_risk = np.maximum(not_ended - not_entered, np.minimum(not_ended, FEWEST_AT_RISK))
    hazard = lives.failed[order] / at_risk
    return order, hazard, np.cumprod(1 - hazard)


def censoring_survival(follow_up: np.ndarray, failed: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The chance that a record is not cut short before each of `times`: the Kaplan-Meier curve of censoring."""
    order = np.lexsort((~failed, follow_up))
    censored_share = ~failed[order] / np.arange(len(order), 0, -1)
    surviving = np.append(1, np.cumprod(1 - censored_share))
    return surviving[np.searchsorted(follow_up[order], times * (1 - 1e-12))]


@dataclass(frozen=True)
class Lifetimes:
    """A fleet's distribution of lives. It starts with one entry a unit, of mass 0 for those still running."""

    lives: np.ndarray
    mass: np.ndarray
    # The share of lives that outlast every record.
    unseen: float = 0.0

    @staticmethod
    def estimate(seen: Lives) -> "Lifetimes":
        """Kaplan-Meier with late entry, and a fitted log-normal tail for the lives that outlast every record."""
        ends, (order, hazard, alive) = seen.end, kaplan_meier(seen)
        mass = np.empty(len(seen))
        mass[order] = hazard * np.append(1, alive[:-1])
        if alive[-1] == 0 or not seen.failed.any():
            return Lifetimes(ends, mass)
        centre, spread = _log_normal(seen)
        beyond = scipy.special.log_ndtr((centre - np.log(ends.max())) / spread) + np.log((np.arange(50) + 0.5) / 50)
        tail = np.exp(centre - spread * scipy.special.ndtri_exp(beyond))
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


def _log_normal(seen: Lives) -> tuple[float, float]:
    """Censored maximum likelihood. The bounds keep a few, or equal, failures from giving an absurd tail."""
    logs = np.log(np.maximum(seen.end, 1e-6 * seen.end.max()))
    log_entries = np.log(seen.entry[seen.entry > 0])

    def cost(parameters: np.ndarray) -> float:
        centre, spread = parameters
        z = (logs - centre) / spread
        endings = np.where(seen.failed, z**2 / 2 + np.log(spread), -scipy.special.log_ndtr(-z))
        return float(endings.mean() + scipy.special.log_ndtr((centre - log_entries) / spread).sum() / len(seen))

    centre, spread = scipy.optimize.minimize(cost, [logs.max(), 0.3], bounds=[(None, logs.max() + 2), (0.02, 1)]).x
    return centre, spread


def ages_mostly_known(age_known: np.ndarray, failed: np.ndarray) -> bool:
    """Whether enough of the failures have an age for the fleet's lifetimes to rest on them."""
    return bool((age_known & failed).sum() >= max(failed.sum() / 3, 1))


def failures_are_rare(failed: np.ndarray) -> bool:
    """Whether under a third of the lives on record have failed."""
    return bool(failed.mean() < 1 / 3)


def is_incident_cohort(watched: np.ndarray, failed: np.ndarray) -> bool:
    """Whether units that were `watched` for these times from their first rows look as if they were new then.

    Units first seen at a random point of life fail at least as often just after that as later, so a fifth or more of
    their failures come within 40% of the median time. New units that wear out leave that stretch nearly empty.
    """
    times = watched[failed]
    if not len(times):
        return False
    early = int((times < 0.4 * np.median(times)).sum())
    if failures_are_rare(failed):
        return bool(scipy.special.bdtr(early, len(times), 0.2) < 0.05)
    return early <= 0.1 * len(times)
