"""The failures and spares to expect of units in service, counting those of their replacements."""

import numpy as np
import scipy

from rulfront.reliability.laws import LifeLaw
from rulfront.reliability.replacement import median_life

_MOST_AGES = 40
_CELLS_A_LIFE, _CELLS_A_PERIOD, _POINTS_A_CELL = 20, (6, 40), 8


def renewals(
    law: LifeLaw, ages: np.ndarray, counts: np.ndarray, period: float, periods: int, replace_at: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance, [1 + draws, periods], of the renewals of `counts` units of these `ages`.

    A unit is renewed when it fails or reaches `replace_at`. For one unit with the renewal density m, the count N in
    (p, q] has E[N(N - 1)] = 2 int_p^q m(s) M(q - s) ds, where M is a new unit's renewal function (Cox, 1962).
    """
    ages, counts = _cohorts(ages, counts)
    per_period = int(np.clip(_CELLS_A_LIFE * period / min(median_life(law, period), replace_at), *_CELLS_A_PERIOD))
    cells, width = periods * per_period, period / per_period

    # [draws, cohorts, cells]: the chance that a unit's first renewal falls in each cell.
    later = ages[:, None] + width * np.arange(cells + 1)
    hazard = law.cumulative_hazard(later)
    lasts = (later < replace_at) | (np.arange(cells + 1) == 0)
    first = -np.diff(np.exp(hazard[:, :, :1] - hazard) * lasts, axis=2)

    following = _renewal_sequence(law, width, cells, replace_at)
    so_far = np.insert(np.cumsum(following, axis=1), 0, 0, axis=1)
    # [draws, cells, periods]: the renewals in each period that follow from one in each cell, with itself.
    cells_left = (per_period * np.arange(periods + 1) - np.arange(cells)[:, None]).clip(min=0)
    by_cohort = first @ np.diff(so_far[:, cells_left], axis=2)
    mean = counts @ by_cohort

    density = scipy.signal.fftconvolve(counts @ first, following, axes=1)[:, :cells].reshape(
        len(first), periods, per_period
    )
    pairs = 2 * (density * (so_far[:, None, per_period:0:-1] - 1)).sum(axis=2)
    return mean, (mean + pairs - counts @ by_cohort**2).clip(min=0)


def _cohorts(ages: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Units of nearly one age, at their mean."""
    distinct, cohort = np.unique(ages, return_inverse=True)
    if len(distinct) > _MOST_AGES:
        cohort = np.unique(np.ceil(np.sqrt(ages / distinct[-1]) * _MOST_AGES), return_inverse=True)[1]
    units = np.bincount(cohort, counts)
    return np.bincount(cohort, counts * ages) / units, units.astype(float)


def _renewal_sequence(law: LifeLaw, width: float, cells: int, replace_at: float) -> np.ndarray:
    """[draws, cells]: the renewals k cells after one that lies anywhere in its own, which counts at k = 0.

    v_k = [k = 0] + sum_j p_j v_(k - j), where p_j is the fall in the mean of S from one cell to the next.
    """
    ages = width * (np.arange(cells)[:, None] + (np.arange(_POINTS_A_CELL) + 0.5) / _POINTS_A_CELL)
    before_replacement = ((replace_at - ages) * _POINTS_A_CELL / width + 0.5).clip(0, 1)
    survival = (np.exp(-law.cumulative_hazard(ages)) * before_replacement).mean(axis=2).clip(min=1e-6)
    later = -np.diff(survival, axis=1)
    sequence = np.empty_like(survival)
    for cell in range(cells):
        earlier = (later[:, :cell] * sequence[:, :cell][:, ::-1]).sum(axis=1)
        sequence[:, cell] = ((cell == 0) + earlier) / survival[:, 0]
    return sequence
