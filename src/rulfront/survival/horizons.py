"""The horizons at which risk is modelled. They double from one reading on, as a warning may be of any length."""

import numpy as np

# In shares of the cap: the limits on the first interval, and the widest of any.
_FIRST = (1 / 2048, 1 / 20)
_WIDEST = 1 / 9
_PARTS = 3
# A life that ends on a horizon ends within it, however its times were rounded.
ROUNDING = 1e-6


def horizons_for(step: float, cap: float) -> np.ndarray:
    """[intervals + 1], from 0 to the cap, for readings that usually lie `step` apart."""
    least, most = cap * np.array(_FIRST)
    first = step * np.ceil(least / step) / np.ceil(step / most) if step else most
    doublings = int(np.log2(2 * _WIDEST * cap / first))
    near = first * 2.0 ** np.arange(doublings + 1)
    count = int(np.ceil((cap - near[-1]) / (_WIDEST * cap)))
    far = np.linspace(near[-1], cap, count + 1)[1:-1]
    return np.concatenate([[0], near, first * np.round(far / first), [cap]])


def subdivided(horizons: np.ndarray) -> np.ndarray:
    """With each interval cut into parts, which are whole multiples of the first."""
    first, cap = horizons[1], horizons[-1]
    shares = np.arange(1, _PARTS) / _PARTS
    inner = horizons[:-1, None] + shares * np.diff(horizons)[:, None]
    multiples = np.unique(np.round(np.append(inner, horizons[:-1]) / first))
    return np.append(first * multiples[first * multiples < cap * (1 - ROUNDING)], cap)


def interval_of(remaining: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """The k for which horizons[k] < remaining <= horizons[k + 1]. Past the cap, it is the number of intervals."""
    return np.searchsorted(horizons[1:] * (1 + ROUNDING), remaining)
