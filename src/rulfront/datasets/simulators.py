"""Seeded, simulated fleets with a known law, one for each shape of data that promises are tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.unit import Unit

SENSORS = tuple(f"sensor_{i}" for i in range(1, 11))
SETTINGS = ("load", "speed")
_CONDITIONS = np.array([[0.3, 900.0], [0.7, 1500.0], [1.0, 1200.0]])


def simulate(units: int, seed: int = 0) -> Fleet:
    """Run `units` to failure: three operating conditions, two fault modes, unit-to-unit wear and noise.

    The seed draws the units; the machine design is the same for every seed.
    """
    design, rng = np.random.default_rng(2008), np.random.default_rng(seed)
    levels = design.uniform(100, 600, (len(_CONDITIONS), len(SENSORS)))
    signatures = design.normal(0, 3, (2, len(SENSORS)))
    noise = design.uniform(0.7, 1.4, len(SENSORS))
    fleet = []
    for number in range(1, units + 1):
        life = max(round(200 * rng.lognormal(0, 0.22)), 60)
        age = np.arange(1.0, life + 1)
        initial, bend = rng.uniform(0, 0.15), rng.uniform(3, 5)
        wear = initial + (1 - initial) * np.expm1(bend * age / life) / np.expm1(bend)
        condition = rng.integers(len(_CONDITIONS), size=life)
        scatter = noise * (rng.normal(size=(life, len(SENSORS))) + 0.2 * rng.normal(size=len(SENSORS)))
        readings = levels[condition] + np.outer(wear, signatures[rng.integers(2)]) + scatter
        settings = _CONDITIONS[condition] * (1 + 0.001 * rng.normal(size=(life, 2)))
        fleet.append(Unit(str(number), age, readings, settings, life=life))
    return Fleet(fleet, SENSORS, SETTINGS)


@dataclass(frozen=True)
class Simulated:
    """A fleet as its records show it, and the true age at which each unit fails, seen or not."""

    fleet: Fleet
    lives: np.ndarray


def wear_out(units: int, seed: int) -> Simulated:
    """Every unit is watched from new until it fails."""
    return _run_to_failure(simulate(units, seed))


def late_entry(units: int, seed: int, watched: float = 90) -> Simulated:
    """The machines of `wear_out`, each first seen at a random age, if it lived that long, and `watched` for a while."""
    whole, rng = simulate(3 * units + 10, seed), np.random.default_rng([seed, 1])
    entries = rng.integers(1, 330, len(whole))
    alive = np.flatnonzero(entries < whole.ends)[:units].tolist()
    records = [since(whole.units[i], entries[i]).until(entries[i] + watched) for i in alive]
    return Simulated(whole.with_units(records), whole.ends[alive])


def rare_failures(units: int, seed: int, warned: float = 0.6, watched: int = 150) -> Simulated:
    """Old units fail at any age, once in 5,000 days. A share of failures is `warned` of, 15 to 60 days ahead.

    A warning is rising vibration and a growing count of errors. Some units log errors harmlessly, and every sensor
    wanders slowly around a level of the unit's own.
    """
    rng, fleet = np.random.default_rng(seed), []
    entries = rng.integers(200, 1500, units)
    lives = entries + rng.geometric(1 / 5000, units)
    for number, (entry, life) in enumerate(zip(entries, lives, strict=True), 1):
        age = np.arange(entry, min(life, entry + watched) + 1.0)
        notice, gives_warning = rng.uniform(15, 60), rng.uniform() < warned
        fault = gives_warning * np.clip(1 - (life - age) / notice, 0, 1)
        wander = rng.normal(size=2) + np.cumsum(rng.normal(0, 0.05, (len(age), 2)), axis=0)
        vibration, temperature = (wander + rng.normal(size=wander.shape)).T
        harmless = 0.1 if rng.uniform() < 0.03 else 0.0005
        errors = np.cumsum(rng.poisson(harmless + 2 * fault))
        readings = np.column_stack([errors, 40 + temperature, 10 + vibration + 5 * fault])
        fleet.append(Unit(str(number), age, readings, life=life if life == age[-1] else None, origin=-float(entry)))
    return Simulated(Fleet(fleet, ("errors", "temperature", "vibration")), lives.astype(float))


def noise(units: int, seed: int, watched: int = 150) -> Simulated:
    """Rare failures of which the sensors know nothing."""
    return rare_failures(units, seed, warned=0.0, watched=watched)


def load_driven(units: int, seed: int) -> Simulated:
    """Each unit has its own load, which sets its life. The sensors show the load, and little of the wear."""
    rng, fleet = np.random.default_rng(seed), []
    for number in range(1, units + 1):
        usual_load = rng.uniform(0.6, 1.4)
        life = round(180 * usual_load**-1.5 * rng.lognormal(0, 0.05))
        age = np.arange(1.0, life + 1)
        load = usual_load + rng.normal(0, 0.05, life)
        readings = np.column_stack([20 * load, 30 * load + (age / life) ** 4]) + rng.normal(size=(life, 2))
        fleet.append(Unit(str(number), age, readings, load[:, None], life=life))
    return _run_to_failure(Fleet(fleet, ("current", "temperature"), ("load",)))


def flat_then_fast(units: int, seed: int) -> Simulated:
    """Nothing shows until a fault starts, at a widely varying age. Vibration then grows thirtyfold in 40 steps."""
    rng, fleet = np.random.default_rng(seed), []
    for number in range(1, units + 1):
        onset, growth = round(30 + 170 * rng.weibull(2)), round(40 * rng.lognormal(0, 0.25))
        age = np.arange(1.0, onset + growth + 1)
        progress = np.clip((age - onset) / growth, 0, 1)
        vibration = rng.lognormal(0, 0.1) * 30**progress * rng.lognormal(0, 0.15, len(age))
        temperature = 50 + 3 * progress + rng.normal(size=len(age))
        fleet.append(Unit(str(number), age, np.column_stack([temperature, vibration]), life=age[-1]))
    return _run_to_failure(Fleet(fleet, ("temperature", "vibration")))


def drift_to_limit(units: int, seed: int) -> Simulated:
    """One signal drifts at the unit's own pace, and the unit fails on the first row where it reads 10."""
    rng, fleet = np.random.default_rng(seed), []
    for number in range(1, units + 1):
        pace = 0.05 * rng.lognormal(0, 0.3)
        wear = np.cumsum(rng.gamma(0.5, 2 * pace, 5000)) + rng.normal(0, 0.05, 5000)
        life = int(np.argmax(wear >= 10)) + 1
        fleet.append(Unit(str(number), np.arange(1.0, life + 1), wear[:life, None], life=life))
    return _run_to_failure(Fleet(fleet, ("wear",)))


SIMULATORS: dict[str, Callable[[int, int], Simulated]] = {
    simulator.__name__: simulator
    for simulator in (wear_out, rare_failures, noise, late_entry, load_driven, flat_then_fast, drift_to_limit)
}


def since(unit: Unit, age: float) -> Unit:
    """The unit without its rows before `age`."""
    kept = unit.age >= age
    return replace(unit, age=unit.age[kept], readings=unit.readings[kept], settings=unit.settings[kept])


def _run_to_failure(fleet: Fleet) -> Simulated:
    return Simulated(fleet, fleet.ends)
