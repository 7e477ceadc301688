"""Nonparametric lifetimes under right censoring (units still running) and left truncation (late entry).

Both are taken to be non-informative: when a record starts or stops says nothing about how worn the unit was.
"""

from dataclasses import dataclass

import numpy as np
import scipy

# While more units are still to enter, a failure counts against at least this many. Otherwise the failure of the only
# young unit on record would end the curve at 0.
FEWEST_AT_RISK = 5
_TAIL_POINTS = 50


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


def kaplan_meier(events: np.ndarray, at_risk: np.ndarray, axis: int = 0) -> np.ndarray:
    """The product-limit estimate, S(t_j) = prod over i <= j of (1 - d_i / n_i) (Kaplan and Meier, 1958).

    The `events` d, the numbers `at_risk` n > 0 and S share a shape, with time along `axis`. Counts may be weighted.
    """
    hazard = np.clip(events / at_risk, 0, 1)
    return np.cumprod(1 - hazard, axis=axis)


def censoring_survival(follow_up: np.ndarray, failed: np.ndarray, times: np.ndarray) -> np.ndarray:
    """G(t-) = P(C >= t) at each of `times`: the reverse Kaplan-Meier estimate, in which censoring is the event.

    `follow_up` and `failed` are [records]. At a tie, failures leave the risk set first.
    """
    order = np.lexsort((~failed, follow_up))
    at_risk = np.arange(len(order), 0, -1)
    survival = np.append(1, kaplan_meier(~failed[order], at_risk))
    return survival[np.searchsorted(follow_up[order], times * (1 - 1e-12))]


@dataclass(frozen=True)
class Lifetimes:
    """A discrete distribution: the probability `mass` [points] at each of `lives` [points].

    An estimate starts with one point a unit, of mass 0 if it is censored. The share `unseen` outlasts every record.
    """

    lives: np.ndarray
    mass: np.ndarray
    unseen: float = 0.0

    @staticmethod
    def estimate(seen: Lives) -> "Lifetimes":
        """Kaplan-Meier, with a unit at risk on (entry, end], and a log-normal tail beyond the last record."""
        order = np.lexsort((~seen.failed, seen.end))
        events = seen.failed[order]
        not_ended = np.arange(len(seen), 0, -1)
        # A unit with one row, which is its failure, was at risk for that instant, as were all first seen at that age.
        at_once = (seen.entry >= seen.end) | np.isin(seen.entry, seen.end[seen.failed & (seen.entry >= seen.end)])
        entries = np.sort(np.where(at_once, np.nextafter(np.minimum(seen.entry, seen.end), -np.inf), seen.entry))
        not_entered = len(seen) - np.searchsorted(entries, seen.end[order])
        at_risk = np.maximum(not_ended - not_entered, np.minimum(not_ended, FEWEST_AT_RISK))
        survival = kaplan_meier(events, at_risk)

        mass = np.empty(len(seen))
        mass[order] = events / at_risk * np.append(1, survival[:-1])
        unseen = float(survival[-1])
        if unseen == 0 or not events.any():
            return Lifetimes(seen.end, mass)
        tail_mass = np.full(_TAIL_POINTS, unseen / _TAIL_POINTS)
        return Lifetimes(np.append(seen.end, _log_normal_tail(seen)), np.append(mass, tail_mass), unseen)

    @property
    def mean(self) -> float:
        return float(self.lives @ self.mass)

    @property
    def median(self) -> float:
        return float(self.quantile(0.5))

    def mean_beyond(self, age: float) -> float:
        """E[T | T > age]."""
        mass = self.mass * (self.lives > age)
        return float(self.lives @ mass / mass.sum()) if mass.any() else age

    def cdf(self, age: float) -> float:
        return float(self.mass @ (self.lives <= age))

    def quantile(self, levels: float | np.ndarray) -> np.ndarray:
        return np.quantile(self.lives, levels, weights=self.mass, method="inverted_cdf")


def _log_normal_tail(seen: Lives) -> np.ndarray:
    """Even quantiles of T | T > the last record, for a log-normal T fitted by maximum likelihood.

    The fit's bounds keep a few, or equal, failures from giving an absurd tail.
    """
    logs = np.log(np.maximum(seen.end, 1e-6 * seen.end.max()))
    log_entries = np.log(seen.entry[seen.entry > 0])

    def negative_log_likelihood(parameters: np.ndarray) -> float:
        centre, spread = parameters
        z = (logs - centre) / spread
        endings = np.where(seen.failed, z**2 / 2 + np.log(spread), -scipy.special.log_ndtr(-z))
        truncation = scipy.special.log_ndtr((centre - log_entries) / spread)
        return float(endings.mean() + truncation.sum() / len(seen))

    bounds = [(None, logs.max() + 2), (0.02, 1)]
    centre, spread = scipy.optimize.minimize(negative_log_likelihood, [logs.max(), 0.3], bounds=bounds).x
    levels = (np.arange(_TAIL_POINTS) + 0.5) / _TAIL_POINTS
    log_survival = scipy.special.log_ndtr((centre - logs.max()) / spread) + np.log(levels)
    return np.exp(centre - spread * scipy.special.ndtri_exp(log_survival))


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
