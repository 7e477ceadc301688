"""Lifetime laws, each as an estimate with draws from its posterior."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from rulfront.reliability.ranges import DRAWS
from rulfront.survival.life_data import LifeData
from rulfront.survival.parametric import Law, Weibull

# Of log(1 / shape), and of the standard variable at the failures' mean log age.
_LOG_SPREADS, _STANDARD = (np.log(1e-3), np.log(20.0)), (-40.0, 15.0)
_GRID = 41
# A grid reaches far enough once the log posterior on its edges is this far below the top.
_NEGLIGIBLE = 9.0
# Past this many rows, the posterior is taken on log ages that are rounded to this share of the spread.
_MANY_ROWS, _ROUNDED_TO = 500, 0.01
_TINY = 1e-300


class LifeLaw(Protocol):
    def cumulative_hazard(self, ages: np.ndarray) -> np.ndarray:
        """[1 + draws, *ages.shape]"""


@dataclass(frozen=True)
class Parametric:
    """log T = `centre` + `spread` Z, each [1 + draws], with the Z of this `family`."""

    family: type[Law]
    centre: np.ndarray
    spread: np.ndarray

    def cumulative_hazard(self, ages: np.ndarray) -> np.ndarray:
        z = (_log(ages).ravel() - self.centre[:, None]) / self.spread[:, None]
        return -self.family.standard_log_survival(z).reshape(len(z), *ages.shape)

    def log_likelihood(self, data: LifeData) -> np.ndarray:
        """[1 + draws]: the sum of log f(end), log(S(survived) - S(end)) or log S(end), less log S(entry)."""
        exact, inspected, late = data.failed & ~data.inspected, data.inspected, data.entry > 0
        z = (_log(data.end[exact]) - self.centre[:, None]) / self.spread[:, None]
        density = self.family.log_density(z) - np.log(self.spread)[:, None] - _log(data.end[exact])
        between = self.cumulative_hazard(data.end[inspected]) - self.cumulative_hazard(data.survived[inspected])
        return (
            density @ data.count[exact]
            + _log(-np.expm1(-between)) @ data.count[inspected]
            - self.cumulative_hazard(data.survived[~exact]) @ data.count[~exact]
            + self.cumulative_hazard(data.entry[late]) @ data.count[late]
        )


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _TINY))


def _pivot(data: LifeData) -> float:
    """The failures' mean log age. The share failed there is nearly independent of the spread."""
    return float(np.average(_log(data.middle[data.failed]), weights=data.count[data.failed]))


def _law(family: type[Law], pivot: float, standard: np.ndarray, log_spread: np.ndarray) -> Parametric:
    spread = np.exp(log_spread)
    return Parametric(family, pivot - standard * spread, spread)


def maximum_likelihood(family: type[Law], data: LifeData) -> Parametric:
    """With no draws. It needs a failure."""
    pivot = _pivot(data)

    def cost(point: np.ndarray) -> float:
        return -float(_law(family, pivot, point[:1], point[1:]).log_likelihood(data)[0])

    starts = [np.array([standard, log_spread]) for standard in (-5.0, -2.0, -0.5) for log_spread in (-3.0, -1.0, 0.5)]
    start = min(starts, key=cost)
    options = {"initial_simplex": start + 0.5 * np.eye(3, 2), "xatol": 1e-5, "fatol": 1e-5, "maxiter": 1000}
    found = scipy.optimize.minimize(
        cost, start, method="Nelder-Mead", bounds=[_STANDARD, _LOG_SPREADS], options=options
    )
    return _law(family, pivot, found.x[:1], found.x[1:])


