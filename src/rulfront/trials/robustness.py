"""How each method's scores change when the readings that it forecasts from are faulty. Nothing is retrained."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rich.console import Console

from rulfront.decision.model_file import restore
from rulfront.errors import Diverged, InputError
from rulfront.features.normaliser import Normaliser
from rulfront.fleet.fleet import Fleet
from rulfront.phrases import listing, printable
from rulfront.readers.dataset import Dataset
from rulfront.scoring.runs import run_predictions, score_runs, study_scoring
from rulfront.scoring.scores import Scores
from rulfront.store.records import Run, Steps
from rulfront.store.study import Study

# From a unit's readings, each sensor's spread in training, and the sensor whose turn it is to fail.
Fault = Callable[[np.ndarray, np.ndarray, int, np.random.Generator], np.ndarray]
NO_FAULT = "none"


def _noisy(size: float, readings: np.ndarray, spread: np.ndarray, _: int, rng: np.random.Generator) -> np.ndarray:
    return readings + size * spread * rng.standard_normal(readings.shape)


def _gappy(share: float, readings: np.ndarray, _: np.ndarray, __: int, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(readings.shape) < share, np.nan, readings)


def _dead(stuck: bool, readings: np.ndarray, _: np.ndarray, sensor: int, __: np.random.Generator) -> np.ndarray:
    changed = readings.copy()
    changed[:, sensor] = readings[0, sensor] if stuck else np.nan
    return changed


FAULTS: dict[str, Fault] = {
    "noise of 0.25 sd": partial(_noisy, 0.25),
    "noise of 1 sd": partial(_noisy, 1.0),
    "20% missing": partial(_gappy, 0.2),
    "50% missing": partial(_gappy, 0.5),
    "one sensor silent": partial(_dead, False),
    "one sensor stuck": partial(_dead, True),
}


def note_robustness(study: Study, dataset: Dataset, own: Sequence[object], console: Console) -> None:
    """Try the faults on each method that the study has no figures for, and record them."""
    entry, split = study.manifest.datasets[dataset.name], "test" if dataset.test else "validation"
    scoring = study_scoring(entry, split)
    scored = score_runs(study, dataset.name, split, scoring, [])
    if scored is None:
        return
    steps, noted = scored.steps, study.notes("robustness").get(dataset.name, {"rows": []})
    used, trial = np.flatnonzero(np.isin(steps.ids, scored.scores.units)), _Trial(study, dataset, steps, own)
    rows: list[dict[str, Any]] = []
    skipped = []
    for method in filter(study.manifest.methods.get, scored.runs):
        runs = scored.runs[method]
        about = {"method": method, "split": split, "seeds": len(runs), "n_units": len(used)}
        if kept := [
            row for row in noted["rows"] if about.items() <= row.items() and _is_current(noted, method, scored.scores)
        ]:
            rows += kept
            continue
        console.print(printable(f"{dataset.name}: trying {method} on faulty readings."))
        try:
            by_run = [trial.under_faults(run) for run in runs]
        except (InputError, Diverged):
            skipped.append(method)
            continue
        for fault, faulty in zip([NO_FAULT, *FAULTS], [runs, *zip(*by_run, strict=True)], strict=True):
            rmse, nasa = run_predictions(faulty, steps, split, used).score(scoring, len(used)).tolist()
            rows.append({"method": method, "fault": fault, "rmse": rmse, "nasa": nasa} | about)
    if skipped:
        console.print(printable(f"Warning: {listing(skipped)} could not be loaded again, and was not tried on faults."))
    study.save_note("robustness", dataset.name, {"rows": rows})


def _is_current(noted: dict[str, Any], method: str, scores: Scores) -> bool:
    """A blend changes as methods are added."""
    clean = next(row["rmse"] for row in noted["rows"] if (row["method"], row["fault"]) == (method, NO_FAULT))
    return bool(np.isclose(clean, scores.values[scores.methods.index(method), 0]))


class _Trial:
    def __init__(self, study: Study, dataset: Dataset, steps: Steps, own: Sequence[object]) -> None:
        self.study, self.dataset, self.steps, self.own = study, dataset, steps, own
        normaliser = Normaliser.fit(dataset.train)
        settings, z, condition = normaliser.unclipped(dataset.train)
        # Within an operating condition, which can move a sensor far more than wear does.
        around_usual = dataset.train.stacked("readings") - normaliser.readings_at(settings, condition, np.zeros_like(z))
        self.spread = np.nan_to_num(np.nanstd(around_usual, axis=0)) * normaliser.scale.any(axis=0)

    def under_faults(self, run: Run) -> list[Run]:
        """The run, with the predictions that it makes under each fault."""
        stored = self.study.run(run.dataset, run.method, run.seed)
        if stored is None or stored.model is None:
            raise InputError(f"{run} was not saved.")
        fitted, found = restore(stored.model, self.own), []
        for fault in FAULTS.values():
            if self.dataset.test:
                rul = fitted.predict(
                    self._faulty(self.dataset.test, fault, run.seed), self.dataset.problem.test_steps
                ).rul
                found.append(replace(run, test=rul[None]))
            else:
                rul = np.zeros(run.held_out.shape[1])
                wanted = np.flatnonzero(self.steps.weight[np.isin(self.steps.unit, run.units)])
                rul[wanted] = fitted.predict(
                    self._faulty(self.dataset.train.take(run.units), fault, run.seed), wanted
                ).rul
                found.append(replace(run, held_out=rul[None]))
        return found

    def _faulty(self, fleet: Fleet, fault: Fault, seed: int) -> Fleet:
        """Every method meets the same faults. The sensors that vary take turns to be the dead one."""
        rng, varying = (
            np.random.default_rng(seed),
            np.flatnonzero(self.spread if self.spread.any() else self.spread + 1),
        )
        turns = varying[(np.arange(len(fleet)) + seed) % len(varying)].tolist()
        units = zip(fleet.units, turns, strict=True)
        return replace(
            fleet, units=[replace(unit, readings=fault(unit.readings, self.spread, turn, rng)) for unit, turn in units]
        )
