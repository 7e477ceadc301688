"""`watch` on simulated faults, on healthy simulated fleets, and on the IMS bearings.

python benchmarks/alerts.py DATA [FIRST_SEED] [FLEETS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rulfront
from rulfront.datasets.calendar import dated_table
from rulfront.datasets.healthy import KINDS, healthy_fleet
from rulfront.datasets.shapes import SHAPES

FAILED_BEARINGS = {"ims_test1": ("B3", "B4"), "ims_test2": ("B1",)}


def alerts_in(history: pd.DataFrame) -> int:
    in_alert = history["action"] == "inspect"
    return int((in_alert & ~in_alert.groupby(history["unit"]).shift(fill_value=False)).sum())


def false_alerts(seeds: range) -> None:
    for kind in KINDS:
        # A fleet of three gets more seeds, to have as many years.
        own = range(10 * seeds.start, 10 * seeds.start + 4 * len(seeds)) if kind == "few" else seeds
        histories = [rulfront.watch(healthy_fleet(kind, seed), history=True) for seed in own]
        alerts, years = sum(map(alerts_in, histories)), sum(map(len, histories)) / 365
        print(
            f"{kind}: {alerts} false alerts in {years:.0f} unit-years, {alerts / years / 0.05:.2f} of the stated rate"
        )


def faults(seeds: range) -> None:
    """The failures are not told. Those in a plant's first month come too early for anything to be learned."""
    for shape, days_ahead in (("weather", 7), ("pulled when worn", 7), ("fading pressure", 2), ("short warning", 1)):
        flagged = []
        for seed in seeds:
            table = dated_table(SHAPES[shape].plant(seed))
            history = rulfront.watch(table.drop(columns=["failed", "age"]), history=True)
            ahead = table[table["failed"] == 1].assign(
                time=lambda rows, days=days_ahead: rows["date"] - pd.Timedelta(days=days)
            )
            actions = history.assign(time=pd.to_datetime(history["time"])).merge(ahead[["unit", "time"]], how="right")
            flagged += (actions["action"] == "inspect").tolist()
        print(f"{shape}: {np.mean(flagged):.0%} of {len(flagged)} failures were in alert {days_ahead} days before")


def bearings(data: Path) -> None:
    for name, failed in FAILED_BEARINGS.items():
        history = rulfront.watch(data / "condition" / f"{name}.csv", unit_pattern=r"^(B\d)_", history=True)
        time = pd.to_datetime(history["time"])
        days_left = (time.max() - time) / pd.Timedelta(days=1)
        for unit, rows in history.groupby("unit"):
            in_alert = days_left[rows.index[rows["action"] == "inspect"]]
            last_clear = days_left[rows.index[rows["action"] != "inspect"]].min()
            kind = "failed" if unit in failed else "sound"
            print(f"{name} {unit}, {kind}: first alert {in_alert.max():.1f} days ahead, lasting from {last_clear:.1f}")


if __name__ == "__main__":
    first, count = map(int, [*sys.argv[2:], *["101", "5"][len(sys.argv) - 2 :]])
    bearings(Path(sys.argv[1]))
    faults(range(first, first + count))
    false_alerts(range(first, first + count))