def with_draws(estimate: Parametric, data: LifeData, rng: np.random.Generator) -> Parametric:
    """From the posterior on a grid of (z at the pivot, log spread), which is widened until it holds it all.

    The prior is the spread to the power of the share that failed. A flat one gives exact intervals where records stop
    at a set time and few have failed, and the spread itself does where all have (Lawless, 2003).
    """
    pivot, limits = _pivot(data), np.array([_STANDARD, _LOG_SPREADS])
    top = np.array([(pivot - estimate.centre[0]) / estimate.spread[0], np.log(estimate.spread[0])])
    data = _rounded(data, _ROUNDED_TO * estimate.spread[0]) if len(data.end) > _MANY_ROWS else data
    share_failed = data.failures / data.count.sum()
    reach = np.full((2, 2), 4 / np.sqrt(data.failures)) * [-1, 1]
    while True:
        box = (top[:, None] + reach).clip(limits[:, :1], limits[:, 1:])
        standard, log_spread = (np.linspace(low, high, _GRID) for low, high in box)
        points = np.array([np.repeat(standard, _GRID), np.tile(log_spread, _GRID)])
        by_row = [_law(estimate.family, pivot, *row).log_likelihood(data) for row in np.split(points, _GRID, axis=1)]
        log_posterior = np.array(by_row) + points[1].reshape(_GRID, _GRID) * share_failed
        log_posterior -= log_posterior.max()
        edges = np.array([log_posterior[[0, -1]].max(axis=1), log_posterior[:, [0, -1]].max(axis=0)])
        is_cut = (edges > -_NEGLIGIBLE) & (box != limits)
        if not is_cut.any():
            break
        reach[is_cut] *= 1.7
    jitter = rng.uniform(-0.5, 0.5, (2, DRAWS)) * np.diff(box) / (_GRID - 1)
    drawn = points[:, evenly_drawn(log_posterior.ravel(), rng)] + jitter
    return _law(estimate.family, pivot, *np.column_stack([top, drawn]))


def evenly_drawn(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[draws]: positions by systematic resampling, in random order."""
    so_far = np.cumsum(np.exp(log_weights - log_weights.max()))
    return rng.permutation(np.searchsorted(so_far, so_far[-1] * (np.arange(DRAWS) + 0.5) / DRAWS))


def _rounded(data: LifeData, log_step: float) -> LifeData:
    ages = (data.entry, data.survived, data.end)
    entry, survived, end = (np.exp(np.round(_log(age) / log_step) * log_step) * (age > 0) for age in ages)
    return LifeData(entry, survived, end, data.failed, data.count).merged()


def weibayes(data: LifeData, shape: np.ndarray, rng: np.random.Generator) -> Parametric:
    """A Weibull whose `shape` [1 + draws] comes from elsewhere (Abernethy, 2006).

    scale^shape = sum(end^shape - entry^shape) / failures. The draws take Gamma(failures + 1/2) for the failures, and
    with none the estimate takes a half.
    """
    oldest = data.end.max()
    exposure = np.array([((data.middle / oldest) ** b - (data.entry / oldest) ** b) @ data.count for b in shape])
    failures = np.append(data.failures or 0.5, rng.gamma(data.failures + 0.5, size=len(shape) - 1))
    return Parametric(Weibull, np.log(oldest) + _log(exposure / failures) / shape, 1 / shape)


@dataclass(frozen=True)
class Competing:
    """A unit fails by whichever of these independent modes comes first."""

    modes: list[LifeLaw]

    def cumulative_hazard(self, ages: np.ndarray) -> np.ndarray:
        return np.sum([mode.cumulative_hazard(ages) for mode in self.modes], axis=0)


@dataclass(frozen=True)
class Piecewise:
    """The hazard of one Weibull, times a factor [1 + draws, bands] in each band of ages. Those begin at `starts`."""

    weibull: Weibull
    starts: np.ndarray
    factors: np.ndarray

    def cumulative_hazard(self, ages: np.ndarray) -> np.ndarray:
        stops = np.append(self.starts[1:], np.inf)
        reached = ages.ravel().clip(self.starts[:, None], stops[:, None])
        in_band = self.weibull.log_survival(self.starts)[:, None] - self.weibull.log_survival(reached)
        return (self.factors @ in_band).reshape(len(self.factors), *ages.shape)
