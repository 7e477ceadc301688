"""A seeded, simulated fleet: three operating conditions, two fault modes, unit-to-unit wear and noise."""

import numpy as np

from rulfront.fleet.fleet import Fleet, Unit

SENSORS = tuple(f"sensor_{i}" for i in range(1, 11))
SETTINGS = ("load", "speed")
_CONDITIONS = np.array([[0.3, 900.0], [0.7, 1500.0], [1.0, 1200.0]])


def simulate(units: int, seed: int = 0) -> Fleet:
    """Run `units` to failure. The seed draws the units; the machine design is the same for every seed."""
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
