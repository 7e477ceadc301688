"""Backblaze's drives: train once on the past, and score four monthly work lists against what followed.

Usage: drives.py DRIVES.parquet FOLDER [--before-june] [options for `run`]

--before-june rehearses on the rows that tuning may use: it trains up to 1 April and forecasts April and May.
"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
from common import measure, table
from sklearn.metrics import average_precision_score

import rulfront

HORIZON = 30


def scored_list(model, drives, date):
    """The work list for the drives in service on the date, and whether each failed within the horizon."""
    known = drives[drives["date"] <= date]
    in_service = known.loc[(known["date"] == date) & (known["failure"] == 0), "serial_number"]
    work = model.predict(known[known["serial_number"].isin(in_service)], horizon=HORIZON)
    soon = drives["date"].between(date, date + pd.Timedelta(days=HORIZON)) & (drives["failure"] == 1)
    return work.assign(date=date, fails=work["unit"].isin(drives.loc[soon, "serial_number"]))


def figures(name, work):
    top = work["p_fail"].rank(ascending=False, method="first") <= len(work) / 100
    marked = work["action"] == "replace"
    return [
        name,
        f"{len(work):,}",
        f"{work['p_fail'].sum():.1f}",
        int(work["fails"].sum()),
        work["p_fail"].sum() / work["fails"].sum(),
        f"{average_precision_score(work['fails'], work['p_fail']):.3f}",
        f"{work['fails'][top].sum() / work['fails'].sum():.0%}",
        f"{marked.mean():.2%}",
        int(work["fails"][marked].sum()),
    ]


if __name__ == "__main__":
    source, folder, *options = sys.argv[1:]
    folder, rehearsal = Path(folder), "--before-june" in options
    options = [option for option in options if option != "--before-june"]
    dates = pd.date_range("2018-04-01" if rehearsal else "2018-06-01", periods=2 if rehearsal else 4, freq="30D")
    drives = pd.read_parquet(source).assign(date=lambda rows: pd.to_datetime(rows["date"]))
    folder.mkdir(exist_ok=True)
    drives[drives["date"] <= dates[0]].to_parquet(folder / "drives.parquet")

    run = measure("run", folder / "drives.parquet", "-o", folder / "study", *options)
    print(f"`run`: {run.seconds:.0f} s, and {run.total_memory:.1f} GB in all its processes together.")
    select = "select", folder / "study", "-o", folder / "model", "--failure-cost", 10, "--replacement-cost", 1, "--json"
    decision = json.loads(subprocess.check_output([sys.executable, "-m", "rulfront", *map(str, select)]))
    print(*decision["explanation"], sep="\n")

    model = rulfront.load_model(folder / "model")
    lists = [scored_list(model, drives, date) for date in dates]
    rows = [figures(f"{date:%d %B}", work) for date, work in zip(dates, lists, strict=True)]
    header = [
        "Date",
        "Drives",
        "Expected",
        "Failed",
        "Ratio",
        "Average precision",
        "In the top 1%",
        "`replace`",
        "Of them, failed",
    ]
    table(f"Failing within {HORIZON} days", header, [*rows, figures("Pooled", pd.concat(lists, ignore_index=True))])
