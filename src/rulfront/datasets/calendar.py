"""Simulated fleets in calendar time, as the tables that a backtest takes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.datasets.simulators import since
from rulfront.fleet.fleet import Fleet

DAY_ZERO = pd.Timestamp("2022-01-01")


def in_service(lives: Fleet, places: int, days: int, seed: int) -> Fleet:
    """A plant that has long run to failure, seen for some days: each failed unit's place is taken by the next life."""
    rng, units, spare = np.random.default_rng(seed), [], iter(lives.units)
    for _ in range(places):
        # Starting a few lives back makes long lives as likely to be met on day 0 as they are in a real plant.
        installed = -float(np.round(rng.uniform(1, 3) * lives.ends.mean()))
        while installed + 1 < days:
            unit = replace(next(spare), origin=installed)
            if installed + unit.end >= 0:
                units.append(since(unit, -installed).until(days - 1 - installed))
            installed += unit.end
    return lives.with_units(units)


def dated_table(fleet: Fleet) -> pd.DataFrame:
    """A row for each step, with time 0 on DAY_ZERO. `failed` marks the row on which a unit failed."""
    owner, age = fleet.owner, fleet.age
    columns = {
        "unit": fleet.ids[owner],
        "date": DAY_ZERO + pd.to_timedelta(age + fleet.origins[owner], unit="D"),
        "age": age,
        **dict(zip(fleet.settings, fleet.setting_values.T, strict=True)),
        **dict(zip(fleet.sensors, fleet.readings.T, strict=True)),
        "failed": (fleet.failed[owner] & (age == fleet.ends[owner])).astype(int),
    }
    return pd.DataFrame(columns)
