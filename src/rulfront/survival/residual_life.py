"""Forecasts from age alone: the restricted mean residual life, E[min(T - age, cap) | T >= age], at `ages` [steps]."""

import numpy as np

from rulfront.survival.lifetimes import Lifetimes, Lives
from rulfront.survival.parametric import Weibull


def by_kaplan_meier(lives: Lives, ages: np.ndarray, cap: float) -> np.ndarray:
    """Each life's mass is divided by its length, as the RMSE gives all of a life's steps one weight between them."""
    lifetimes = Lifetimes.estimate(lives)
    order = np.argsort(lifetimes.lives)
    ends = lifetimes.lives[order]
    weight = lifetimes.mass[order] / np.maximum(ends, 1e-9 * cap)
    weight_from = np.append(np.cumsum(weight[::-1])[::-1], 0)
    life_from = np.append(np.cumsum((weight * ends)[::-1])[::-1], 0)

    def excess_over(times: np.ndarray) -> np.ndarray:
        first = np.searchsorted(ends, times)
        return life_from[first] - times * weight_from[first]

    at_risk = np.maximum(weight_from[np.searchsorted(ends, ages)], 1e-300)
    return np.clip((excess_over(ages) - excess_over(ages + cap)) / at_risk, 0, cap)


def by_weibull(lives: Lives, ages: np.ndarray, cap: float) -> np.ndarray:
    """The area under S(age + t) / S(age) for t up to the cap. It is the steadier where records are short."""
    horizons = np.linspace(0, cap, 51)
    distinct, position = np.unique(ages, return_inverse=True)
    log_survival = Weibull.fit(lives).log_survival(distinct[:, None] + horizons)
    return np.trapezoid(np.exp(log_survival - log_survival[:, :1]), horizons)[position]
