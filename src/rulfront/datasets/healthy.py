"""Seeded, simulated fleets with no fault, but with seasons, changing loads, stops and heavy tails."""

import numpy as np
import pandas as pd
import scipy

KINDS = ("weather", "no names", "no weather", "wandering", "shifts", "few")


def healthy_fleet(kind: str, seed: int, days: int = 730) -> pd.DataFrame:
    """Daily rows of machines that differ in level, and in how much the weather and the load heat them.

    With `no names` nothing says which signal is which, and with `no weather` the ambient temperature is not recorded.
    Noise is `wandering` if it lasts from day to day. With `shifts`, each machine's load changes for weeks at a time.
    """
    rng, units = np.random.default_rng([seed, KINDS.index(kind)]), 3 if kind == "few" else 30
    shape = (units, days)

    def lasting(noise: np.ndarray, memory: float) -> np.ndarray:
        return scipy.signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)

    def noise() -> np.ndarray:
        return lasting(rng.standard_t(3, shape), 0.8 if kind == "wandering" else 0.2)

    def own(spread: float) -> np.ndarray:
        return rng.normal(0, spread, (units, 1))

    season = np.sin(2 * np.pi * (np.arange(days) / 365 + rng.uniform()))
    ambient = 12 + 10 * season + 3 * lasting(rng.normal(size=days), 0.7) + rng.normal(0, 1, shape)
    load = rng.uniform(0.3, 1, shape)
    if kind == "shifts":
        campaign = np.cumsum(rng.binomial(1, 1 / 45, shape), axis=1)
        load = np.take_along_axis(load, campaign, axis=1) + rng.normal(0, 0.03, shape)
    stop_began = np.where(rng.uniform(size=shape) < 1 / 60, np.arange(days) + rng.integers(1, 15, shape), 0)
    runs = np.maximum.accumulate(stop_began, axis=1) <= np.arange(days)
    signals = {
        "heat": (0.9 + own(0.05)) * ambient + runs * (30 + own(3) + (25 + own(1.5)) * load**1.5) + 0.8 * noise(),
        "vibration": np.where(runs, 3 + own(0.4) + load + 0.2 * noise(), 0.05),
        "pressure": np.where(runs, 6 + own(0.3) + 0.1 * noise(), 0),
        "power": 2000 * load * runs,
        "ambient": ambient,
    }
    if kind == "no weather":
        del signals["ambient"]
    names = [f"s{number}" for number in range(len(signals))] if kind == "no names" else signals
    index = pd.MultiIndex.from_product(
        [[f"M{unit:02}" for unit in range(units)], pd.date_range("2022-01-01", periods=days)], names=["unit", "date"]
    )
    return pd.DataFrame(dict(zip(names, map(np.ravel, signals.values()), strict=True)), index).reset_index()
