"""Intervals, failure probabilities, replacement cost and ONNX on C-MAPSS. Usage: decisions.py STUDY"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from common import SUBSETS, table

import rulfront
from rulfront.policy.candidates import HeldOut
from rulfront.study.folder import Study
from rulfront.survival.calibration import Calibration, interval


def cross_calibrated(study, subset, method):
    """Each fold's held-out steps, with intervals and chances calibrated on the other folds' units."""
    held_out, parts = HeldOut.of(study, subset), []
    steps, _ = held_out.outcomes(method)
    for run in held_out.candidates[method].runs:
        held = np.isin(steps.asset, held_out.steps.asset[run.units])
        rest, own = Calibration.fit(steps.take(~held), [], 125), steps.take(held)
        low, high = interval(rest, own.predicted, own.history, 0.9)
        columns = {"true": own.remaining, "weight": own.weight, "rul_low": low, "rul_high": high}
        parts.append(pd.DataFrame(columns | {"p_fail": rest.failure_chance(own.predicted, own.history, 30)}))
    return pd.concat(parts).query("true > 0")


def coverage(name, steps):
    label = steps["true"].clip(upper=125)
    inside = label.between(steps["rul_low"], steps["rul_high"])
    stages = label >= 0, label <= 50, label.between(51, 100), label.between(101, 124), label == 125
    shares = [f"{np.average(inside[rows], weights=steps['weight'][rows]):.1%}" for rows in stages]
    return [
        name,
        *shares,
        *(np.average((steps["rul_high"] - steps["rul_low"])[r], weights=steps["weight"][r]) for r in stages[:2]),
    ]


def onnx_gap(model, data):
    """The largest difference at lengths 1, 37 and 500, on the longest training unit."""
    unit = max(data.train.units, key=len)
    with tempfile.TemporaryDirectory() as folder:
        model.export(Path(folder) / "model.onnx")
        session = onnxruntime.InferenceSession(Path(folder) / "model.onnx")
    gaps = []
    for part in (unit.until(length) for length in (1, 37, 500)):
        found = np.ravel(session.run(None, {"readings": np.c_[part.settings, part.readings], "age": part.age}))
        fleet = rulfront.Fleet([part], data.train.sensors, data.train.settings)
        gaps.append(np.abs(found - model.predict(fleet).loc[0, ["rul", "rul_low", "rul_high"]]).max())
    return max(gaps)


if __name__ == "__main__":
    study, held, test, costs = Study.open(sys.argv[1]), [], [], []
    for subset in SUBSETS:
        model, data = rulfront.select(study, dataset=subset), rulfront.load(f"cmapss:{subset}")
        held.append(cross_calibrated(study, subset, model.to_dict()["method"]))
        work = model.predict(data).set_index("unit").loc[[unit.id for unit in data.test.units]]
        test.append(work.assign(true=data.test_rul, weight=1.0))
        chosen = rulfront.select(study, dataset=subset, failure_cost=10, replacement_cost=1, lead_time=5).to_dict()
        rule, age, _, perfect = chosen["policy"]["policies"].values()
        ratios = [row["cost"][0] / perfect["cost"][0] for row in (rule, age)]
        costs.append([subset, chosen["method"], chosen["policy"]["threshold"], f"{rule['failures'][0]:.1%}", *ratios])
    held, test = pd.concat(held, ignore_index=True), pd.concat(test, ignore_index=True)
    header = ["Units", "All", "RUL to 50", "51 to 100", "101 to 124", "At the cap", "Width", "Width, RUL to 50"]
    table("Coverage of 90% intervals", header, [coverage("Held out", held), coverage("Test", test)])
    bins = held.groupby(pd.cut(held["p_fail"], [0, 0.02, 0.2, 0.4, 0.6, 0.8, 0.98, 1], include_lowest=True))
    shares = [
        [f"{np.average(v, weights=rows['weight']):.1%}" for v in (rows["p_fail"], rows["true"] <= 30)]
        for _, rows in bins
    ]
    stated, seen = zip(*shares, strict=True)
    table("Failing within 30 cycles, on held-out units", ["Stated", *stated], [["Observed", *seen]])
    costs.append(["Mean", "", "", "", *np.mean([row[-2:] for row in costs], axis=0)])
    table(
        "Cost over perfect foresight", ["Subset", "Selected", "Threshold", "Failures", "Rule", "Best fixed age"], costs
    )
    print(f"\nONNX differs from the FD004 model by at most {onnx_gap(model, data):.1e} cycles.")
