"""A study's stored runs, as predictions and scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from rulfront.phrases import counted, listing
from rulfront.study.folder import Study
from rulfront.study.manifest import DatasetEntry
from rulfront.study.records import Run, Steps
from rulfront.study.scores import Predictions, Scores, Scoring, score_predictions


@dataclass(frozen=True)
class ScoredRuns:
    """One split of one data set. `rules` holds the predictions that a distribution head gives at each `nasa_weight`.

    Stored yardsticks that lack some of the methods' folds are only in `yardstick_scores`, which has every method too,
    on the units that all of them held out. Otherwise that is the same as `scores`.
    """

    steps: Steps
    runs: dict[str, list[Run]]
    scores: Scores
    yardstick_scores: Scores
    rules: dict[str, dict[float, Predictions]]


def score_runs(study: Study, dataset: str, split: str, scoring: Scoring, warnings: list[str]) -> ScoredRuns | None:
    """None where no method has runs to compare."""
    steps = study.steps(dataset, split)
    done = _finished(study, dataset, warnings)
    if not done.keys() & study.manifest.methods:
        return None

    def scored(runs: dict[str, list[Run]], units: np.ndarray) -> Scores:
        tracks = {method: run_predictions(own, steps, split, units) for method, own in runs.items()}
        protocol = {"split": split, "split used for choosing": "validation"}
        return score_predictions(dataset, tracks, [steps.ids[i] for i in units], scoring, protocol)

    known = np.unique(steps.unit[steps.weight > 0])
    held = {method: known if split == "test" else _held_out(own, known) for method, own in done.items()}
    used = _compared_units(study, done, held)
    runs = {method: own for method, own in done.items() if np.isin(used, held[method]).all()}
    if short := [method for method in study.manifest.methods if method in done and method not in runs]:
        warnings.append(f"{dataset}: {listing(short)} is left out of validation, for lack of some folds.")
    if len(used) < len(known):
        warnings.append(
            f"{dataset}: the seeds run hold out only {len(used)} of the {len(known)} units that can be scored."
        )
    scores = scored(runs, used)
    partial = {name: done[name] for name in study.manifest.yardsticks if name in done and name not in runs}
    shared = reduce(np.intersect1d, (held[name] for name in partial), used)
    yardstick_scores = scored(runs | partial, shared) if partial and len(shared) else scores
    rules = {
        method: {weight: run_predictions(own, steps, split, used, rule) for rule, weight in enumerate(own[0].rules)}
        for method, own in runs.items()
        if len(own[0].rules) > 1
    }
    return ScoredRuns(steps, runs, scores, yardstick_scores, rules)


def study_scoring(entry: DatasetEntry, split: str) -> Scoring:
    early, late = entry.protocol.constants(entry.scale)
    return Scoring(entry.cap if entry.protocol.capped else None, early, late, per_unit=split == "validation")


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


def _finished(study: Study, dataset: str, warnings: list[str]) -> dict[str, list[Run]]:
    """The runs that ended well, of the methods and stored yardsticks that have any."""
    stored = study.runs(dataset)
    failed = [run for runs in stored.values() for run in runs if run and run.failure]
    warnings.extend(f"{run} failed, and is in no figure: {run.failure}." for run in failed)
    if missing := study.missing_runs(dataset):
        remedy = "Run it again in a new folder" if study.is_format_1 else "Repeat the `rulfront run` command to resume"
        warnings.append(f"{dataset}: {counted(missing, 'run')} still to do. {remedy}.")
    done = {method: [run for run in runs if run and not run.failure] for method, runs in stored.items()}
    return {method: runs for method, runs in done.items() if runs}


def _held_out(runs: list[Run], known: np.ndarray) -> np.ndarray:
    return np.intersect1d(known, np.concatenate([run.units for run in runs]))


def _compared_units(study: Study, done: dict[str, list[Run]], held: dict[str, np.ndarray]) -> np.ndarray:
    """Every method starts with the same folds, so the whole method with the fewest seeds sets the units compared."""
    methods = [method for method in done if method in study.manifest.methods]
    whole = [held[method] for method in methods if len(done[method]) == len(study.manifest.seeds(method))]
    return min(whole, key=len) if whole else max((held[method] for method in methods), key=len)


def rule_points(rules: dict[float, Predictions], scores: Scores) -> np.ndarray:
    return np.array([track.score(scores.scoring, len(scores.units)) for track in rules.values()])
