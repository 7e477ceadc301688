"""A simulated historian's export of 100 million rows, from `check` to the work list. It needs 10 GB of disk.

Usage: historian.py [--days 70]
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
from common import measure, table
from synthetic import write_historian

ROWS_A_DAY = 1440 * 50 * 20

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--days", type=int, default=70)
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        readings, failures = write_historian(Path(), days)
        tables = readings, "--failures", failures
        steps = {
            "check": measure("check", *tables),
            "run": measure("run", *tables, "-o", "study"),
            "select": measure("select", "study", "-o", "model", "--failure-cost", 10, "--replacement-cost", 1),
            "predict": measure("predict", "model", *tables, "-o", "work.csv"),
        }
        print(pd.read_csv("work.csv").head(10).to_string())
        title = f"{days * ROWS_A_DAY:,} rows in {readings.stat().st_size / 1e9:.1f} GB of CSV"
    rows = [[f"`{command}`", found.seconds, found.total_memory] for command, found in steps.items()]
    rows.append(["All", sum(row[1] for row in rows), max(row[2] for row in rows)])
    table(title, ["Command", "Seconds", "GB"], rows)
