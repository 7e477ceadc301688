"""Time and memory of `check` on simulated long tables, in which nearly every row has its own timestamp."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from common import measure, table

TAGS, HOURS = 10, 1500
STRAY_CELL = Path(__file__).parent.parent / "tests" / "fixtures" / "cases" / "stray-cell.xlsx"


def write_long(folder, rows, dates):
    """Hourly tags, each read at its own second; and a failure of each machine."""
    rng, machines = np.random.default_rng(0), rows // (TAGS * HOURS)
    machine, hour, tag = (grid.ravel() for grid in np.indices((machines, HOURS, TAGS)))
    start = np.datetime64("2024-01-01T00:00:00")
    times = start + (3600 * hour + 300 * tag + machine % 300).astype("timedelta64[s]")
    values = (10 * tag + hour / 500 + rng.normal(size=len(tag))).round(3).astype(str).astype(object)
    values[rng.uniform(size=len(tag)) < 0.001] = "Scan Timeout"
    columns = {
        "asset": pa.array([f"P-{number:04}" for number in range(machines)]).take(machine),
        "timestamp": pc.strftime(pa.array(times), dates),
        "tag": pa.array([f"signal_{number}" for number in range(TAGS)]).take(tag),
        "value": pa.array(values),
    }
    pyarrow.csv.write_csv(pa.table(columns), folder / "long.csv")
    failed = start + rng.integers(500, HOURS, machines).astype("timedelta64[h]")
    pd.DataFrame({"asset": columns["asset"].unique(), "timestamp": failed}).to_csv(folder / "log.csv", index=False)


if __name__ == "__main__":
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for rows, dates in ((600_000, "%F %T"), (6_000_000, "%F %T"), (6_000_000, "%d.%m.%Y %T")):
            write_long(folder, rows, dates)
            name = f"A long table of {rows:,} rows, with {'ISO' if dates == '%F %T' else 'day-first'} dates"
            found[name] = measure("check", folder / "long.csv", "--failures", folder / "log.csv")
    found["A small workbook with a stray cell at XFD5000, refused"] = measure("check", STRAY_CELL, status=2)
    table("`check`", ["Input", "Seconds", "Peak GB"], [[name, one.seconds, one.memory] for name, one in found.items()])
