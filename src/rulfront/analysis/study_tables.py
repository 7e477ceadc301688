"""Write a study's results.csv, predictions.csv and yardsticks.csv."""

from typing import Any

import numpy as np
import pandas as pd

from rulfront.metrics import CAP
from rulfront.scoring.runs import run_predictions, study_scoring
from rulfront.store.study import Study
from rulfront.tables.write import write_csv

RESULTS = ["dataset", "method", "seed", "split", "rmse", "nasa", "n_units", "seconds"]
PREDICTIONS = ["dataset", "method", "seed", "split", "unit", "time", "rul_true", "rul_pred", "cap"]


def write_tables(study: Study) -> None:
    """A failed run has no row: a blank score would be refused, or skipped in silence, by whatever reads the table."""
    results, predictions = [], []
    entries = study.manifest.datasets
    judged = "test" if all(entry.test_units for entry in entries.values()) else "validation"
    # Extra columns appear only where the fixed ones would not give the study's own scores back.
    weighted = judged == "validation" and any(_is_weighted(study, name) for name in entries)
    extra = ["weight"] * weighted + ["nasa_early", "nasa_late"] * any(entry.cap != CAP for entry in entries.values())
    for name, entry in entries.items():
        runs = [run for stored in study.runs(name).values() for run in stored if run and not run.failure]
        for split in ["test", "validation"] if entry.test_units else ["validation"]:
            steps, scoring = study.steps(name, split), study_scoring(entry, split)
            known = np.unique(steps.unit[steps.weight > 0])
            for run in runs:
                used = known if split == "test" else np.intersect1d(known, run.units)
                track = run_predictions([run], steps, split, used)
                about: dict[str, Any] = {"dataset": name, "method": run.method, "seed": run.seed, "split": split}
                results.append([*about.values(), *track.score(scoring, len(used)), len(used), round(run.seconds, 2)])
                if split == judged and run.method not in study.manifest.yardsticks:
                    columns = {
                        "unit": np.array(steps.ids, object)[used][track.unit],
                        "time": entry.layout.shown_time(track.age + steps.origin[used][track.unit]),
                        "rul_true": track.true,
                        "rul_pred": track.predicted,
                        "cap": entry.cap,
                        "weight": track.weight,
                        "nasa_early": scoring.early,
                        "nasa_late": scoring.late,
                    }
                    predictions.append(pd.DataFrame(about | columns, columns=PREDICTIONS + extra))
    table = pd.DataFrame(results, columns=RESULTS)
    yardstick = table["method"].isin(study.manifest.yardsticks)
    write_csv(table[~yardstick], study.path / "results.csv")
    write_csv(table[yardstick], study.path / "yardsticks.csv")
    write_csv(pd.concat(predictions or [pd.DataFrame(columns=PREDICTIONS)]), study.path / "predictions.csv")


def _is_weighted(study: Study, dataset: str) -> bool:
    """Whether some steps weigh more than others of their unit, for running units or as a sample of a large fleet."""
    steps = study.steps(dataset, "validation")
    return not (steps.failed.all() and steps.weight.all())
