"""Measured fleets: the model that `select` picks with default methods, against age alone and an untuned forest.

Usage: measured.py DATA FOLDER [fleets|batteries|lasers] [--only NAME,...]

DATA holds the folders real/ and battery/. The studies are kept in FOLDER, and resume from there.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import BANDS, cover_by_band, table

import rulfront

FOLDS = 3


@dataclass(frozen=True)
class Measured:
    """`age` and `forest` are the reference RMSEs that come with the data, by the same protocol. They are not rerun."""

    file: str
    cap: float
    settings: tuple[str, ...]
    age: float
    forest: float


FLEETS = {
    "battery_mit": Measured("battery_mit.parquet", 400, (), 116.3, 29.37),
    "battery_tju": Measured("battery_tju.parquet", 200, ("chamber_c", "charge_c", "discharge_c"), 67.43, 16.42),
    "bearing_femto": Measured("bearing_femto.parquet", 6000, ("rpm", "load_n"), 2105, 2086),
    "crack_alloy": Measured("crack_alloy.csv", 70, (), 10.58, 2.578),
    "luminosity": Measured("luminosity.csv", 4000, ("celsius",), 1557, 494.1),
    "tool_mill": Measured("tool_mill.csv", 25, ("DOC", "feed", "material"), 9.314, 3.873),
}
BATTERIES = {"nasa_discharges": {"time": "cycle", "fails_when": "capacity_ah<1.4"}, "hnei_cycles": {}}


def readings(data, name):
    path = data / "real" / FLEETS[name].file
    rows = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path).astype({"unit": str})
    if name == "bearing_femto":
        rows = rows.groupby(["unit", (rows["time"] // 60).rename("minute")]).mean().droplevel(1).reset_index()
    return rows


def folds(rows):
    """Each row's fold: units are sorted by (failed, last time, id) and dealt out in turn."""
    units = rows.groupby("unit")[["failed", "time"]].max().sort_values(["failed", "time", "unit"])
    return rows["unit"].map(pd.Series(np.arange(len(units)) % FOLDS, units.index))


def judged(data, folder, name, fold):
    """The work list at each step of one fold whose label is known, from a model that the other folds made."""
    fleet, rows = FLEETS[name], readings(data, name)
    held_out = folds(rows) == fold
    options = {"cap": fleet.cap, "settings": list(fleet.settings), "workers": 0, "quiet": True}
    model = rulfront.select(rulfront.run(rows[~held_out], folder / f"{name}-{fold}", **options), rmse_weight=1)
    work = model.predict(rows[held_out].drop(columns="failed"), history=True)

    units = rows.groupby("unit").agg(end=("time", "max"), failed=("failed", "max"), length=("time", "size"))
    work = work.join(units, on="unit").assign(method=model.to_dict()["method"], fold=fold)
    work["label"] = np.minimum(work["end"] - work["time"], fleet.cap)
    return work[(work["failed"] == 1) | (work["label"] == fleet.cap)]


def fleets(pool, data, folder, names):
    futures = {name: [pool.submit(judged, data, folder, name, fold) for fold in range(FOLDS)] for name in names}
    rows, ratios, hits, weights, lists = [], [], [], [], {}
    for name in names:
        fleet, work = FLEETS[name], pd.concat([future.result() for future in futures[name]])
        weight, covered = 1 / work["length"], work["label"].between(work["rul_low"] - 1e-6, work["rul_high"] + 1e-6)
        rmse = np.sqrt(np.average((work["rul"] - work["label"]) ** 2, weights=weight))
        ratios.append([rmse / fleet.forest, rmse / fleet.age])
        lists[name] = work.assign(weight=weight, cap=fleet.cap).reset_index(drop=True)
        hits.append(covered @ weight)
        weights.append(weight.sum())
        selected = ", ".join(work.groupby("fold")["method"].first())
        figures = (f"{value:.4g}" for value in (rmse, fleet.forest, fleet.age))
        rows.append([name, selected, *figures, *ratios[-1], f"{hits[-1] / weights[-1]:.1%}"])
    means = np.exp(np.log(ratios).mean(axis=0))
    rows.append(["Geometric mean; cover pooled", "", "", "", "", *means, f"{sum(hits) / sum(weights):.1%}"])
    header = ["Fleet", "Selected, by fold", "RMSE", "Forest", "Age alone", "Of forest", "Of age", "90% intervals cover"]
    table("Measured fleets", header, rows)
    lists["Pooled"] = pd.concat(lists.values(), ignore_index=True)
    table("Cover by predicted RUL", ["Fleet", *BANDS], [[k, *cover_by_band(v, v["cap"])] for k, v in lists.items()])


def battery(data, folder, name):
    study = rulfront.run(data / "battery" / f"{name}.csv", folder / name, workers=0, quiet=True, **BATTERIES[name])
    found = next(iter(rulfront.analyse(study).to_dict()["datasets"].values()))
    rmse = {method: scores["rmse"] for method, scores in found["methods"].items()}
    card, best = rulfront.select(study).to_dict(), min(rmse, key=rmse.get)
    own, doubts = card["validation"]["rmse"], "no-better-than-age" in [notice["code"] for notice in card["notices"]]
    return [name, card["method"], own, best, rmse[best], own / rmse[best], rmse["age"], "no" if doubts else "yes"]


def lasers(data, folder):
    rows = pd.read_csv(data / "real" / "laser.csv", dtype={"unit": str})
    early = rows[rows["time"] <= 2500].drop(columns="failed")
    study = rulfront.run(early, folder / "lasers", fails_when="current_increase_pct>=10", workers=0, quiet=True)
    ends = rows.groupby("unit").agg(end=("time", "max"), failed=("failed", "max"))
    work = rulfront.select(study).predict(early).join(ends, on="unit")
    hours = (work["end"] - 2500).map("{:,.0f}".format)
    work["then"] = np.where(work["failed"], "failed after ", "still running after ") + hours
    header = ["Laser", "RUL", "Low", "High", "What followed"]
    table("Lasers at 2,500 hours", header, work[["unit", "rul", "rul_low", "rul_high", "then"]].values.tolist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["fleets", "batteries", "lasers"])
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(FLEETS))
    given = parser.parse_args()
    with ProcessPoolExecutor(2, get_context("spawn")) as workers:
        if "fleets" in given.parts:
            fleets(workers, given.data, given.folder, given.only)
        if "batteries" in given.parts:
            futures = [workers.submit(battery, given.data, given.folder, name) for name in BATTERIES]
            header = ["Table", "Selected", "RMSE", "Best", "Its RMSE", "Ratio", "Age alone", "Sensors shown to help"]
            table("Battery tables, on validation", header, [future.result() for future in futures])
        if "lasers" in given.parts:
            lasers(given.data, given.folder)
