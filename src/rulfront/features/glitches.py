"""A reading that jumps further than any did in training counts only once the next one bears it out."""

import numpy as np

from rulfront.features.scan import Scan
from rulfront.fleet.fleet import Fleet, life_groups

# A jump must be this many times the largest in training.
_BEYOND_SEEN = 1.25


def in_doubt(scan: Scan, limits: np.ndarray) -> np.ndarray:
    """[steps, sensors]. A second jump in the same direction bears the first out, and so counts at once."""
    jumps, change, change_before = _jumps(scan)
    return (jumps > limits) & ~((change * change_before > 0) & (np.abs(change_before) > limits))


def _jumps(scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[steps, sensors] each: the distance from the nearer of the two readings before, and the last two changes."""
    readings = scan.fleet.readings
    last = scan.previous("last reading", scan.filled("readings so far", readings))
    before_last = scan.previous("reading before last", last)
    return np.fmin(np.abs(readings - last), np.abs(readings - before_last)), readings - last, last - before_last


def jump_limits(fleet: Fleet) -> np.ndarray:
    """[sensors]. One that never moved has no limit."""
    by_group = [np.nan_to_num(_jumps(Scan(fleet.take(lives)))[0]).max(axis=0) for lives in life_groups(fleet)]
    largest = np.max(by_group, axis=0)
    return np.where(largest > 0, _BEYOND_SEEN * largest, np.inf)
