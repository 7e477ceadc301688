"""Which law describes some lives, and whether groups of lives differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from rulfront.reliability.laws import (
    Competing,
    LifeLaw,
    Parametric,
    Piecewise,
    maximum_likelihood,
    weibayes,
    with_draws,
)
from rulfront.reliability.ranges import DRAWS
from rulfront.survival.life_data import LifeData
from rulfront.survival.parametric import Law, LogLogistic, LogNormal, Weibull

_RIVALS: dict[str, type[Law]] = {"log-normal": LogNormal, "log-logistic": LogLogistic}
# Another law fits better if its log-likelihood is higher by this, a ratio of 20.
_CLEARLY = 3.0
_FAILURES_A_BAND, _FEWEST_BANDS, _MOST_BANDS = 8, 3, 20
_MISFIT = 0.01
# A part of the lives has a shape of its own from this many failures on.
_FOR_A_SHAPE = 3
_POINTS_AN_INTERVAL = 8


@dataclass(frozen=True)
class LifeFit:
    """The `weibull`, whose shape is `borrowed` where the failures are too few, and the `law` that decisions rest on."""

    weibull: Parametric
    borrowed: bool
    name: str
    law: LifeLaw


def sets_a_shape(data: LifeData, fewest: int = _FOR_A_SHAPE) -> bool:
    return data.failures >= fewest and len(np.unique(data.middle[data.failed])) > 1


def weibull_fit(data: LifeData, shape: np.ndarray, rng: np.random.Generator, *, own: bool) -> LifeFit:
    """With its `own` shape, or else with this one, [1 + draws]."""
    weibull = with_draws(maximum_likelihood(Weibull, data), data, rng) if own else weibayes(data, shape, rng)
    return LifeFit(weibull, not own, "Weibull", weibull)


def best_fit(data: LifeData, fit: LifeFit, modes: Sequence[LifeFit], rng: np.random.Generator) -> LifeFit:
    """The Weibull `fit`, unless the lives clearly speak for another law, for their `modes` together, or for none."""
    if fit.borrowed:
        return fit
    weibull = _estimate(fit.weibull)
    rivals = {name: maximum_likelihood(family, data) for name, family in _RIVALS.items()}
    name = max(rivals, key=lambda name: rivals[name].log_likelihood(data)[0])
    is_better = rivals[name].log_likelihood(data)[0] > weibull.log_likelihood(data)[0] + _CLEARLY
    one_law_fits = _fits(rivals[name] if is_better else weibull, data)
    modes_matter = len(modes) > 1 and (_differ_in_shape(modes) or not one_law_fits)
    if modes_matter and _fits(Competing([_estimate(mode.weibull) for mode in modes]), data):
        return LifeFit(fit.weibull, False, "modes", Competing([mode.weibull for mode in modes]))
    if one_law_fits:
        return LifeFit(fit.weibull, False, name, with_draws(rivals[name], data, rng)) if is_better else fit
    starts, observed, expected = _bands(weibull, data)
    failures = np.vstack([observed, rng.gamma(observed, size=(DRAWS, len(observed)))])
    piecewise = Piecewise(Weibull(weibull.centre[0], weibull.spread[0]), starts, failures / expected)
    return LifeFit(fit.weibull, False, "none", piecewise)


def _differ_in_shape(modes: Sequence[LifeFit]) -> bool:
    """One Weibull would then hide a mode that wears out behind one that does not. By Cochran's Q on the log shapes."""
    logs = np.log([mode.weibull.spread for mode in modes if not mode.borrowed])
    if len(logs) < 2:
        return False
    weights = 1 / logs[:, 1:].var(axis=1)
    q = weights @ (logs[:, 0] - np.average(logs[:, 0], weights=weights)) ** 2
    return bool(scipy.special.chdtrc(len(logs) - 1, q) < 0.05)


def _estimate(law: Parametric) -> Parametric:
    return Parametric(law.family, law.centre[:1], law.spread[:1])


def _fits(law: LifeLaw, data: LifeData) -> bool:
    """By the Poisson deviance of the failures in bands of age, against those that the law expects (Hjort, 1990)."""
    _, observed, expected = _bands(law, data)
    deviance = 2 * scipy.special.kl_div(observed, expected).sum()
    return len(observed) < _FEWEST_BANDS or scipy.special.chdtrc(len(observed) - 1, deviance) > _MISFIT


def _bands(law: LifeLaw, data: LifeData) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bands of age with about as many failures each: their starts, those failures, and the hazard lived through."""
    count = int(np.clip(data.failures // _FAILURES_A_BAND, 1, _MOST_BANDS))
    found, weights = data.end[data.failed], data.count[data.failed]
    cuts = np.unique(np.quantile(found, np.arange(1, count) / count, weights=weights, method="inverted_cdf"))
    starts = np.append(0, cuts[cuts < found.max()])
    at_starts = law.cumulative_hazard(starts)[0]
    at_stops = np.append(at_starts[1:], np.inf)

    def lived_through(hazards: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return hazards.clip(at_starts[:, None], at_stops[:, None]) @ counts

    # A failure between inspections is spread over that time as the law has it.
    at_entry, at_survived, at_end = (law.cumulative_hazard(age)[0] for age in (data.entry, data.survived, data.end))
    points = _POINTS_AN_INTERVAL if data.inspected.any() else 1
    shares = (np.arange(points)[:, None] + 0.5) / points
    at_exit = (at_survived - np.log1p(shares * np.expm1(at_survived - at_end))).ravel()
    counts, failed = np.tile(data.count / points, points), np.tile(data.failed, points)
    band = np.searchsorted(at_stops * (1 + 1e-12), at_exit[failed])
    expected = lived_through(at_exit, counts) - lived_through(at_entry, data.count)
    return starts, np.bincount(band, counts[failed], len(starts)), np.maximum(expected, 1e-9)


def p_of_no_difference(whole: LifeData, groups: Sequence[LifeData]) -> float | None:
    """The likelihood-ratio test of one Weibull against one for each group. None if the failures cannot tell.

    A group with too few failures for a shape differs only in its scale. The deviance is divided by 1 + 1.5 / failures,
    as a mean over the groups, since it runs high where they are few.
    """
    if len(groups) < 2 or not sets_a_shape(whole):
        return None
    common, gain, freedom = maximum_likelihood(Weibull, whole), 0.0, -2
    for group in groups:
        own = sets_a_shape(group)
        law = (
            maximum_likelihood(Weibull, group) if own else weibayes(group, 1 / common.spread, np.random.default_rng(0))
        )
        gain += (law.log_likelihood(group)[0] if group.failures else 0) - common.log_likelihood(group)[0]
        freedom += 1 + own
    correction = 1 + 1.5 * np.mean([1 / max(group.failures, _FOR_A_SHAPE) for group in groups])
    return float(scipy.special.chdtrc(max(freedom, len(groups) - 1), 2 * max(gain, 0) / correction))
