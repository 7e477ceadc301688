"""Weighted samples of a large fleet's units and steps."""

import numpy as np

from rulfront.fleet.fleet import Fleet


def sample_of_units(fleet: Fleet, most_rows: int, rng: np.random.Generator) -> np.ndarray:
    """[units]: how many units each stands for, or 0 if it is left out. Failed units get up to half of the room."""
    stands_for = np.ones(len(fleet))
    if len(fleet.age) <= most_rows:
        return stands_for
    for group, others in ((fleet.failed, ~fleet.failed), (~fleet.failed, fleet.failed)):
        room = most_rows - min(fleet.lengths[others].sum(), most_rows // 2)
        units = rng.permutation(np.flatnonzero(group))
        kept = units[: 1 + np.searchsorted(np.cumsum(fleet.lengths[units]), room)]
        stands_for[units] = 0
        stands_for[kept] = len(units) / max(len(kept), 1)
    return stands_for


def drawn(mass: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """An even sample of positions in proportion to `mass`, in order, and with repeats."""
    cumulative = np.cumsum(mass)
    return np.searchsorted(cumulative, (np.arange(count) + rng.uniform(size=count)) * (cumulative[-1] / count))
