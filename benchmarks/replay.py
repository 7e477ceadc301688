"""Replays: against the known law on simulated plants, with noise for sensors, and on the drives and the plant sample.

Usage: replay.py DATA FOLDER [law] [noise] [drives] [plant] [--seeds 4,5,6]

DATA holds the folders real/ and plant/. For the drives' timing, FOLDER must be new.
"""

import argparse
import json
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import measure, table

import rulfront
from rulfront.datasets.calendar import DAY_ZERO, dated_table, in_service
from rulfront.datasets.simulators import SIMULATORS
from rulfront.report import replay_words

FAILURE, LEAD, EVERY, HORIZON = 10, 5, 7, 30
# Each simulator's alarm rule, as a sensor and the level above which it holds.
RULES = {
    "wear_out": ("age", 150),
    "load_driven": ("age", 120),
    "flat_then_fast": ("vibration", 10),
    "drift_to_limit": ("wear", 9),
    "rare_failures": ("errors", 10),
}
RARE = ("rare_failures", "noise")
# Units or places, the day of the first list, and the days on record.
SIZES = {True: (3000, 150, 300), False: (30, 365, 730)}


def plant(name, seed, size=None, days=None):
    usual, _, usual_days = SIZES[name in RARE]
    if name in RARE:
        return SIMULATORS[name](size or usual, seed, watched=days or usual_days).fleet
    return in_service(SIMULATORS[name](14 * (size or usual), seed).fleet, size or usual, days or usual_days, seed)


def replayed(fleet, start, rule=None):
    """The findings, and the model."""
    costs = {"failure_cost": FAILURE, "replacement_cost": 1, "lead_time": LEAD, "every": EVERY, "horizon": HORIZON}
    how = {"age": "age", "settings": list(fleet.settings), "methods": ["age", "trees"], "workers": 0, "quiet": True}
    with tempfile.TemporaryDirectory() as folder:
        date = DAY_ZERO + pd.Timedelta(days=start)
        found = rulfront.backtest(dated_table(fleet), folder, start=date, rule=rule, **costs, **how)
        return found.to_dict(), rulfront.load_model(next(Path(folder).glob("steps/*.model")))


def first_ages(fleet, holds):
    """For each unit, the age on the first of the stacked steps where `holds`; infinite if there is none."""
    ages = np.where(holds, fleet.stacked("age"), np.inf)
    return np.minimum.reduceat(ages, np.cumsum(fleet.lengths) - fleet.lengths)


def marked_by(model, fleet):
    rows = model.predict(fleet, history=True)
    days = (pd.to_datetime(rows["time"]) - pd.Timestamp(0)).dt.days
    ages = (days - rows["unit"].map({unit.id: unit.origin for unit in fleet.units}))[rows["action"] == "replace"]
    return ages.groupby(rows["unit"]).min().reindex([unit.id for unit in fleet.units]).fillna(np.inf).to_numpy()


def true_rate(fleet, marked, start, rng):
    """The cost per day of pulling fresh units after a weekly list. Whole lives give the long run, by renewal-reward.

    Rare failures have no whole lives, so they are followed from the day `start`, unless they were marked by then.
    """
    pull = marked + rng.integers(EVERY, size=len(fleet)) + LEAD
    begin = np.zeros(len(fleet)) if start is None else fleet.entries + start
    kept = (fleet.ends > begin) & (pull - LEAD > begin)
    missed, pulled = fleet.failed & (pull > fleet.ends), pull - LEAD <= fleet.ends
    cost = np.where(missed, FAILURE, pulled)
    return cost[kept].sum() / (np.minimum(pull, fleet.ends) - begin)[kept].sum()


def against_the_law(name, seed):
    (signal, level), start, rng = RULES[name], SIZES[name in RARE][1], np.random.default_rng(seed)
    found, model = replayed(plant(name, seed), start, f"{signal}>{level}")
    fresh = plant(name, seed + 500, 12_000) if name in RARE else SIMULATORS[name](1000, seed + 500).fleet
    values = fresh.stacked("age") if signal == "age" else fresh.stacked("readings")[:, fresh.sensors.index(signal)]
    marks = {
        "model": marked_by(model, fresh),
        "rule": first_ages(fresh, values > level),
        "fixed age": first_ages(
            fresh, fresh.stacked("age") + LEAD + EVERY > (found["models"][0]["fixed_age"] or np.inf)
        ),
        "run to failure": np.full(len(fresh), np.inf),
    }
    rows = []
    for policy, marked in marks.items():
        truth = true_rate(fresh, marked, start if name in RARE else None, rng)
        rate, low, high = found["details"][policy]["cost_rate"]
        rows.append({"simulator": name, "policy": policy, "ratio": rate / truth, "covered": low <= truth <= high})
    return rows, {"simulator": name, "verdict": found["verdict"], **spares(model, name, seed)}


