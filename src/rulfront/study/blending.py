"""A study's `blend`, made from the other methods' stored runs at no cost in training."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rulfront.array_files import Damaged
from rulfront.predictors.blend import Blend, blend_weights, saved_blend
from rulfront.study.folder import Study
from rulfront.study.records import Run, Steps


def update_blend(study: Study, dataset: str) -> None:
    """Store the runs that are new, or that methods added since have changed."""
    for run in _blend_runs(study, dataset):
        with suppress(Damaged):
            stored = study.run(dataset, Blend.name, run.seed)
            if stored and stored.failure == run.failure and np.array_equal(stored.held_out, run.held_out):
                continue
        study.save_run(run)


def _blend_runs(study: Study, dataset: str) -> list[Run]:
    """Run k blends the others' runs k, with weights from the units that it does not hold out.

    A method that lacks one of the blend's seeds takes no part, and nor do the user's own models: it is their rival.
    """
    steps, cap = study.steps(dataset, "validation"), study.manifest.datasets[dataset].cap
    seeds, members = study.manifest.seeds(Blend.name), {}
    for name, entry in study.manifest.methods.items():
        stored = [] if name == Blend.name or entry.own else [study.run(dataset, name, seed) for seed in seeds]
        finished = [run for run in stored if run and not run.failure]
        if len(finished) == len(seeds):
            members[name] = finished
    if not members:
        return [Run(dataset, Blend.name, seed, 0.0, "no other method has all its runs", True) for seed in seeds]

    errors, unit, weight = _errors(list(members.values()), steps, cap)
    alike, blended = np.isin(list(members), list(study.manifest.networks)), []
    for seed in seeds:
        start, runs = time.perf_counter(), [finished[seed - 1] for finished in members.values()]
        others = ~np.isin(unit, runs[0].units)
        judges = np.unique(unit[others])
        failures = len(np.unique(steps.asset[judges[steps.failed[judges]]]))
        weights = blend_weights(errors[:, others], weight[others], failures, alike)
        run = _mean_run([runs[i] for i in np.flatnonzero(weights)], weights[weights > 0])
        blended.append(replace(run, seconds=run.seconds + time.perf_counter() - start))
    return blended


def _errors(members: list[list[Run]], steps: Steps, cap: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The errors [members, n] at the scored steps of every run, and each one's unit and weight [n]."""
    rows = np.concatenate([steps.rows_of(run.units) for run in members[0]])
    scored = steps.weight[rows] > 0
    predicted = np.array([np.concatenate([run.held_out[0] for run in runs])[scored] for runs in members], float)
    rows = rows[scored]
    return predicted - np.minimum(steps.rul[rows], cap), steps.unit[rows], steps.weight[rows]


def _mean_run(runs: list[Run], weights: np.ndarray) -> Run:
    """Each under its plain decision rule. Its time is that of all the runs in it."""

    def mean(predictions: list[np.ndarray]) -> np.ndarray:
        return np.average(predictions, axis=0, weights=weights).astype(np.float32)

    parts = [(run.method, weight, run.model) for run, weight in zip(runs, weights.tolist(), strict=True) if run.model]
    finals = [(run.method, weight, run.final) for run, weight in zip(runs, weights.tolist(), strict=True) if run.final]
    lives = [run.test_lives[:1] for run in runs if run.test_lives is not None]
    return replace(
        runs[0],
        method=Blend.name,
        seconds=sum(run.seconds for run in runs),
        rules=(0.0,),
        held_out=mean([run.held_out[:1] for run in runs]),
        test=mean([run.test[:1] for run in runs]),
        recent=mean([run.recent[:, :1] for run in runs]) if len(runs[0].recent) else runs[0].recent,
        curves={},
        model=saved_blend(parts),
        parameters=None,
        log_hazards=None,
        final=saved_blend(finals) if finals else None,
        test_lives=mean(lives) if len(lives) == len(runs) else None,
    )
