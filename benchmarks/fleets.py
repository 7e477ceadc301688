"""Accuracy on C-MAPSS training units made to look like a user's fleet: rewritten, blanked, cut short, begun late."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from common import table

import rulfront
from rulfront.datasets.simulators import since
from rulfront.fleet.splitters import AssetFold
from rulfront.fleet.weights import validation_weights
from rulfront.study.methods import NetworkOptions, predictors_for


def validation_rmse(data, **options):
    with tempfile.TemporaryDirectory() as study:
        rulfront.run(data, study, methods=["baseline"], workers=0, quiet=True, **options)
        return rulfront.analyse(study, split="validation").table()["rmse"][0]


def rewritten(folder):
    fleet, rng = rulfront.load("cmapss:FD002").train, np.random.default_rng(0)
    settings, sensors = ["Höhe", "Mach", "Hebel"], [f"Kanal {i}" for i in range(21)]
    frame = pd.DataFrame(np.c_[fleet.stacked("settings"), fleet.stacked("readings")], columns=settings + sensors)
    frame["Anlage"] = np.repeat([f"TW-{unit.id:0>3}" for unit in fleet.units], fleet.lengths)
    frame["Stunden"], frame["Ausfall"] = 100 * fleet.stacked("age"), np.where(fleet.stacked("remaining"), "nein", "ja")
    native = validation_rmse(fleet)
    rows = [["Native", native, ""]]
    cases = {
        "Shuffled semicolon table, hours x 100": [],
        "20% of readings blank": sensors,
        "20% of settings blank too": settings + sensors,
    }
    for name, columns in cases.items():
        scores = []
        for _ in range(3 if columns == sensors else 1):
            copy = frame.assign(**{column: frame[column].mask(rng.random(len(frame)) < 0.2) for column in columns})
            copy.sample(frac=1, random_state=0).to_csv(folder / "fleet.csv", sep=";", decimal=",", index=False)
            options = {"unit": "Anlage", "time": "Stunden", "event": "Ausfall", "settings": settings}
            scores.append(validation_rmse(folder / "fleet.csv", **options) / 100)
        rows.append([name, np.mean(scores), ", ".join(f"{score / native - 1:+.1%}" for score in scores)])
    table("FD002, `baseline`", ["Form", "Validation RMSE", "Change, by draw"], rows)


def tracks(seen, full, method="survival", *, drop=False):
    """Train on `seen`, fold by fold, and predict every step of the held-out units' `full` records."""
    predicted, (predictor,) = (
        np.empty(full.lengths.sum()),
        predictors_for([method], NetworkOptions("life", None, None, "cpu")),
    )
    for seed in range(1, 6):
        split = AssetFold(seed).split(seen)
        train = split.train.take(np.flatnonzero(split.train.failed)) if drop else split.train
        fitted = predictor.fit(train, 125, np.random.default_rng(seed))
        rows = np.repeat(np.isin(np.arange(len(full)), split.units), full.lengths)
        predicted[rows] = fitted.predict(full.take(split.units)).rul
    return (predicted - np.minimum(full.stacked("remaining"), 125)) ** 2


def rmse(squares, weights):
    return float(np.sqrt(np.average(squares, weights=weights)))


def cut_short(oldest, draw):
    torch.set_num_threads(1)
    full, rng = rulfront.load("cmapss:FD004").train, np.random.default_rng(draw)
    seen = full.with_units([unit.until(rng.integers(60, oldest + 1)) for unit in full.units])
    squares, whole = tracks(seen, full), validation_weights(full, 125)
    visible, weights = squares[full.stacked("age") <= np.repeat(seen.ends, full.lengths)], validation_weights(seen, 125)
    others = [rmse(tracks(seen, full, m, drop=True), whole) for m in ("survival", "baseline")]
    return [
        100 * (1 - seen.failed.mean()),
        rmse(squares, whole),
        *others,
        rmse(visible, weights),
        rmse(visible, weights > 0),
    ]


def begun_late():
    """Each record loses a random part of its first half. The steps that remain are scored, in both forms."""
    full, rng, rows = rulfront.load("cmapss:FD002").train, np.random.default_rng(0), []
    starts = (rng.uniform(0, 0.5, len(full)) * full.lengths).astype(int)
    kept = full.stacked("age") > np.repeat(starts, full.lengths)
    weights = np.repeat(1 / (full.lengths - starts), full.lengths - starts)
    rows.append(["Whole records", rmse(tracks(full, full)[kept], weights), ""])
    for name, known in (("Begun late, age known", True), ("Begun late, age unknown", False)):
        units = [replace(since(u, u.age[s]), age_known=known) for u, s in zip(full.units, starts, strict=True)]
        late = full.with_units(units)
        rows.append([name, rmse(tracks(late, late), weights), blended(late) if known else ""])
    table("FD002 begun late", ["Records", "RMSE of `survival`", "Of `blend`"], rows)


def blended(fleet):
    methods = ["baseline", "survival", "trees", "forest", "kernel", "similarity", "blend"]
    with tempfile.TemporaryDirectory() as study:
        rulfront.run(fleet, study, methods=methods, cap=125, workers=0, quiet=True)
        return rulfront.select(study, method="blend").to_dict()["validation"]["rmse"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, tempfile.TemporaryDirectory() as scratch:
        harsh = pool.map(cut_short, [260] * 3, range(3))
        rewritten(Path(scratch))
        begun_late()
        mild = [cut_short(500, 0), pool.submit(cut_short, 500, 1), cut_short(500, 2)]
        mild[1] = mild[1].result()
        rows = [[name, *np.mean(list(draws), axis=0)] for name, draws in (("60 to 260", harsh), ("60 to 500", mild))]
    header = [
        "Seen until",
        "% running",
        "`survival`",
        "Running units dropped",
        "Dropped, `baseline`",
        "Its validation figure",
        "Known labels, unweighted",
    ]
    table("FD004 cut short: RMSE on the held-out units' full lives, mean of three draws", header, rows)
