"""Find operating conditions in the data."""

import warnings

import numpy as np
from threadpoolctl import ThreadpoolController

MOST_CONDITIONS = 12
_SAMPLE = 4000


def spaced(rows: np.ndarray, most: int = _SAMPLE) -> np.ndarray:
    """At most `most` rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def standardise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and 1 / sd over the values present. A constant or empty column gets the factor 0."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean, sd = np.nanmean(values, axis=0, dtype=float), np.nanstd(values, axis=0, dtype=float)
    alive = sd > 1e-7 * np.abs(mean)
    return np.nan_to_num(mean), np.where(alive, 1 / np.where(alive, sd, 1), 0)


def wild(values: np.ndarray) -> np.ndarray:
    """Which values lie far from all the rest of their column, as error codes and glitches do."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=0)
    return (high > low) & (np.abs(values - middle) > 15 * (high - low))


def cluster(settings: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Each row's condition by k-means, or -1 where a setting is missing.

    The number of conditions is where the clusters suddenly become tight. Settings with no such point, or whose
    clusters make no difference to the readings, give one condition.
    """
    complete = np.isfinite(settings).all(axis=1)
    mean, factor = standardise(settings)
    points = (settings[complete] - mean) * factor
    sample, labels = spaced(points), np.zeros(len(settings), int)
    if not len(sample) or not sample.var(axis=0).any():
        return labels
    from sklearn.cluster import KMeans

    pools = ThreadpoolController()
    total = previous = float(sample.var(axis=0).sum() * len(sample))
    best, sharpest = None, 0.3
    for count in range(2, min(MOST_CONDITIONS, len(np.unique(sample, axis=0)), len(sample) // 10) + 1):
        # Sums round differently when threads split them.
        with pools.limit(limits=1):
            fit = KMeans(count, n_init=2, random_state=0).fit(sample)
        if fit.inertia_ < 0.02 * total and fit.inertia_ < sharpest * previous:
            best, sharpest = fit, fit.inertia_ / previous
        previous = fit.inertia_
        if previous < 1e-4 * total:
            break
    if best is not None:
        found = np.full(len(settings), -1)
        found[complete] = best.predict(points)
        if explained(found[complete], readings[complete]).max() > 0.05:
            return found
    return labels


def explained(labels: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """The share of each sensor's variance that lies between conditions."""
    labels, readings = spaced(labels, 20_000), spaced(readings, 20_000)
    mean, factor = standardise(readings)
    means = np.array([standardise(readings[labels == label])[0] for label in np.unique(labels)])
    return np.unique(labels, return_counts=True)[1] / len(labels) @ ((means - mean) * factor) ** 2


def unnamed_settings(readings: np.ndarray) -> list[int]:
    """Columns that behave like settings: they jump among a few levels, and most other columns jump with them."""
    head = readings[:20_000]
    # An error code would squash a sensor's other values into a few levels, and then pass for a condition.
    head = np.where(wild(head), np.nan, head)
    mean, factor = standardise(head)
    scaled = (head - mean) * factor
    occupied = {}
    for column in np.flatnonzero(factor).tolist():
        values = scaled[np.isfinite(scaled[:, column]), column]
        levels = np.count_nonzero(np.histogram(values, 500)[0])
        if len(values) > 500 and levels <= 30 and np.mean(np.diff(values) ** 2) > 0.1:
            occupied[column] = levels
    chosen: list[int] = []
    found = 1
    # The tightest first, and no more than tell the conditions apart: a setting is lost as a sensor.
    for column in sorted(occupied, key=occupied.__getitem__)[:8]:
        labels = cluster(head[:, [*chosen, column]], head)
        others = np.delete(np.arange(head.shape[1]), [*chosen, column])
        others = others[factor[others] > 0]
        shares = explained(labels[labels >= 0], head[labels >= 0][:, others]) if len(others) else [0]
        if labels.max() + 1 > found and np.median(shares) > 0.5:
            chosen, found = [*chosen, column], labels.max() + 1
    return sorted(chosen)