def spares(model, name, seed, periods=40):
    """The share of fresh plants whose next 30 days, with the weekly lists followed, fall within the stated ranges."""
    covered = []
    for period in range(periods):
        size, day = (1500, 60) if name in RARE else (40, 300)
        whole = plant(name, 1000 * seed + period, size, day + HORIZON + 1)
        whole = whole.with_units([u for u in whole.units if u.age[0] <= day - u.origin < u.end])
        known = whole.with_units([unit.until(day - unit.origin) for unit in whole.units])
        summary = model.predict(known, horizon=HORIZON).attrs["summary"]
        age = day - np.array([unit.origin for unit in whole.units])
        fails = whole.failed & (whole.ends <= age + HORIZON)
        listed = EVERY * np.ceil(np.maximum(marked_by(model, whole) - age, 0) / EVERY)
        used = {"failures": fails.sum(), "spares": (fails | (listed + LEAD <= HORIZON)).sum()}
        covered.append({key: summary[key][1] <= count <= summary[key][2] for key, count in used.items()})
    return pd.DataFrame(covered).mean().to_dict()


def with_noise(name, seed):
    fleet, rng = plant(name, seed, 1500 if name in RARE else None), np.random.default_rng(seed)
    if name not in RARE:
        units = [replace(unit, readings=rng.normal(size=unit.readings.shape)) for unit in fleet.units]
        fleet = fleet.with_units(units)
    return replayed(fleet, SIZES[name in RARE][1])[0]["verdict"]


def law(pool, seeds):
    results = list(
        pool.map(against_the_law, *zip(*((name, seed) for name in reversed(RULES) for seed in seeds), strict=True))
    )
    costs, plants = (
        pd.DataFrame([row for rows, _ in results for row in rows]),
        pd.DataFrame([own for _, own in results]),
    )
    rows = [
        [policy, f"{own['covered'].sum()} of {len(own)}", own["ratio"].median(), own["ratio"].min(), own["ratio"].max()]
        for policy, own in costs.groupby("policy", sort=False)
    ]
    table("Replayed cost against the law", ["Policy", "Within its 95% range", "Median ratio", "Least", "Most"], rows)
    print(costs[~costs["covered"]].to_string(header=False, index=False) if not costs["covered"].all() else "")
    rows = [
        [name, tally(own["verdict"]), f"{own['spares'].mean():.0%}", f"{own['failures'].mean():.0%}"]
        for name, own in [*plants.groupby("simulator", sort=False), ("All", plants)]
    ]
    table("90% ranges", ["Simulator", "Verdicts", "Spares covered", "Failures covered"], rows)


def noise(pool):
    more = [tens + units for tens in (10, 20, 30) for units in range(3)]
    verdicts = {name: pool.map(with_noise, [name] * len(more), more) for name in ("noise", "flat_then_fast")}
    table("Noise for sensors", ["Lives of", "Verdicts"], [[name, tally(own)] for name, own in verdicts.items()])


def tally(verdicts):
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common())


def real(folder, *arguments):
    taken = measure("backtest", *arguments, "--failure-cost", FAILURE, "--replacement-cost", 1, "-o", folder)
    found = json.loads((folder / "findings.json").read_text())
    print(f"\n{folder.name}: {taken.seconds:.0f} s, {taken.total_memory:.1f} GB. Verdict: {found['verdict']}.")
    print(*replay_words.verdict_lines(found), replay_words.calibration_line(found), sep="\n")
    for grid in (replay_words.outcomes_grid(found), replay_words.money_grid(found)):
        table(grid.note, grid.header, grid.rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["law", "noise", "drives", "plant"])
    parser.add_argument("--seeds", type=lambda text: list(map(int, text.split(","))), default=[4, 5, 6])
    given = parser.parse_args()
    with ProcessPoolExecutor(2, get_context("spawn")) as workers:
        if "law" in given.parts:
            law(workers, given.seeds)
        if "noise" in given.parts:
            noise(workers)
    if "drives" in given.parts:
        rule = "--rule", "smart_187_raw>0 or smart_197_raw>0"
        real(given.folder / "drives", given.data / "real" / "drives.parquet", "--from", "2018-06-01", *rule)
    if "plant" in given.parts:
        names = {"--failures": "failures", "--replacements": "maint", "--assets": "machines", "--alarms": "errors"}
        files = [item for flag, name in names.items() for item in (flag, given.data / "plant" / f"PdM_{name}.csv")]
        telemetry = given.data / "plant" / "PdM_telemetry.csv"
        real(given.folder / "plant", telemetry, *files, "--by-component", "--from", "2015-02-15", "--every", 1)
