"""Each sensor against what the other signals make normal for it, so that load and weather need not be named.

A sensor is regressed on the others over healthy steps. A fault that moves two sensors would explain itself away, so a
signal is no regressor if the residual stands out more before failures without it.
"""

import numpy as np

from rulfront.features.normaliser import term_pairs

_MOST_RESIDUALS = 4
# A residual is kept if the others explain this share of the sensor's variance, and before failures its mean square,
# over that in health, is this many times the sensor's own.
_EXPLAINED = 0.3
_CLEARER = 1.3
# Wild readings are cut at this many spreads, as they are squared.
WILDEST = 5.0
_RIDGE = 1e-5


def terms_of(signals: np.ndarray) -> np.ndarray:
    """[steps, terms]: 1, the signals, and where they are few their products."""
    columns = np.column_stack([np.ones(len(signals)), signals.clip(-WILDEST, WILDEST)])
    first, second = term_pairs(signals.shape[1])
    return columns[:, first] * columns[:, second]


def sensors_in(residuals: np.ndarray, sensors: int) -> np.ndarray:
    """[sensors, residuals]: whether each is read by each of the `residuals` [terms, residuals]."""
    in_term = (np.array(term_pairs(sensors))[:, None] == np.arange(1, sensors + 1)[:, None]).any(axis=0)
    return in_term @ (residuals != 0)


def fit_residuals(healthy: np.ndarray, failing: np.ndarray) -> np.ndarray:
    """[terms, residuals]: the coefficients of each, for an sd of 1 in health. Both inputs are [steps, sensors]."""
    sensors = healthy.shape[1]
    pairs = np.array(term_pairs(sensors))
    in_health, before_failure = (terms.T @ terms / max(len(terms), 1) for terms in map(terms_of, (healthy, failing)))

    def residual(sensor: int, regressors: np.ndarray) -> np.ndarray:
        # The term 0 is the constant, and the term 1 + sensor is the sensor itself.
        used = np.flatnonzero(np.append(True, regressors)[pairs].all(axis=0))
        gram = in_health[np.ix_(used, used)] + _RIDGE * np.eye(len(used))
        coefficients = np.zeros(len(in_health))
        coefficients[1 + sensor] = 1
        coefficients[used] = -np.linalg.solve(gram, in_health[used, 1 + sensor])
        return coefficients

    def variance(coefficients: np.ndarray) -> float:
        return float(coefficients @ in_health @ coefficients) + _RIDGE

    def prominence(coefficients: np.ndarray) -> float:
        return float(coefficients @ before_failure @ coefficients) / variance(coefficients)

    found = []
    for sensor in range(sensors if len(healthy) > 10 * len(in_health) else 0):
        regressors = np.arange(sensors) != sensor
        alone = residual(sensor, np.zeros(sensors, bool))
        best = residual(sensor, regressors)
        if variance(best) > (1 - _EXPLAINED) * variance(alone):
            continue
        for other in np.flatnonzero(regressors):
            fewer = regressors & (np.arange(sensors) != other)
            if prominence(without := residual(sensor, fewer)) > prominence(best):
                regressors, best = fewer, without
        is_explained = variance(best) <= (1 - _EXPLAINED) * variance(alone)
        if is_explained and prominence(best) > _CLEARER * max(prominence(alone), 1):
            found.append(best / np.sqrt(variance(best)))
    kept = sorted(found, key=prominence, reverse=True)[:_MOST_RESIDUALS]
    return np.reshape(kept, (len(kept), len(in_health))).T.copy()
