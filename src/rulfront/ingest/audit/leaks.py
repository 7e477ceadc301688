"""Find columns that could only have been written once the failure was known."""

import numpy as np
import scipy

from rulfront.fleet.fleet import Fleet

# A column leaks when the answer explains all but this share of it. The best C-MAPSS sensor leaves about a quarter.
_UNEXPLAINED = 0.005


def find_leaks(fleet: Fleet) -> dict[str, str]:
    """The leaking columns, each with the reason."""
    failed = np.flatnonzero(fleet.failed)
    if len(failed) < 2:
        return {}
    sample = fleet.take(failed[: max(10, int(np.searchsorted(np.cumsum(fleet.lengths[failed]), 50_000)))])
    remaining, age = sample.remaining, sample.age
    fraction = age / np.maximum(age + remaining, 1e-300)
    values = sample.channels()
    firsts, lasts = (fleet.channels(steps).astype(float) for steps in (fleet.firsts, fleet.lasts))
    leaks = {}
    for position, name in enumerate((*fleet.settings, *fleet.sensors)):
        column = values[:, position].astype(float)
        # Where all lives are alike, age looks like a countdown; but age is known in advance.
        beyond_age = 0.25 * _unexplained(column, age)
        if _unexplained(column, remaining) < min(_UNEXPLAINED, beyond_age):
            leaks[name] = "it follows the time left to failure almost exactly"
        elif _is_a_countdown(column, remaining) and _unexplained(column, remaining) < 4 * beyond_age:
            leaks[name] = "it is the time left to failure, with a little noise"
        elif _unexplained(column, fraction) < min(_UNEXPLAINED / 10, beyond_age):
            leaks[name] = "it follows the share of life used almost exactly"
        elif np.array_equal(firsts[:, position], lasts[:, position], equal_nan=True) and (
            reason := _fixed_leak(firsts[:, position], fleet)
        ):
            leaks[name] = reason
    return leaks


def _is_a_countdown(column: np.ndarray, remaining: np.ndarray) -> bool:
    """No sensor happens to read in the unit of time, and to reach 0 at the failure. The count may be capped."""
    present = np.isfinite(column)
    if present.sum() < 30:
        return False
    column, remaining = column[present], remaining[present]
    capped = np.minimum(remaining, np.median(column[remaining >= np.quantile(remaining, 0.95)]))
    return any(np.mean((column - count) ** 2) < 0.15 * count.var() for count in (remaining, capped))


def _unexplained(column: np.ndarray, cause: np.ndarray) -> float:
    """The share of the column's variance that no monotone function of `cause` explains."""
    present = np.isfinite(column)
    column, cause = column[present], cause[present]
    if len(column) < 30 or column.min() == column.max():
        return np.inf
    _, group, counts = np.unique(cause, return_inverse=True, return_counts=True)
    means = np.bincount(group, column) / counts
    fits = (
        scipy.optimize.isotonic_regression(means, weights=counts, increasing=rising).x[group]
        for rising in (True, False)
    )
    return float(min(np.mean((column - fit) ** 2) for fit in fits) / column.var())


def _fixed_leak(value: np.ndarray, fleet: Fleet) -> str | None:
    """Why a column with one value a unit leaks, if it does."""
    failed, running = value[fleet.failed], value[~fleet.failed]
    present = np.isfinite(failed)
    lives = fleet.ends[fleet.failed][present]
    if len(set(failed[present])) >= 5 and lives.std() > 0 and abs(np.corrcoef(failed[present], lives)[0, 1]) > 0.995:
        return "it gives each unit's whole life from the first row"
    kinds = [set(np.nan_to_num(part, nan=np.inf)) for part in (failed, running)]
    if min(len(failed), len(running)) >= 5 and min(map(len, kinds)) == 1 and not kinds[0] & kinds[1]:
        return "it tells from the first row which units fail"
    return None
