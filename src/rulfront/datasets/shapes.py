"""Seeded, simulated plants with a known law: one for each shape of field data. Time is in days, with a row each day."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.unit import Unit

_YEAR = 365
_USUAL = ("vibration", "temperature", "pressure")
_USUAL_LEVELS = np.array([10, 50, 6])


@dataclass(frozen=True)
class Life:
    """The `readings` [days, sensors] up to a failure on the last day.

    Someone who knew the law could tell that it is coming if it `gives_warning`. The plant's own alarm has the unit out
    on the day `pulled`, if at all.
    """

    readings: np.ndarray
    gives_warning: bool
    pulled: int | None = None


@dataclass(frozen=True)
class Shape:
    """`draw` gives the life of a unit installed on some day. Records cover so many `places` for so many `days`."""

    sensors: tuple[str, ...]
    draw: Callable[[np.random.Generator, int], Life]
    places: int
    days: int = _YEAR
    starts_new: bool = False

    def plant(self, seed: int) -> Fleet:
        """Its records. A unit that fails or is pulled is followed by a new one in the same place."""
        rng = np.random.default_rng([seed, 0])
        units: list[Unit] = []
        for place in range(1, self.places + 1):
            installed = 0 if self.starts_new else -int(rng.integers(2 * _YEAR, 4 * _YEAR))
            while installed < self.days - 1:
                life = self.draw(rng, installed)
                end = life.pulled or len(life.readings)
                first, last = max(-installed, 1), min(end, self.days - 1 - installed)
                if first <= last:
                    age = np.arange(first, last + 1.0)
                    failure = float(end) if last == len(life.readings) else None
                    unit = Unit(f"{place}-{len(units) + 1}", age, life.readings[first - 1 : last], life=failure)
                    units.append(replace(unit, asset=str(place), origin=float(installed)))
                installed += end
        return Fleet(units, self.sensors)

    def fresh(self, lives: int, seed: int) -> tuple[Fleet, np.ndarray]:
        """Other units, each left to run from new until it fails; and which of them give warning."""
        rng = np.random.default_rng([seed, 1])
        installed = rng.integers(_YEAR, size=lives).tolist()
        drawn = [self.draw(rng, day) for day in installed]
        units = [
            Unit(
                str(number), np.arange(1.0, len(life.readings) + 1), life.readings, life=len(life.readings), origin=day
            )
            for number, (life, day) in enumerate(zip(drawn, installed, strict=True), 1)
        ]
        return Fleet(units, self.sensors), np.array([life.gives_warning for life in drawn])


def _quiet(rng: np.random.Generator, days: int, sensors: int) -> np.ndarray:
    """Noise of sd 1, around levels of the unit's own."""
    return rng.normal(size=(days, sensors)) + rng.normal(0, 0.3, sensors)


def _ramp(days: int, length: float) -> np.ndarray:
    """[days]: 0 until the last `length` of them, over which it rises to 1."""
    return np.clip(1 - np.arange(days)[::-1] / length, 0, 1)


def _with_short_fault(rng: np.random.Generator, readings: np.ndarray, *, fails_so: bool) -> np.ndarray:
    """Its first sensor jumps for one day in a hundred, harmlessly, and if it `fails_so` for its last 3 to 6 days."""
    is_high = rng.uniform(size=len(readings)) < 0.01
    if fails_so:
        is_high[-1 - int(rng.integers(3, 7)) :] = True
    readings[:, 0] += is_high * rng.uniform(5, 8, len(readings))
    return readings


def _short_warning(rng: np.random.Generator, installed: int) -> Life:
    """Failures at any age. Four in five show for a few days, among harmless one-day spikes."""
    days, gives_warning = 7 + int(rng.exponential(1030)), rng.uniform() < 0.8
    return Life(_with_short_fault(rng, _quiet(rng, days, 3), fails_so=gives_warning) + _USUAL_LEVELS, gives_warning)


def _weather(rng: np.random.Generator, installed: int) -> Life:
    """A bearing's heat follows the season and the load, and a fault adds 8 degrees over its last 40 days."""
    days = 40 + int(rng.exponential(710))
    season = np.sin(2 * np.pi * (installed + np.arange(1, days + 1)) / _YEAR)
    ambient = 12 + 10 * season + rng.normal(0, 3, days)
    power = rng.uniform(0.2, 1, days)
    heat = 30 + 0.9 * ambient + 25 * power**1.5 + 8 * _ramp(days, 40) + _quiet(rng, days, 1)[:, 0]
    return Life(np.column_stack([heat, ambient, 2000 * power, 3 + rng.normal(0, 0.3, days)]), True)


