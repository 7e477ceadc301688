"""A study's stored runs, as predictions and scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulfront.phrases import counted, listing
from rulfront.study.folder import Study
from rulfront.study.manifest import DatasetEntry
from rulfront.study.records import Run, Steps
from rulfront.study.scores import Predictions, Scores, Scoring, score_predictions


@dataclass(frozen=True)
class ScoredRuns:
    """One split of one data set. `rules` holds the predictions that a distribution head gives at each `nasa_weight`."""

    steps: Steps
    runs: dict[str, list[Run]]
    scores: Scores
    rules: dict[str, dict[float, Predictions]]


def score_runs(study: Study, dataset: str, split: str, scoring: Scoring, warnings: list[str]) -> ScoredRuns | None:
    """None where no method has runs to compare."""
    steps = study.steps(dataset, split)
    runs, used = _comparable(dataset, study, steps, split, warnings)
    if not runs.keys() & study.manifest.methods:
        return None
    tracks = {method: run_predictions(done, steps, split, used) for method, done in runs.items()}
    protocol = {"split": split, "split used for choosing": "validation"}
    scores = score_predictions(dataset, tracks, [steps.ids[i] for i in used], scoring, protocol)
    rules = {
        method: {weight: run_predictions(done, steps, split, used, rule) for rule, weight in enumerate(done[0].rules)}
        for method, done in runs.items()
        if len(done[0].rules) > 1
    }
    return ScoredRuns(steps, runs, scores, rules)


def study_scoring(entry: DatasetEntry, split: str) -> Scoring:
    return Scoring(entry.cap, entry.scale.early, entry.scale.late, per_unit=split == "validation")


def run_predictions(runs: Sequence[Run], steps: Steps, split: str, used: np.ndarray, rule: int = 0) -> Predictions:
    """The runs' predictions for the steps with known labels of the units at `used`, which they are renumbered by."""
    parts, position = [], np.full(len(steps.ids), -1)
    position[used] = np.arange(len(used))
    for run in runs:
        rows = np.arange(len(steps.unit)) if split == "test" else steps.rows_of(run.units)
        keep = (steps.weight[rows] > 0) & (position[steps.unit[rows]] >= 0)
        rows, predicted = rows[keep], (run.test if split == "test" else run.held_out)[rule][keep].astype(float)
        unit, seed = position[steps.unit[rows]], np.full(len(rows), run.seed - 1)
        parts.append((seed, unit, steps.age[rows], steps.rul[rows], predicted, steps.weight[rows]))
    joined = Predictions(*map(np.concatenate, zip(*parts, strict=True)))
    return joined if split == "test" else joined.pooled()


def _comparable(
    name: str, study: Study, steps: Steps, split: str, warnings: list[str]
) -> tuple[dict[str, list[Run]], np.ndarray]:
    """The finished runs of the methods that can be compared, and the units that they all share."""
    stored = study.runs(name)
    failed = [run for runs in stored.values() for run in runs if run and run.failure]
    warnings.extend(f"{run} failed, and is in no figure: {run.failure}." for run in failed)
    if missing := sum(run is None for runs in stored.values() for run in runs):
        warnings.append(f"{name}: {counted(missing, 'run')} still to do. Repeat the `rulfront run` command to resume.")
    done = {method: [run for run in runs if run and not run.failure] for method, runs in stored.items()}
    done = {method: runs for method, runs in done.items() if runs}
    known = np.unique(steps.unit[steps.weight > 0])
    if split == "test" or not done:
        return done, known
    held = {method: np.unique(np.concatenate([run.units for run in runs])) for method, runs in done.items()}
    # Every method starts with the same folds, so the whole method with the fewest seeds sets the units compared.
    whole = [held[m] for m in done if len(done[m]) == len(stored[m]) and m in study.manifest.methods]
    used = np.intersect1d(known, min(whole, key=len) if whole else max(held.values(), key=len))
    if short := [method for method in done if not np.isin(used, held[method]).all()]:
        warnings.append(f"{name}: {listing(short)} is left out of validation, for lack of some folds.")
    if len(used) < len(known):
        warnings.append(
            f"{name}: the seeds run hold out only {len(used)} of the {len(known)} units that can be scored."
        )
    return {method: runs for method, runs in done.items() if method not in short}, used


def rule_points(rules: dict[float, Predictions], scores: Scores) -> np.ndarray:
    return np.array([track.score(scores.scoring, len(scores.units)) for track in rules.values()])
