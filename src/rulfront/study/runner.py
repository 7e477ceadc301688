"""Bring a study up to date: do the runs that it lacks, storing each as it finishes."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from rulfront.array_files import Damaged
from rulfront.executors import Cluster
from rulfront.features.normal_fit import Watching
from rulfront.features.usual import Usual
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import asset_numbers, rests_on_limit
from rulfront.fleet.weights import thinned, validation_weights
from rulfront.ingest.dataset import Dataset
from rulfront.notices import notice
from rulfront.predictors.blend import Blend
from rulfront.predictors.contract import Predictor
from rulfront.progress import Count, ProgressCallback
from rulfront.study.blending import update_blend
from rulfront.study.dispatch import execute
from rulfront.study.folder import Study
from rulfront.study.job import PlannedRun
from rulfront.study.records import TEST_LIVES, Steps
from rulfront.study.simulated_outcomes import simulate_outcomes


def complete(
    study: Study,
    datasets: Sequence[Dataset],
    predictors: Sequence[Predictor],
    seeds: int,
    *,
    workers: int | None,
    cluster: Cluster | None,
    progress: ProgressCallback,
) -> None:
    # Beside two or more other methods, the blend is made from their runs.
    built_in = [name for name, entry in study.manifest.methods.items() if not entry.own]
    blends_runs = Blend.name in built_in and len(built_in) > 2
    trained = [predictor for predictor in predictors if not (blends_runs and isinstance(predictor, Blend))]
    planned = []
    for dataset in datasets:
        _set_up(study, dataset)
        for seed in range(1, seeds + 1):
            planned += [PlannedRun(dataset.name, predictor, seed, study.manifest.refit) for predictor in trained]
    jobs = [job for job in planned if not _settled(study, job)]
    if len(jobs) < len(planned):
        progress(notice("runs-kept", study.path, kept=len(planned) - len(jobs), planned=len(planned)))
    if jobs:
        progress(notice("runs-to-do", count=len(jobs)))
        progress(Count("run", 0, len(jobs)))
        with closing(execute({dataset.name: dataset.problem for dataset in datasets}, jobs, workers, cluster)) as runs:
            for done, run in enumerate(runs, 1):
                study.save_run(run)
                if run.failure:
                    progress(notice("run-failed", run, reason=run.failure))
                progress(Count("run", done, len(jobs)))
    for dataset in datasets:
        if blends_runs:
            update_blend(study, dataset.name)
        if rests_on_limit(dataset.train):
            study.save_simulated_outcomes(dataset.name, simulate_outcomes(study, dataset))


def _set_up(study: Study, dataset: Dataset) -> None:
    """Store what the study keeps of a data set."""
    train, cap = dataset.train, dataset.problem.scale.cap
    weights = np.zeros(len(train.age)) if rests_on_limit(train) else thinned(validation_weights(train, cap), train, cap)
    watched = 0 if dataset.layout.life_table else len(dataset.layout.table_sensors)
    watching = Watching(watched, dataset.layout.day, finds_stops=not dataset.layout.running_when)
    study.save_usual_readings(dataset.name, Usual.fit(train, cap, watching))
    for split, steps in _labelled_steps(dataset, weights).items():
        study.save_steps(dataset.name, split, steps)


def _settled(study: Study, job: PlannedRun) -> bool:
    try:
        run = study.run(job.dataset, job.predictor.name, job.seed)
    except Damaged:
        return False
    return run is not None and not run.retry


def _labelled_steps(dataset: Dataset, weights: np.ndarray) -> dict[str, Steps]:
    """The steps of each split, with their labels."""
    train, test, chosen = dataset.train, dataset.test, dataset.problem.test_steps
    alarms = np.flatnonzero(train.readings[:, -1] == 1) if dataset.layout.rule else np.empty(0, int)
    splits = {"validation": replace(_steps(train, slice(None), train.remaining, weights), alarms=alarms)}
    if test is not None:
        ended = test.but(failure_ages=test.ends + dataset.last_labels)
        shown = dataset.problem.shown_test_steps
        splits["test"] = _steps(ended, chosen, dataset.test_rul, dataset.test_weights)
        splits[TEST_LIVES] = _steps(ended, shown, ended.remaining[shown], np.ones(len(shown)))
    return splits


def _steps(fleet: Fleet, chosen: np.ndarray | slice, rul: np.ndarray, weight: np.ndarray) -> Steps:
    return Steps(
        ids=fleet.ids.tolist(),
        unit=fleet.owner[chosen],
        age=fleet.age[chosen],
        rul=rul,
        weight=weight,
        origin=fleet.last_origins,
        failed=fleet.failed,
        asset=asset_numbers(fleet),
        age_known=fleet.age_known,
    )
