"""How each method's scores change when the readings that it forecasts from are faulty. Nothing is retrained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rulfront.errors import Diverged, InputError
from rulfront.features.normaliser import Normaliser
from rulfront.features.scan import Scan
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.dataset import Dataset
from rulfront.notices import notice
from rulfront.predictors.contract import WHY_UNSAVED
from rulfront.predictors.kinds import restore
from rulfront.progress import ProgressCallback
from rulfront.study.folder import Study
from rulfront.study.records import Run
from rulfront.study.scored_runs import ScoredRuns, run_predictions, score_runs, study_scoring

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


def note_robustness(study: Study, dataset: Dataset, own: Sequence[object], progress: ProgressCallback) -> None:
    """Try the faults on each method that the study has no current figures for, and record them."""
    split = "test" if dataset.test else "validation"
    scored = score_runs(study, dataset.name, split, study_scoring(study.manifest.datasets[dataset.name], split), [])
    if scored is None:
        return
    trial, rows = _Trial(study, dataset, split, scored, own), list[dict[str, Any]]()
    noted = study.notes("robustness").get(dataset.name, {"rows": []})["rows"]
    for method, (rmse, _) in zip(scored.scores.methods, scored.scores.values, strict=True):
        earlier = [row for row in noted if row["method"] == method]
        # More seeds change the score with no fault, and so do more methods for a blend.
        if earlier and np.isclose(earlier[0]["rmse"], rmse):
            rows += earlier
        elif method in study.manifest.methods:
            progress(notice("trying-faults", dataset.name, method=method))
            try:
                rows += trial.rows(method)
            except (InputError, Diverged) as error:
                progress(notice("faults-not-tried", method, reason=str(error)))
    study.save_note("robustness", dataset.name, {"rows": rows})


@dataclass(frozen=True)
class _Trial:
    study: Study
    dataset: Dataset
    split: str
    scored: ScoredRuns
    own: Sequence[object]

    def rows(self, method: str) -> list[dict[str, Any]]:
        runs, steps, scores = self.scored.runs[method], self.scored.steps, self.scored.scores
        used, rows = np.flatnonzero(np.isin(steps.ids, scores.units)), []
        by_fault = zip(*map(self._under_faults, runs), strict=True)
        for fault, faulty in zip([NO_FAULT, *FAULTS], [runs, *by_fault], strict=True):
            rmse, nasa = run_predictions(faulty, steps, self.split, used).score(scores.scoring, len(used)).tolist()
            rows.append({"method": method, "fault": fault, "split": self.split, "rmse": rmse, "nasa": nasa})
        return rows

    @cached_property
    def _spread(self) -> np.ndarray:
        """Each sensor's, within an operating condition: that can move a sensor far more than wear does."""
        train = self.dataset.train
        normaliser = Normaliser.fit(train)
        settings, z, condition = normaliser.unclipped(Scan(train))
        around_usual = train.readings - normaliser.readings_at(settings, condition, np.zeros_like(z))
        return np.nan_to_num(np.nanstd(around_usual, axis=0)) * normaliser.scale.any(axis=0)

    def _under_faults(self, run: Run) -> list[Run]:
        """The run, with the predictions that it makes under each fault."""
        stored = self.study.run(run.dataset, run.method, run.seed)
        model = None if stored is None else stored.served if self.dataset.test else stored.model
        if model is None:
            raise InputError(f"{WHY_UNSAVED}.")
        fitted = restore(model, self.own)

        def predicted(fleet: Fleet, steps: np.ndarray) -> list[np.ndarray]:
            return [fitted.predict(self._faulty(fleet, fault, run.seed), steps).rul for fault in FAULTS.values()]

        if self.dataset.test:
            return [
                replace(run, test=rul[None]) for rul in predicted(self.dataset.test, self.dataset.problem.test_steps)
            ]
        scored = np.flatnonzero(self.scored.steps.weight[np.isin(self.scored.steps.unit, run.units)])
        ruls = np.zeros((len(FAULTS), run.held_out.shape[1]))
        ruls[:, scored] = predicted(self.dataset.train.take(run.units), scored)
        return [replace(run, held_out=rul[None]) for rul in ruls]

    def _faulty(self, fleet: Fleet, fault: Fault, seed: int) -> Fleet:
        """Every method meets the same faults. The sensors that vary take turns to be the dead one."""
        rng, units = np.random.default_rng(seed), []
        varying = np.flatnonzero(self._spread).tolist() or [0]
        for position, unit in enumerate(fleet.units):
            dead = varying[(position + seed) % len(varying)]
            units.append(replace(unit, readings=fault(unit.readings, self._spread, dead, rng)))
        return fleet.with_units(units)
