"""From an estimate and its draws to [value, low, high]."""

import numpy as np

DRAWS = 1000
_COUNTS_A_DRAW = 20


def ranged(values: np.ndarray, level: float) -> list[float]:
    """Of [1 + draws]. The range is central, and always holds the estimate."""
    low, high = np.quantile(values[1:], [(1 - level) / 2, (1 + level) / 2])
    return [float(values[0]), float(min(low, values[0])), float(max(high, values[0]))]


def drawn_counts(mean: np.ndarray, variance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[samples, periods]: counts with each draw's two moments, both [1 + draws, periods].

    They are binomial where the variance is under the mean, and negative binomial where it is over.
    """
    mean = np.tile(mean[1:].clip(1e-12, 1e12), (_COUNTS_A_DRAW, 1))
    dispersion = np.tile(variance[1:], (_COUNTS_A_DRAW, 1)) / mean
    trials = np.ceil(mean / (1 - dispersion).clip(1e-4, 1) - 1e-9).clip(min=1)
    binomial = rng.binomial(trials.astype(np.int64), (mean / trials).clip(max=1))
    excess = (dispersion - 1).clip(1e-6, 1e4)
    return np.where(dispersion < 1, binomial, rng.poisson(rng.gamma(mean / excess, excess)))


def ranged_count(expected: float, samples: np.ndarray, level: float) -> list[float]:
    """A central range of whole numbers that holds this share of the `samples`.

    For small counts that holds far more than it states, so either end is moved in by one if it can be.
    """
    low, high = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], method="nearest").tolist()
    ranges = [(low + 1, high - 1), (low, high - 1), (low + 1, high)]
    low, high = next(((a, b) for a, b in ranges if np.mean((a <= samples) & (samples <= b)) >= level), (low, high))
    return [float(expected), int(min(low, np.floor(expected))), int(max(high, np.round(expected)))]
