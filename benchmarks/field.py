"""The promises, tried on simulators whose law is known. Usage: field.py [promises|noise|late] [--first-seed N]

Each fleet is trained and selected as a user would, and judged on fresh units by their true lives. The calibration was
tuned with --first-seed 1000, and the published figures are from the default.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import table

import rulfront
from rulfront.datasets import simulators
from rulfront.datasets.simulators import SIMULATORS, since

# Units to train on, and fresh units to judge by.
SIZES = {"rare_failures": (3000, 10_000), "noise": (3000, 10_000), "late_entry": (200, 2000)}
USUAL_SIZE = 60, 600
FAILURE, REPLACEMENT, LEAD = 10, 1, 5
COSTS = {"failure_cost": FAILURE, "replacement_cost": REPLACEMENT, "lead_time": LEAD}
# The nine methods of the book differ little from one another, so `baseline` stands for them.
METHODS = ["baseline", "survival", "age", "trees"]


def trained(folder, name, seed, units=None, methods=METHODS):
    fleet = SIMULATORS[name](units or SIZES.get(name, USUAL_SIZE)[0], seed).fleet
    study = Path(folder) / f"{name}-{len(fleet)}-{seed}"
    return rulfront.run(fleet, study, methods=methods, workers=0, quiet=True)


def in_service(simulated, model):
    """The work list's rows at every step of fresh units before they fail, with the true RUL."""
    fleet = simulated.fleet
    rows = model.predict(fleet.with_units([replace(unit, life=None) for unit in fleet.units]), history=True)
    failure_time = {unit.id: life + unit.origin for unit, life in zip(fleet.units, simulated.lives, strict=True)}
    rows["true"] = rows["unit"].map(failure_time) - rows["time"]
    return rows[rows["true"] > 0]


def promises(folder, name, seed):
    model = rulfront.select(trained(folder, name, seed))
    cap = model.to_dict()["cap"]
    rows = in_service(SIMULATORS[name](SIZES.get(name, USUAL_SIZE)[1], seed + 500), model)
    covered = rows["true"].clip(upper=cap).between(rows["rul_low"], rows["rul_high"])
    below_cap = rows["rul_low"] < 0.97 * cap
    return [
        model.to_dict()["method"],
        rows["p_fail"].sum() / (rows["true"] <= 0.24 * cap).sum(),
        covered.mean(),
        covered[below_cap].mean() if below_cap.any() else np.nan,
        (rows["true"] >= cap).mean(),
    ]


def verdict(study):
    """Who wins, the saving, and whether a plain `select` says that the sensors add nothing."""
    policy = rulfront.select(study, **COSTS).to_dict()["policy"]
    codes = [found["code"] for found in rulfront.select(study).to_dict()["notices"]]
    return policy["follow"], policy["saving"], "no-better-than-age" in codes


def saving(folder, name, seed):
    return verdict(trained(folder, name, seed, 1500, ["age", "trees"]))


def wear_out_with_noise(folder, seed):
    """Here a fixed age really saves, and a model that reads age can pass for one that reads sensors."""
    rng, fleet = np.random.default_rng(seed), simulators.late_entry(200, seed).fleet
    units = [replace(unit, readings=rng.normal(size=unit.readings.shape)) for unit in fleet.units]
    study = rulfront.run(
        fleet.with_units(units), Path(folder) / f"blind-{seed}", methods=METHODS, workers=0, quiet=True
    )
    return verdict(study)


def fixed_age_cost(lives, age):
    return (REPLACEMENT + (FAILURE - REPLACEMENT) * np.mean(lives <= age)) / np.minimum(lives, age).mean()


def late(folder, seed):
    study, lives = trained(folder, "late_entry", seed), simulators.wear_out(20_000, 77).lives
    model = rulfront.select(study, **COSTS)
    policy, cap = model.to_dict()["policy"], model.to_dict()["cap"]
    best = min(fixed_age_cost(lives, age) for age in np.arange(60.5, 300))

    # The truth: whole lives from new, each pulled a lead time after the work list first says so.
    whole = simulators.wear_out(1500, seed + 500)
    rows = in_service(whole, model)
    ordered = rows[rows["action"] == "replace"].groupby("unit")["time"].min()
    pulls = ordered.reindex([unit.id for unit in whole.fleet.units], fill_value=np.inf).to_numpy() + LEAD
    cost = np.where(pulls >= whole.lives, FAILURE, REPLACEMENT).sum() / np.minimum(pulls, whole.lives).sum()

    recent = [since(unit.until(unit.life - 15), unit.life - 44) for unit in whole.fleet.units[:40]]
    forty = model.predict(whole.fleet.with_units(recent))
    return [
        policy["follow"],
        fixed_age_cost(lives, policy["fixed_age"] or np.inf) / best,
        *policy["saving"],
        1 - cost / best,
        ((forty["rul_low"] <= 15) & (forty["rul_high"] >= 15)).mean(),
        (forty["rul_high"] - forty["rul_low"]).median() / cap,
    ]


def spread(values, shown="{:.2f}"):
    values = pd.Series(values).dropna()
    return f"{shown} ({shown} to {shown})".format(values.mean(), values.min(), values.max()) if len(values) else ""


def main(pool, folder, parts, first):
    def each(function, *arguments, count):
        return [pool.submit(function, folder, *arguments, seed) for seed in range(first, first + count)]

    def results(futures):
        return [future.result() for future in futures]

    if "promises" in parts:
        rows = []
        for name, futures in {name: each(promises, name, count=2) for name in SIMULATORS}.items():
            chosen, ratio, covered, covered_below, at_cap = zip(*results(futures), strict=True)
            shares = [spread(values, "{:.1%}") for values in (covered, covered_below)]
            rows.append([name, ", ".join(chosen), spread(ratio), *shares, f"{np.mean(at_cap):.0%}"])
        header = [
            "Simulator",
            "Selected",
            "Expected / observed",
            "Covered",
            "Where `rul_low` is under the cap",
            "At cap",
        ]
        table("Two fleets each: the mean, and the range", header, rows)
    if "noise" in parts:
        cases = {
            "Rare failures, noise": each(saving, "noise", count=20),
            "Late entry, noise": each(wear_out_with_noise, count=4),
            "Rare failures that give warning": each(saving, "rare_failures", count=2),
        }
        rows = []
        for name, futures in cases.items():
            follows, savings, said = zip(*results(futures), strict=True)
            claimed = [value for value, _, _ in savings if value > 0]
            counts = [follows.count(follow) for follow in ("model", "fixed age", "run to failure")]
            rows.append([name, len(follows), *counts, spread(claimed, "{:.0%}"), sum(said)])
        table(
            "Who wins",
            [
                "Fleets",
                "Count",
                "Model",
                "Fixed age",
                "Run to failure",
                "Saving claimed",
                "Sensors said to add nothing",
            ],
            rows,
        )
    if "late" in parts:
        header = [
            "Follows",
            "Fixed age / true best",
            "Saving",
            "Low",
            "High",
            "True saving",
            "Forty covered",
            "Width / cap",
        ]
        table("Late entry, a fleet a row", header, results(each(late, count=4)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["promises", "noise", "late"])
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--keep", help="a folder to keep the studies in, and to resume from")
    options = parser.parse_args()
    with ProcessPoolExecutor(2, get_context("spawn")) as workers, tempfile.TemporaryDirectory() as scratch:
        main(workers, options.keep or scratch, options.parts, options.first_seed)
