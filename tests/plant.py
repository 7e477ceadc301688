"""A small simulated plant with a known history, as the tables that a plant keeps."""

import numpy as np
import pandas as pd

START, DAYS = pd.Timestamp("2024-03-01 06:00"), 120
PARTS = {"bearing": "vibration", "seal": "pressure"}


def plant(machines=8, seed=0):
    """The tables by option, and each life that has readings as (machine, part, age at first row, age at end, failed).

    Logs reach back 100 days before the readings and on for 30 after them. One more machine has no readings.
    """
    rng, readings, orders, alarms, lives = np.random.default_rng(seed), [], [], [], []
    for machine in (f"{number:03}" for number in range(1, machines + 2)):
        day, has_readings = np.arange(DAYS), int(machine) <= machines
        own = pd.DataFrame({"machine": machine, "datetime": START + pd.to_timedelta(day, unit="D")})
        for part, sensor in PARTS.items():
            own[sensor], began = rng.normal(50, 1, DAYS).round(2), -100
            orders.append((machine, part, began, False))
            while began < DAYS + 30:
                end, failed = began + int(rng.integers(30, 60)), bool(rng.uniform() < 0.7)
                orders.append((machine, part, end, failed))
                if failed:
                    own[sensor] += (np.clip(8 - (end - day), 0, None) * (day <= end)).round(2)
                    alarms.append((machine, end - 2, f"E-{part}"))
                if has_readings and end >= 0 and began < DAYS - 1:
                    last = min(end, DAYS - 1)
                    lives.append((machine, part, max(-began, 1), last - began, failed and end < DAYS))
                began = end
        readings += [own] if has_readings else []
    log = pd.DataFrame(orders, columns=["machine", "part", "datetime", "failed"])
    raised = pd.DataFrame(alarms, columns=["machine", "datetime", "code"])
    log, raised = (
        frame.assign(datetime=START + pd.to_timedelta(frame["datetime"], unit="D")) for frame in (log, raised)
    )
    ids = log["machine"].unique()
    tables = {
        "data": pd.concat(readings, ignore_index=True).round(dict.fromkeys(PARTS.values(), 2)),
        "failures": log[log["failed"]].drop(columns="failed"),
        "replacements": log.drop(columns="failed"),
        "assets": pd.DataFrame(
            {"machine": ids, "model": np.resize(["A", "B"], len(ids)), "kW": np.resize([5.5, 11], len(ids))}
        ),
        "alarms": raised,
    }
    return tables, sorted(lives)


def lives_of(fleet):
    return sorted((u.asset, u.component, round(u.age[0], 3), round(u.end, 3), u.failed) for u in fleet.units)


def saved(tables, folder):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {name: folder / f"{name}.csv" for name in tables}
