"""The seed variance of the gap between two methods: how much the randomness of training moves it.

Five runs say little of that for one pair. So each pair borrows from the others, as far as they are seen to be alike:
the moderated variance of Smyth (2004), "Linear models and empirical Bayes methods".
"""

import numpy as np
import scipy

# Underestimated seed variance looks like none at all, and is then never doubted. Tuned on benchmarks/evidence.py.
_MARGIN = 1.3


def excess_of_pairs(total: np.ndarray, scatter: np.ndarray, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[m, m, k] each: the seed variance of each gap, and its degrees of freedom.

    `total` is the gap's variance as the runs show it, with `df`. `scatter` is what the units account for, or 0.
    """
    total, df = total.copy(), df.copy()
    for k in range(total.shape[2]):
        usable = (scatter[..., k] > 0) & (total[..., k] > 0)
        methods = np.count_nonzero(usable.any(axis=0))
        ratios, own_df = total[usable, k] / scatter[usable, k], df[usable, k]
        if methods > 2:
            # The pairs share their methods, so the others are worth no more than a few independent looks.
            usual, borrowed_df = _prior(ratios, own_df, most_df=(methods - 2) * own_df.mean() / 2)
            ratios = (borrowed_df * usual + own_df * ratios) / (borrowed_df + own_df)
            df[usable, k] += borrowed_df
        total[usable, k] = scatter[usable, k] * ratios * _MARGIN
    return np.maximum(total - scatter, 0), df


def _prior(ratios: np.ndarray, df: np.ndarray, most_df: float) -> tuple[float, float]:
    """The usual ratio and the degrees of freedom that it is worth, from the mean and variance of the logs."""
    logs = np.log(ratios) - scipy.special.digamma(df / 2) + np.log(df / 2)
    real_spread = logs.var(ddof=1) - scipy.special.polygamma(1, df / 2).mean()
    tried = np.geomspace(most_df, 0.1, 200)
    worth = float(np.interp(real_spread, scipy.special.polygamma(1, tried / 2), tried))
    return float(np.exp(logs.mean() + scipy.special.digamma(worth / 2) - np.log(worth / 2))), worth
