"""Why a unit's forecast is short: the columns that, had they been as usual, would lengthen it most.

This asks the model only for forecasts, so it serves every predictor. It says what the model goes by, and not what is
broken.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.features.usual import Usual
from rulfront.fleet.conditions import standardise
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.unit import Unit
from rulfront.predictors.contract import Forecaster

_MOST_TRIED, _MOST_GIVEN = 8, 3
# A reason must lengthen the forecast by these shares of the cap, of its shortfall from the cap, and of the best's gain.
_OF_CAP, _OF_SHORTFALL, _OF_BEST = 0.005, 0.05, 0.25
# A present value is the mean over this share of the cap, and a present spread over this many rows.
_PRESENT, _SPREAD_ROWS = 0.04, 20
# A reading this share of the cap ago is no present value.
_STALE = 0.25
# A value is unusual beyond this many of its standard errors, and a spread at this many times the usual.
_BEYOND_NOISE, _ERRATIC = 2.5, 2.0
_Found = tuple[float, Callable[[], str]]


@dataclass(frozen=True)
class Oddity:
    """A column that is not as usual, by `size` standard deviations of the fleet."""

    column: int
    name: str
    size: float
    # Most are never given, so each is put in words only when asked.
    words: Callable[[], str]

    @property
    def text(self) -> str:
        return f"{self.name} {self.words()}"


def reasons(forecaster: Forecaster, usual: Usual, fleet: Fleet, cap: float, offsets: Mapping[str, float]) -> list[str]:
    """One text for each unit, at its last step. `offsets` were taken off the columns, and are put back for it."""
    texts, columns = [], usual.columns(fleet)
    for units, lasts in in_pieces(fleet, fleet.lasts):
        oddities = [_oddities(usual, units, unit, columns, cap, offsets) for unit in units.units]
        others = [
            other
            for unit, own in zip(units.units, oddities, strict=True)
            for other in usual.with_usual(units, unit, [oddity.column for oddity in own])
        ]
        if not others:
            texts += [""] * len(units)
            continue
        changed = units.with_units(others)
        ruls, changed_ruls = forecaster.predict(units, lasts).rul, forecaster.predict(changed, changed.lasts).rul
        by_unit = np.split(changed_ruls, np.cumsum([len(own) for own in oddities])[:-1])
        texts += [
            _strongest(own, longer - rul, rul, cap) for own, rul, longer in zip(oddities, ruls, by_unit, strict=True)
        ]
    return texts


def _strongest(oddities: list[Oddity], gains: np.ndarray, rul: float, cap: float) -> str:
    least = max(_OF_CAP * cap, _OF_SHORTFALL * (cap - rul), _OF_BEST * gains.max(initial=0))
    strongest = np.argsort(-gains, kind="stable")[:_MOST_GIVEN]
    return "; ".join(oddities[position].text for position in strongest if gains[position] >= least)


def _oddities(
    usual: Usual, fleet: Fleet, unit: Unit, columns: list[int], cap: float, offsets: Mapping[str, float]
) -> list[Oddity]:
    """The unit's most unusual columns."""
    normaliser, count, names = usual.normaliser, len(fleet.settings), [*fleet.settings, *fleet.sensors]
    settings, z, condition = normaliser.unclipped(fleet.with_units([unit]))
    found, age = [], unit.age / cap
    for column in columns:
        offset = offsets.get(names[column], 0.0)
        if column < count:
            oddity = _of_load(usual, column, unit.settings[:, column], offset)
        else:
            oddity = _of_sensor(usual, column - count, age, z[:, column - count], settings, condition, offset)
        if oddity:
            found.append(Oddity(column, names[column], *oddity))
    return sorted(found, key=lambda oddity: -oddity.size)[:_MOST_TRIED]


def _of_load(usual: Usual, setting: int, values: np.ndarray, offset: float) -> _Found | None:
    if np.isnan(values).all():
        return None
    mean, typical = float(standardise(values[:, None])[0][0]), float(usual.load[setting])
    size = abs(mean - typical) * usual.normaliser.factor[setting]
    if not size > 0.1:
        return None
    return size, lambda: _against("high" if mean > typical else "low", mean + offset, typical + offset)


def _of_sensor(
    usual: Usual,
    sensor: int,
    age: np.ndarray,
    z: np.ndarray,
    settings: np.ndarray,
    condition: np.ndarray,
    offset: float,
) -> _Found | None:
    """Values are given for the operating condition of the sensor's last reading."""
    rows = np.flatnonzero(np.isfinite(z))
    if not len(rows) or age[-1] - age[rows[-1]] > _STALE:
        return None
    age, z, last = age[rows], z[rows], rows[-1:]

    def reading(value: float) -> float:
        return offset + float(usual.normaliser.readings_at(settings[last], condition[last], np.array(value))[0, sensor])

    level, jitter = float(usual.level[sensor]), float(usual.jitter[sensor])
    recent, early = z[age >= age[-1] - _PRESENT], z[age <= age[0] + _PRESENT]
    now, first = float(recent.mean()), float(early.mean())
    # A smooth signal's steps are its drift and no noise, so the threshold stops at a fair share of the fleet's range.
    noise = min(_BEYOND_NOISE * jitter / np.sqrt(len(recent)), 1.0 if jitter < 0.5 else np.inf)
    steps = np.abs(np.diff(z[-_SPREAD_ROWS:]))

    def off_level() -> str:
        return _against("high" if now > level else "low", reading(now), reading(level))

    def changed() -> str:
        began, _ = _told_apart(reading(first), reading(now))
        direction, change = f"{'up' if now > first else 'down'} from {began}", abs(reading(now) - reading(first))
        return _against(direction, reading(now), reading(level), change)

    def erratic() -> str:
        shown, typical = _told_apart(reading(steps.mean()) - reading(0), reading(jitter) - reading(0))
        return f"erratic (steps of {shown}, usually {typical})"

    if abs(now - level) > max(noise, 0.1):
        return abs(now - level), off_level
    if abs(now - first) > max(np.sqrt(2) * noise, 0.1):
        return abs(now - first), changed
    if jitter and len(steps) >= _SPREAD_ROWS // 2 and steps.mean() > _ERRATIC * jitter:
        return steps.mean() - jitter, erratic
    return None


def _against(direction: str, value: float, typical: float, least_gap: float = 0.0) -> str:
    shown, typical_shown = _told_apart(value, typical, least_gap)
    return f"{direction} (now {shown}, usually {typical_shown})"


def _told_apart(first: float, second: float, least_gap: float = 0.0) -> tuple[str, str]:
    """With the decimals that show two digits of their difference."""
    gap = max(abs(first - second), least_gap, 1e-10 * abs(first), 1e-12)
    decimals = max(1 - int(np.floor(np.log10(gap))), 0)
    return f"{first:z.{decimals}f}", f"{second:z.{decimals}f}"
