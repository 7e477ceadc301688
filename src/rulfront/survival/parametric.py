"""Weibull and log-normal lifetimes, fitted by maximum likelihood under right censoring and left truncation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from rulfront.survival.lifetimes import Lives

# Limits on the log of the spread, which for a Weibull is 1 / shape, and on the log of a life over the oldest age seen.
_LOG_SPREADS = (np.log(0.01), np.log(10.0))
_LOG_LIVES = (-12.0, 12.0)
# An age of 0 stands for this share of a typical life.
_YOUNGEST = 1e-12


@dataclass(frozen=True)
class _LogAges:
    """The logs of the ages at failure, then of those last seen at, then of the distinct ages of entry.

    The log survival at each but the failures enters the likelihood `counts` times, which for an entry is negative.
    """

    logs: np.ndarray
    failures: int
    counts: np.ndarray

    @staticmethod
    def of(lives: Lives) -> "_LogAges":
        running = lives.end[~lives.failed]
        entries, entering = np.unique(lives.entry, return_counts=True)
        ages = np.concatenate([lives.end[lives.failed], running, entries])
        counts = np.append(np.ones(len(running)), -entering)
        return _LogAges(np.log(np.maximum(ages, 1e-300)), int(lives.failed.sum()), counts)


@dataclass(frozen=True)
class Law(ABC):
    """A log-location-scale law: log T = `centre` + `spread` Z, where a subclass defines the standard variable Z.

    The likelihood is prod f(end)^failed S(end)^(1 - failed) / S(entry) (Meeker and Escobar, 1998).
    """

    centre: float
    spread: float

    @staticmethod
    @abstractmethod
    def standard_log_survival(z: np.ndarray) -> np.ndarray: ...

    @staticmethod
    @abstractmethod
    def log_density(z: np.ndarray) -> np.ndarray: ...

    @classmethod
    def fit(cls, lives: Lives, start: "Law | None" = None) -> Self:
        """Needs at least one failure."""
        lives = _ever_ran(lives)
        oldest = np.log(lives.end.max())
        exposure = max((lives.end - lives.entry).sum(), lives.end.max())
        guess = start or cls(np.log(exposure / lives.failed.sum()), 1.0)
        first = [guess.centre, np.log(guess.spread)]
        ages = _LogAges.of(lives)
        found = scipy.optimize.minimize(
            lambda x: -cls(x[0], math.exp(x[1]))._log_likelihood(ages),
            first,
            bounds=[oldest + np.array(_LOG_LIVES), _LOG_SPREADS],
            method="Nelder-Mead",
            options={"initial_simplex": first - 0.2 * np.eye(3, 2), "xatol": 1e-3},
        )
        return cls(float(found.x[0]), float(np.exp(found.x[1])))

    def log_survival(self, age: np.ndarray) -> np.ndarray:
        log_age = np.log(np.maximum(age, _YOUNGEST * np.exp(self.centre)))
        return self.standard_log_survival((log_age - self.centre) / self.spread)

    def log_likelihood(self, lives: Lives) -> float:
        """Up to a constant that is the same for every law."""
        return self._log_likelihood(_LogAges.of(lives))

    def _log_likelihood(self, ages: _LogAges) -> float:
        z = np.maximum(ages.logs - self.centre, math.log(_YOUNGEST)) / self.spread
        at_failure = self.log_density(z[: ages.failures]).sum() - ages.failures * math.log(self.spread)
        return float(at_failure + self.standard_log_survival(z[ages.failures :]) @ ages.counts)


class Weibull(Law):
    # Past this z the log of the tail goes on as a line, so that it never overflows and an optimiser still sees a slope.
    LINEAR_FROM = 20.0

    @staticmethod
    def standard_log_survival(z: np.ndarray) -> np.ndarray:
        return -np.exp(np.minimum(z, Weibull.LINEAR_FROM)) * (1 + np.maximum(z - Weibull.LINEAR_FROM, 0))

    @staticmethod
    def log_density(z: np.ndarray) -> np.ndarray:
        return z + Weibull.standard_log_survival(z)


class LogNormal(Law):
    @staticmethod
    def standard_log_survival(z: np.ndarray) -> np.ndarray:
        return scipy.special.log_ndtr(-z)

    @staticmethod
    def log_density(z: np.ndarray) -> np.ndarray:
        return -(z**2 + np.log(2 * np.pi)) / 2


class LogLogistic(Law):
    @staticmethod
    def standard_log_survival(z: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, z)

    @staticmethod
    def log_density(z: np.ndarray) -> np.ndarray:
        return z - 2 * np.logaddexp(0, z)


def weibull_intervals(lives: Lives) -> dict[str, list[float | None]] | None:
    """The shape, scale and B10 life, each as [value, low, high]. A bound that the data does not set is None.

    The 95% intervals are by profile likelihood, with Student's t in place of the normal for the sake of few failures.
    There is no result where the fit runs to the least shape, as no Weibull then describes the lives.
    """
    lives = _ever_ran(lives)
    best = Weibull.fit(lives)
    if np.log(best.spread) > _LOG_SPREADS[1] - 0.01:
        return None
    drop = scipy.special.stdtrit(max(int(lives.failed.sum()) - 1, 1), 0.975) ** 2 / 2
    floor = best.log_likelihood(lives) - drop
    log_lives = np.log(lives.end.max()) + np.array(_LOG_LIVES)

    def highest(law_at: Callable[[float], Weibull], limits: tuple[float, float]) -> float:
        return float(-scipy.optimize.minimize_scalar(lambda x: -law_at(x).log_likelihood(lives), bounds=limits).fun)

    def with_log_shape(log_shape: float) -> float:
        return highest(lambda centre: Weibull(centre, np.exp(-log_shape)), tuple(log_lives))

    def with_log_quantile(z: float) -> Callable[[float], float]:
        return lambda log_age: highest(lambda x: Weibull(log_age - z * np.exp(x), np.exp(x)), _LOG_SPREADS)

    def interval(profile: Callable[[float], float], value: float, limits: np.ndarray) -> list[float | None]:
        def bound(limit: float) -> float | None:
            if not profile(limit) < floor < profile(value):
                return None
            return math.exp(scipy.optimize.brentq(lambda x: profile(x) - floor, value, limit, xtol=1e-3))

        return [math.exp(value), *map(bound, limits)]

    tenth = np.log(-np.log(0.9))
    return {
        "shape": interval(with_log_shape, -np.log(best.spread), -np.flip(_LOG_SPREADS)),
        "scale": interval(with_log_quantile(0.0), best.centre, log_lives),
        "b10": interval(with_log_quantile(tenth), best.centre + tenth * best.spread, log_lives),
    }


def past_infancy(lives: Lives) -> tuple[float, Lives]:
    """An age that early failures lie before, and the lives from there on. A few such would bend a whole fitted law."""
    age = 0.4 * float(np.median(lives.end[lives.failed]))
    return age, Lives(np.maximum(lives.entry, age), lives.end, lives.failed).take(lives.end >= age)


def wears_out(lives: Lives) -> bool:
    """Whether the hazard rises past infancy, by the likelihood-ratio test of Weibull against exponential at 5%."""
    _, grown = past_infancy(lives)
    exposure = (grown.end - grown.entry).sum()
    if exposure <= 0:
        return False
    weibull = Weibull.fit(grown)
    exponential = Weibull(float(np.log(exposure / grown.failed.sum())), 1.0)
    deviance = 2 * (weibull.log_likelihood(grown) - exponential.log_likelihood(grown))
    return weibull.spread < 1 and deviance > scipy.special.ndtri(0.975) ** 2


def _ever_ran(lives: Lives) -> Lives:
    """A unit that is dead on arrival has no place on a scale of log ages."""
    ran = lives.end > 0
    if (ran & lives.failed).any():
        return lives.take(ran)
    return Lives(lives.entry, np.maximum(lives.end, 1e-9), lives.failed)
