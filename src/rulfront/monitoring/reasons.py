"""Which signals an alert is about, in words."""

from collections.abc import Sequence

import numpy as np

from rulfront.features.deviations import EASED
from rulfront.features.normal import Normal

_MOST_NAMED = 3


def ratios(normal: Normal, scores: np.ndarray) -> np.ndarray:
    """[steps, residuals]: each one's deviation, in multiples of its limit."""
    return np.nan_to_num(np.abs(scores) / normal.limits).max(axis=1)


def alert_reasons(normal: Normal, ratio: np.ndarray, shift: np.ndarray, names: Sequence[str]) -> str:
    """For one step. A fault in one sensor also moves the residuals that it helps to explain, which are not named."""
    if ratio.max() < EASED:
        return "it was away from normal until lately"
    is_plain = ~normal.given_sensors & ~normal.roughness
    is_away = ratio >= EASED
    is_away &= is_plain | (normal.roughness & (ratio >= 1))
    # A sensor that sticks also strays from its normal, but its sticking says more.
    best_first = np.argsort(-ratio * np.where(normal.roughness & (shift < 0), 1e6, 1))
    named = best_first[is_away[best_first]]
    named = named[np.sort(np.unique(normal.channel[named], return_index=True)[1])]
    if not len(named):
        # Of sensors that explain each other equally well, the one that rose is the likelier to be at fault.
        named = np.argmax(ratio * (1 + 0.2 * (shift > 0)), keepdims=True)
    amounts = np.nan_to_num(normal.in_own_units(shift))
    return "; ".join(_said(names[normal.channel[i]], amounts[i], normal.roughness[i]) for i in named[:_MOST_NAMED])


def _said(signal: str, amount: float, is_roughness: bool) -> str:
    if is_roughness:
        return f"{signal} is erratic" if amount > 0 else f"{signal} hardly moves (stuck?)"
    size = float(f"{abs(amount):.2g}")
    return f"{signal} is {size:,.12g} {'above' if amount > 0 else 'below'} normal"
