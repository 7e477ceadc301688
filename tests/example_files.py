"""The files that the manual's commands name, each from a small simulated plant."""

import gzip
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import plant
from support import as_table

from rulfront.datasets.calendar import dated_table, in_service
from rulfront.datasets.ncmapss import FLIGHT, SENSORS
from rulfront.datasets.simulators import drift_to_limit, flat_then_fast


def pumps(last_day):
    """Twelve places for 500 days. Each pump is replaced when it fails."""
    table = dated_table(in_service(flat_then_fast(100, 7).fleet, 12, 500, 7))
    table["date"] += pd.Timestamp(last_day) - table["date"].max()
    return table.assign(installed=table["date"] - pd.to_timedelta(table.pop("age"), "D"))


def lives():
    rng = np.random.default_rng(0)
    ages = 900 * rng.weibull(3, 60)
    return pd.DataFrame({"pump": range(60), "make": ["A", "B"] * 30, "days": ages.clip(max=900), "failed": ages < 900})


def with_status(table):
    """A place goes on after its failure, and is broken for two days."""
    days = np.arange(400)
    rng, places = np.random.default_rng(0), []
    for place in range(6):
        age = days % (70 + 5 * place)
        state = np.select([age == age.max(), age == age.max() - 1], ["down", "fault"], "running")
        own = {"pump": f"P{place}", "date": table["date"].min() + pd.to_timedelta(days, "D"), "state": state}
        places.append(pd.DataFrame(own | {"rpm": rng.normal(1500, 5, 400), "vibration": age / 10 + rng.random(400)}))
    return pd.concat(places)


def flights():
    rng = np.random.default_rng(0)
    rows = [
        {"subset": "DS02", "split": "dev" if unit < 6 else "test", "unit": unit, "cycle": cycle, "RUL": life - cycle}
        | {"samples": rng.integers(500, 900)}
        | dict(zip(FLIGHT, rng.normal(size=len(FLIGHT)), strict=True))
        | {f"{name}_mean": (cycle / life) ** 3 + rng.normal(0, 0.1) for name in SENSORS}
        for unit, life in enumerate(rng.integers(50, 80, 9))
        for cycle in range(1, life + 1)
    ]
    return pd.DataFrame(rows)


def tables(block, last_day):
    """By file name. What a name holds follows from the options that the `block` of commands gives with it."""
    table = pumps(last_day)
    failures = table.loc[table["failed"] == 1, ["unit", "date"]]
    readings = table.drop(columns="failed") if "--failures" in block or "--events" in block else table
    unknown = "ZM03" if "ZM03" in block else "Planned replacement"
    last = table.groupby("unit").tail(1).query("failed == 0")[["unit", "date"]].head(1)
    machines = plant.plant()[0]
    lasers = as_table(drift_to_limit(8, 0).fleet.with_units([u.until(30) for u in drift_to_limit(8, 0).fleet.units]))
    of_pumps = lives() if "--by make" in block else with_status(table) if "--status" in block else table
    return {
        "readings.csv": readings,
        "failures.csv": failures,
        "replacements.csv": failures,
        "orders.csv": pd.concat([failures.assign(type="Corrective maintenance"), last.assign(type=unknown)]),
        "pumps.csv": of_pumps.assign(load=np.resize([0.7, 0.9], len(of_pumps))) if "load" in block else of_pumps,
        "lives.csv": lives(),
        "lasers.csv": lasers.iloc[:, :3].set_axis(["unit", "cycle", "current_increase_pct"], axis=1),
        "flights.parquet": flights(),
        "PdM_telemetry.csv": machines["data"],
        "PdM_failures.csv": machines["failures"],
        "PdM_maint.csv": machines["replacements"],
        "PdM_machines.csv": machines["assets"],
        "PdM_errors.csv": machines["alarms"],
    }


def write_files(block, folder, last_day):
    found = tables(block, last_day)
    for name, table in found.items():
        if name in block:
            table.to_parquet(folder / name) if name.endswith("parquet") else table.to_csv(folder / name, index=False)
    if "export/" in block:
        (folder / "export").mkdir()
        tagged = found["readings.csv"].drop(columns="installed").melt(["unit", "date"], var_name="tag")
        for number, part in enumerate(np.array_split(tagged["date"].to_numpy().argsort(), 3), 1):
            (folder / f"export/2024-0{number}.csv.gz").write_bytes(
                gzip.compress(tagged.iloc[part].to_csv(index=False).encode())
            )


def fill_databases(readings, folder):
    """For the config file that names PostgreSQL's `readings` and SQLite's orders."""
    machines = plant.plant()[0]
    tagged = machines["data"].melt(["machine", "datetime"], var_name="tag").rename(columns={"datetime": "time"})
    tagged.to_sql("readings", readings, index=False, if_exists="replace")
    kinds = {"failures": "failure", "replacements": "replacement"}
    orders = pd.concat(machines[name].assign(type=kind) for name, kind in kinds.items())
    with closing(sqlite3.connect(folder / "orders.db")) as database:
        orders.rename(columns={"datetime": "time", "part": "component"}).to_sql("work_orders", database, index=False)
