"""Write a study's results.csv and predictions.csv, and yardsticks.csv where it stored yardsticks."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rulfront.metrics import EARLY, LATE
from rulfront.study.folder import Study
from rulfront.study.records import Run, Steps
from rulfront.study.scored_runs import run_predictions, study_scoring
from rulfront.study.scores import Predictions
from rulfront.tables.write import write_csv

RESULTS = ["dataset", "method", "seed", "split", "rmse", "nasa", "n_units", "seconds"]
PREDICTIONS = ["dataset", "method", "seed", "split", "unit", "time", "rul_true", "rul_pred", "cap"]


def write_tables(study: Study) -> None:
    """A failed run has no row: a blank score would be refused, or skipped in silence, by whatever reads the table."""
    table = results_table(study)[RESULTS]
    yardstick = table["method"].isin(study.manifest.yardsticks)
    write_csv(table[~yardstick], study.path / "results.csv")
    if study.manifest.yardsticks:
        write_csv(table[yardstick], study.path / "yardsticks.csv")
    write_csv(predictions_table(study, final_split(study)), study.path / "predictions.csv")


def final_split(study: Study) -> str:
    return "test" if all(entry.test_units for entry in study.manifest.datasets.values()) else "validation"


def results_table(study: Study) -> pd.DataFrame:
    rows = []
    for name, entry in study.manifest.datasets.items():
        for split in ["test", "validation"] if entry.test_units else ["validation"]:
            scoring = study_scoring(entry, split)
            for run, used, track in _tracks(study, name, split, study.steps(name, split)):
                scores = *track.score(scoring, len(used)), len(used), round(run.seconds, 2)
                rows.append(
                    [name, run.method, run.seed, split, *scores, *track.fit_measures(scoring).values(), run.parameters]
                )
    return pd.DataFrame(rows, columns=[*RESULTS, "mae", "r2", "parameters"]).astype({"parameters": "Int64"})


def predictions_table(study: Study, split: str) -> pd.DataFrame:
    entries, parts = study.manifest.datasets, []
    # Extra columns appear only where the fixed ones would not give the study's own scores back.
    weighted = any(_is_weighted(study, name, split) for name in entries)
    rescaled = any(entry.protocol.constants(entry.scale) != (EARLY, LATE) for entry in entries.values())
    extra = ["weight"] * weighted + ["nasa_early", "nasa_late"] * rescaled
    for name, entry in entries.items():
        steps, scoring = study.steps(name, split), study_scoring(entry, split)
        for run, used, track in _tracks(study, name, split, steps):
            if run.method in study.manifest.methods:
                about: dict[str, Any] = {"dataset": name, "method": run.method, "seed": run.seed, "split": split}
                columns = {
                    "unit": np.array(steps.ids, object)[used][track.unit],
                    "time": entry.layout.shown_time(track.age + steps.origin[used][track.unit]),
                    "rul_true": track.true,
                    "rul_pred": track.predicted,
                    "cap": scoring.cap or np.nan,
                    "weight": track.weight,
                    "nasa_early": scoring.early,
                    "nasa_late": scoring.late,
                }
                parts.append(pd.DataFrame(about | columns, columns=PREDICTIONS + extra))
    return pd.concat(parts or [pd.DataFrame(columns=PREDICTIONS)], ignore_index=True)


def _tracks(study: Study, dataset: str, split: str, steps: Steps) -> Iterator[tuple[Run, np.ndarray, Predictions]]:
    """Each finished run, with the positions of the units that it is scored on, and its predictions for them."""
    known = np.unique(steps.unit[steps.weight > 0])
    if study.manifest.datasets[dataset].unscored:
        return
    for run in chain.from_iterable(study.runs(dataset).values()):
        if run and not run.failure:
            used = known if split == "test" else np.intersect1d(known, run.units)
            yield run, used, run_predictions([run], steps, split, used)


def _is_weighted(study: Study, dataset: str, split: str) -> bool:
    """Whether some steps weigh more than others: by a column, for running units, or as a sample of a large fleet."""
    if split == "test":
        return study.manifest.datasets[dataset].protocol.weight is not None
    steps = study.steps(dataset, "validation")
    return not (steps.failed.all() and steps.weight.all())