def _pulled_when_worn(rng: np.random.Generator, installed: int) -> Life:
    """Vibration rises over the last month or so. Within days of passing 14, the plant takes out 85% of such units."""
    days = 60 + int(430 * rng.weibull(1.5))
    readings = _quiet(rng, days, 2) * (0.5, 1) + _USUAL_LEVELS[:2]
    readings[:, 0] += 8 * _ramp(days, 30 * rng.lognormal(0, 0.15))
    pulled = int(np.argmax(readings[:, 0] > 14)) + 1 + int(rng.integers(3))
    return Life(readings, True, pulled if rng.uniform() < 0.85 and pulled < days else None)


def _two_faults(rng: np.random.Generator, installed: int) -> Life:
    """Half the failures show in vibration for a few days, and half in temperature for two months."""
    days, is_short = 60 + int(rng.exponential(740)), rng.uniform() < 0.5
    readings = _with_short_fault(rng, _quiet(rng, days, 3), fails_so=is_short)
    readings[:, 1] += (not is_short) * 8 * _ramp(days, 60 * rng.lognormal(0, 0.2))
    return Life(readings + _USUAL_LEVELS, True)


def _fading_pressure(rng: np.random.Generator, installed: int) -> Life:
    """One of ten wandering sensors falls over the last week or two, and nine in ten failures come that way."""
    days, gives_warning = 20 + int(rng.exponential(800)), rng.uniform() < 0.9
    phases = np.arange(days)[:, None] / rng.uniform(10, 60, 10) + rng.uniform(0, 2 * np.pi, 10)
    readings = _quiet(rng, days, 10) + 0.7 * np.sin(phases) + 20
    readings[:, 0] -= gives_warning * 9 * _ramp(days, rng.uniform(7, 14))
    return Life(readings, gives_warning)


def _blind(shape: float, scale: float) -> Callable[[np.random.Generator, int], Life]:
    """Weibull lives of which the sensors know nothing. They are cut at twelve years."""

    def draw(rng: np.random.Generator, installed: int) -> Life:
        days = min(int(np.ceil(scale * rng.weibull(shape))), 12 * _YEAR)
        return Life(_quiet(rng, days, 3) + _USUAL_LEVELS, False)

    return draw


SHAPES = {
    "short warning": Shape(_USUAL, _short_warning, 80),
    "weather": Shape(("heat", "ambient", "power", "vibration"), _weather, 60),
    "pulled when worn": Shape(_USUAL[:2], _pulled_when_worn, 100),
    "two faults": Shape(_USUAL, _two_faults, 100),
    "fading pressure": Shape(("pressure", *(f"sensor_{number}" for number in range(1, 10))), _fading_pressure, 80),
    "young": Shape(_USUAL, _blind(0.6, 3000), 400, days=120, starts_new=True),
    "noise": Shape(_USUAL, _blind(1.0, 700), 70),
    "noise, wearing out": Shape(_USUAL, _blind(3.0, 450), 50),
}


def sparse(units: int, seed: int, years: float = 15) -> tuple[Fleet, np.ndarray]:
    """Transformers with a row when first seen and one at the end, in years; and the age at which each fails."""
    rng, fleet = np.random.default_rng(seed), []
    entries, lives = rng.uniform(1, 50, 3 * units), 75 * rng.weibull(3.5, 3 * units)
    alive = np.flatnonzero(lives > entries)[:units]
    for number, (entry, life) in enumerate(zip(entries[alive], lives[alive], strict=True), 1):
        age = np.array([entry, min(life, entry + years)])
        failure = life if life == age[1] else None
        fleet.append(Unit(str(number), age, rng.normal(60, 5, (2, 1)), life=failure, origin=-entry))
    return Fleet(fleet, ("oil",)), lives[alive]


def few_lives(units: int, seed: int, signal: float) -> Fleet:
    """Lives run to failure, with 20 wandering sensors. One rises by `signal` over a life, beside an sd of 1 by unit."""
    rng, fleet = np.random.default_rng(seed), []
    for number in range(1, units + 1):
        age = np.arange(1.0, round(150 * rng.lognormal(0, 0.35)) + 1)
        wander = rng.normal(size=20) + np.cumsum(rng.normal(0, 0.08, (len(age), 20)), axis=0)
        readings = wander + rng.normal(0, 0.5, wander.shape)
        readings[:, 0] += signal * (age / age[-1]) ** 2
        fleet.append(Unit(str(number), age, readings, life=age[-1]))
    return Fleet(fleet, [f"sensor_{number}" for number in range(1, 21)])
