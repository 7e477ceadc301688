"""The C-MAPSS comparison: the selected models' scores, and what the methods show.

Usage: python benchmarks/cmapss.py FOLDER [--publish]

--publish also trains the windowed baselines, rewrites the package's reference `measured`, and gives a reference point
to any subset that has none.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import BANDS, NINE, SUBSETS, cover_by_band, measure, table

import rulfront
from rulfront.metrics import nasa_cost
from rulfront.pareto import default_reference

REFERENCES = Path(rulfront.__file__).parent / "analysis" / "references"
STAGES = {
    "0 to 30": (0, 30),
    "31 to 80": (31, 80),
    "81 to 100": (81, 100),
    "101 to 124": (101, 124),
    "At the cap": (125, 125),
}


def selected(study):
    """The model that `select` picks at the even weight, scored once on the test units."""
    rows, errors, steps, rng = [], [], {}, np.random.default_rng(0)
    for subset in SUBSETS:
        model, data = rulfront.select(study, dataset=subset), rulfront.load(f"cmapss:{subset}")
        predicted = model.predict(data).set_index("unit")["rul"][[unit.id for unit in data.test.units]].to_numpy()
        error, card = predicted - np.minimum(data.test_rul, 125), model.to_dict()
        draws = np.r_[[error], rng.choice(error, (10_000, len(error)))]
        errors.append([np.sqrt((draws**2).mean(axis=1)), nasa_cost(draws).sum(axis=1)])
        work = model.predict(data, history=True)
        ends = pd.Series(data.test.ends + data.test_rul, data.test.ids)
        steps[subset] = work.assign(label=np.minimum(work["unit"].map(ends) - work["time"], 125), weight=1.0)
        raw = rulfront.rmse(data.test_rul, predicted)
        rows.append([subset, card["method"], card["validation"]["rmse"], *shown(*errors[-1]), raw])
    total = np.sum(errors, axis=0)
    rows.append(["Mean; NASA summed", "", np.mean([r[2] for r in rows]), *shown(total[0] / 4, total[1]), ""])
    header = ["Subset", "Selected", "Validation RMSE", "Test RMSE (95%)", "Test NASA (95%)", "RMSE, raw labels"]
    table("The selected model", header, rows)
    steps["Pooled"] = pd.concat(steps.values(), ignore_index=True)
    covers = [[name, *cover_by_band(work, 125)] for name, work in steps.items()]
    table("Cover at every step of the test units, by predicted RUL", ["Subset", *BANDS], covers)
    covers = [[name, *cover_by_stage(work)] for name, work in steps.items()]
    table("The same, by true RUL", ["Subset", *STAGES], covers)


def cover_by_stage(work):
    covered = work["label"].between(work["rul_low"] - 1e-6, work["rul_high"] + 1e-6)
    return [f"{covered[work['label'].between(*ends)].mean():.1%}" for ends in STAGES.values()]


def shown(rmse, nasa):
    def interval(draws, digits):
        low, high = np.quantile(draws[1:], [0.025, 0.975])
        return f"{draws[0]:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

    return interval(rmse, 2), interval(nasa, 0)


def methods(folder):
    for split in ("test", "validation"):
        analysis = rulfront.analyse(folder / "default", split=split)
        sets = analysis.to_dict()["datasets"]
        rows = [
            [name, *(pair(found["methods"][name], name in found["front"]) for found in sets.values())]
            for name in sets["mean"]["methods"]
        ]
        table(f"RMSE / NASA on {split}; bold is on the front", ["Method", *sets], rows)
        print("", *analysis.summary(), sep="\n")
    rows = []
    for method in ("gaba", "grace", "amnl"):
        sets = rulfront.analyse(folder / "default", compare=[method, "baseline"]).to_dict()["datasets"]
        rows.append([method, *(against_baseline(found, method) for found in sets.values())])
    table("Against baseline on test, as a single pair: RMSE / NASA", ["Method", *sets], rows)


def pair(scores, bold=False):
    text = f"{scores['rmse']:.2f} / {scores['nasa']:.{0 if scores['nasa'] > 50 else 2}f}"
    return f"**{text}**" if bold else text


def against_baseline(found, method):
    change, supported = found["comparison"]["change"], found["comparison"]["evidence"] == "supported"
    marks = ", supported" * supported + ", beyond shift" * found["methods"][method]["beats_shift"]
    return f"{change['rmse']:+.1f}% / {change['nasa']:+.1f}%{marks}"


def reference_rows(study):
    results = pd.read_csv(study / "results.csv").query("split == 'test'").drop(columns="seconds")
    inputs = {name: ",".join(entry.inputs) for name, entry in rulfront.load_study(study).manifest.methods.items()}
    return results.assign(cap=125, chosen_on="validation", inputs=results["method"].map(inputs)).round(4)


def publish(study, baselines):
    results = pd.concat([reference_rows(study), reference_rows(baselines)])
    results.to_csv(REFERENCES / "measured.csv", index=False)
    file = REFERENCES / "reference_points.json"
    # Beyond the trees too, so that a weaker method's study still has a volume.
    results = results[results["method"].isin([*NINE, "survival", "trees"])]
    means = results.groupby(["dataset", "method"])[["rmse", "nasa"]].mean()
    points = {s: [float(f"{v:.2g}") for v in 1.5 * default_reference(means.loc[s])] for s in SUBSETS}
    file.write_text(json.dumps(points | json.loads(file.read_text())) + "\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    measure("run", "cmapss", "-o", folder / "default")
    selected(folder / "default")
    methods(folder)
    if "--publish" in sys.argv:
        measure("run", "cmapss", "-o", folder / "windowed", "--methods", "cnn,lstm")
        publish(folder / "default", folder / "windowed")
