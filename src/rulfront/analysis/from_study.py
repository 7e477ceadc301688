"""A study as a source."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from rulfront.analysis.request import Request
from rulfront.analysis.scores import Predictions, Scoring, Source, score_predictions
from rulfront.errors import InputError, counted, listing
from rulfront.metrics import NASA_WEIGHTS
from rulfront.store.manifest import YARDSTICKS, DatasetEntry
from rulfront.store.records import Run, Steps
from rulfront.store.study import Study


def read_study(study: Study, request: Request, only: str | None = None) -> Source:
    """Score the study's data sets, or the one named. The validation split opens no test label."""
    request.need_rul_objectives(study.path)
    entries = {name: entry for name, entry in study.manifest.datasets.items() if only in (None, name)}
    untested = [name for name, entry in entries.items() if not entry.test_units]
    split = request.split or ("validation" if untested else "test")
    if split == "test" and untested:
        raise InputError(f"{study.path}: {listing(untested)} has no test units. Use --split validation.")
    source = Source(str(study.path), {}, split=split, study=study, yardsticks=YARDSTICKS)
    for name, entry in entries.items():
        scoring, steps = request.scoring(study_scoring(entry, split)), study.steps(name, split)
        if (scoring.cap or 0) > entry.cap and not steps.failed.all():
            raise InputError(f"{name} has units still running, whose labels are known only up to --cap {entry.cap:g}.")
        source.warnings.extend(f"{name}: {warning}" for warning in entry.warnings)
        runs, used = _comparable(name, study.runs(name), steps, split, source.warnings)
        if not runs.keys() - YARDSTICKS:
            continue
        tracks = {method: run_predictions(done, steps, split, used) for method, done in runs.items()}
        protocol = {"split": split, "split used for choosing": "validation"}
        source.sets[name] = score_predictions(name, tracks, [steps.ids[i] for i in used], scoring, protocol)
        source.rules[name] = {
            method: {w: run_predictions(done, steps, split, used, rule) for rule, w in enumerate(NASA_WEIGHTS)}
            for method, done in runs.items()
            if len(done[0].arrays["held_out"]) > 1
        }
        source.protocol.append(_described(name, entry, scoring))
    if not source.sets:
        raise InputError(f"{study.path}: no method has results to compare. {' '.join(source.warnings[-3:])}")
    source.protocol.extend([*study.manifest.protocol, _trained(study)])
    return source


def study_scoring(entry: DatasetEntry, split: str) -> Scoring:
    return Scoring(entry.cap, entry.scale.early, entry.scale.late, per_unit=split == "validation")


def run_predictions(runs: Sequence[Run], steps: Steps, split: str, used: np.ndarray, rule: int = 0) -> Predictions:
    """The runs' predictions for the steps with known labels of the units at `used`, which they are renumbered by."""
    parts = []
    for run in runs:
        rows = np.flatnonzero(np.isin(steps.unit, run.arrays["units"]) | (split == "test"))
        keep = (steps.weight[rows] > 0) & np.isin(steps.unit[rows], used)
        rows, predicted = rows[keep], run.arrays["test" if split == "test" else "held_out"][rule, keep].astype(float)
        unit, seed = np.searchsorted(used, steps.unit[rows]), np.full(len(rows), run.seed - 1)
        parts.append(Predictions(seed, unit, steps.age[rows], steps.rul[rows], predicted, steps.weight[rows]))
    joined = Predictions(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Predictions)))
    return joined if split == "test" else joined.pooled()


def _comparable(
    name: str, stored: dict[str, list[Run | None]], steps: Steps, split: str, warnings: list[str]
) -> tuple[dict[str, list[Run]], np.ndarray]:
    """The finished runs of the methods that can be compared, and the units that they all share."""
    failed = [run for runs in stored.values() for run in runs if run and run.failure]
    warnings.extend(f"{run} failed, and is in no figure: {run.failure}." for run in failed)
    if missing := sum(run is None for runs in stored.values() for run in runs):
        warnings.append(f"{name}: {counted(missing, 'run')} still to do. Repeat the `rulfront run` command to resume.")
    done = {method: [run for run in runs if run and not run.failure] for method, runs in stored.items()}
    done = {method: runs for method, runs in done.items() if runs}
    known = np.unique(steps.unit[steps.weight > 0])
    if split == "test" or not done:
        return done, known
    held = {method: np.unique(np.concatenate([run.arrays["units"] for run in runs])) for method, runs in done.items()}
    # Every method starts with the same folds, so the whole method with the fewest seeds sets the units compared.
    whole = [held[m] for m in done if len(done[m]) == len(stored[m]) and m not in YARDSTICKS]
    used = np.intersect1d(known, min(whole, key=len) if whole else max(held.values(), key=len))
    if short := [method for method in done if not np.isin(used, held[method]).all()]:
        warnings.append(f"{name}: {listing(short)} is left out of validation, for lack of some folds.")
    if len(used) < len(known):
        warnings.append(
            f"{name}: the seeds run hold out only {len(used)} of the {len(known)} units that can be scored."
        )
    return {method: runs for method, runs in done.items() if method not in short}, used


def _described(name: str, entry: DatasetEntry, scoring: Scoring) -> str:
    return (
        f"{name}: {entry.units:,} training units ({entry.failed:,} failed) in {entry.folds} folds, "
        f"{counted(entry.test_units, 'test unit')}. Labels capped at {scoring.cap:g} {entry.layout.time_unit}; NASA "
        f"constants {scoring.early:.4g} early and {scoring.late:.4g} late.{' The data is simulated.' * entry.simulated}"
    )


def _trained(study: Study) -> str:
    entries = study.manifest.methods.values()
    seeds, epochs = sorted({e.seeds for e in entries}), sorted({e.settings["epochs"] for e in entries})
    return f"Backbone: {study.manifest.backbone}. Epochs: {listing(epochs)}. Seeds: {listing(seeds)}."
