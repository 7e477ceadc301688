"""A meter that is changed, or rolls over, goes on counting."""

import numpy as np

_ROLLOVERS = np.sort([2.0**8, 2.0**15, 2.0**16, 2.0**24, 2.0**31, 2.0**32, *10.0 ** np.arange(3, 10)])


def restarts(meter: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """[rows]: where a unit's meter falls by more than half, and stays there. One low reading is a glitch."""
    has_next = np.append(owner[1:] == owner[:-1], False)
    highest = np.maximum(meter, np.where(has_next, np.roll(meter, -1), meter))
    before = np.roll(meter, 1)
    before = np.minimum(before, np.where(np.roll(has_next, 2) & np.roll(has_next, 1), np.roll(meter, 2), before))
    return np.roll(has_next, 1) & (highest < before / 2)


def fastest_pace(grown: np.ndarray, passed: np.ndarray) -> float:
    """A meter that leaps ahead faster than this was changed or mistyped. It allows for a standby unit's rare runs."""
    moving = (grown > 0) & (passed > 0)
    if not moving.any():
        return np.inf
    usual, high = np.quantile(grown[moving] / passed[moving], [0.5, 0.99], method="lower")
    return float(max(30 * usual, 3 * high))


def rollover(before: np.ndarray, after: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The count at which each meter went back to 0, if that makes its growth about the `usual`; or else NaN."""
    limit = _ROLLOVERS[np.searchsorted(_ROLLOVERS, before, "right").clip(max=len(_ROLLOVERS) - 1)]
    return np.where((limit > before) & (after + limit - before <= 2 * usual) & (limit > 20 * usual), limit, np.nan)


def growth(meter: np.ndarray, clock: np.ndarray, owner: np.ndarray, is_break: np.ndarray) -> np.ndarray:
    """[rows]: since the unit's row before. Across a break it is the rollover's, or that at the unit's own pace."""
    same_unit = np.diff(owner, prepend=-1) == 0
    grown, passed = (np.diff(values, prepend=0) * same_unit for values in (meter, clock))
    breaks, starts = np.flatnonzero(is_break), np.flatnonzero(~same_unit)
    so_far = [np.cumsum(values * ~is_break) for values in (grown, passed)]
    own_growth, own_time = (
        total[breaks] - total[starts[np.searchsorted(starts, breaks, "right") - 1]] for total in so_far
    )
    latest_pace = (grown * ~is_break)[breaks - 1] / np.maximum(passed[breaks - 1], 1e-300)
    usual = np.maximum(own_growth / np.maximum(own_time, 1e-300), latest_pace) * passed[breaks]
    grown[breaks] = np.where(
        np.isnan(limit := rollover(meter[breaks - 1], meter[breaks], usual)), usual, grown[breaks] + limit
    )
    return grown
