"""The signals that say how a machine is run, and the steps at which it stands still."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

_WEATHER = r"ambient|amb|outdoor|outside|weather|humidity|wind|irradiance|(air|room|sea) temp\w*"
_EFFORT = r"load|power|kw|speed|rpm|throughput"
_COMMANDS = r"set ?point|demand|duty|pitch|throttle|mode"
# A name with one of these is about the machine, as `load_bearing_temp` is.
_SYMPTOMS = r"bearing|vib\w*|oil|supply|winding|gear\w*|seal|noise|sensor|error|loss|drop"
_HEAT = r"temp\w*|heat"
# In shares of a signal's level in operation.
_LOWER, _LOW, _NOTHING = 0.6, 0.25, 0.06


def _named(names: Sequence[str], pattern: str) -> np.ndarray:
    spelled = (re.sub(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names)
    return np.array([re.search(rf"\b({pattern})\b", name) is not None for name in spelled], bool)


def is_cause(names: Sequence[str]) -> np.ndarray:
    """By its name, it says what a machine is exposed to, and not how it is."""
    return is_effort(names) | (_named(names, f"{_WEATHER}|{_COMMANDS}") & ~_named(names, _SYMPTOMS))


def is_effort(names: Sequence[str]) -> np.ndarray:
    """By its name, it is nothing while the machine stands still."""
    return _named(names, _EFFORT) & ~_named(names, f"{_WEATHER}|{_COMMANDS}|{_SYMPTOMS}|{_HEAT}|count|hours|factor|fan")


def running_levels(values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """[channels]: the level in operation of each that could fall to nothing at a stop, and NaN for the others."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        level = np.nanquantile(values, 0.9, axis=0)
        typical = np.nanmedian(np.where(values > _LOW * level, values, np.nan), axis=0)
        is_positive = np.nanquantile(values, 0.01, axis=0) > -0.1 * level
        in_between = np.mean((values > _LOW / 2 * level) & (values < 1.5 * _LOW * level), axis=0)
    could_stop = is_effort(names) | ((in_between < 0.25) & ~_named(names, _WEATHER))
    return np.where((level > 0) & is_positive & could_stop, typical, np.nan)


def stopped(values: np.ndarray, levels: np.ndarray, effort: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stops [steps], and the efforts that read nothing while the other signals go on as before [steps, channels].

    A stop takes two signals where there are two, as one alone may be a fault.
    """
    shares, signals = values / levels.astype(values.dtype), np.isfinite(levels).sum()
    is_nothing = (shares < _NOTHING) & effort
    if (effort & np.isfinite(levels)).any():
        is_stopped = is_nothing.any(axis=1) & (
            (shares < _LOWER).sum(axis=1) >= np.isfinite(shares).sum(axis=1).clip(max=2)
        )
    else:
        low = (shares < _LOW).sum(axis=1)
        is_stopped = (low >= min(2, values.shape[1])) & ((shares < _NOTHING).any(axis=1) | (2 * low >= signals))
    return is_stopped, is_nothing & ~is_stopped[:, None]
