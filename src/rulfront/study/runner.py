"""Bring a study up to date: do the runs that it lacks, storing each as it finishes."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from rulfront.array_files import Damaged
from rulfront.features.usual import Usual
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import asset_numbers, rests_on_limit
from rulfront.fleet.weights import thinned, validation_weights
from rulfront.ingest.dataset import Dataset
from rulfront.phrases import printable
from rulfront.predictors.blend import Blend
from rulfront.predictors.contract import Predictor
from rulfront.study.blending import update_blend
from rulfront.study.cluster import execute
from rulfront.study.folder import Study
from rulfront.study.job import PlannedRun
from rulfront.study.records import Run, Steps
from rulfront.study.simulated_outcomes import imagine


def complete(
    study: Study,
    datasets: Sequence[Dataset],
    predictors: Sequence[Predictor],
    seeds: int,
    *,
    workers: int | None,
    scheduler: str | None,
    console: Console,
) -> None:
    # Beside two or more other methods, the blend is made from their runs.
    built_in = [name for name, entry in study.manifest.methods.items() if not entry.own]
    blends_runs = Blend.name in built_in and len(built_in) > 2
    trained = [predictor for predictor in predictors if not (blends_runs and isinstance(predictor, Blend))]
    planned = []
    for dataset in datasets:
        _set_up(study, dataset)
        for seed in range(1, seeds + 1):
            planned += [PlannedRun(dataset.name, predictor, seed) for predictor in trained]
    jobs = [job for job in planned if not _settled(study, job)]
    if len(jobs) < len(planned):
        console.print(f"{len(planned) - len(jobs)} of {len(planned)} runs are already in {study.path}.")
    if jobs:
        console.print(f"{len(jobs)} runs to do.")
        # Copies, as a worker knows a problem by its identity, and the caller may change the data between studies.
        problems = {dataset.name: replace(dataset.problem) for dataset in datasets}
        _train(study, execute(problems, jobs, workers, scheduler, console.print), len(jobs), console)
    for dataset in datasets:
        if blends_runs:
            update_blend(study, dataset.name)
        if rests_on_limit(dataset.train):
            study.save_imagined(dataset.name, imagine(study, dataset))


def _set_up(study: Study, dataset: Dataset) -> None:
    """Store what the study keeps of a data set."""
    train, cap = dataset.train, dataset.problem.scale.cap
    weights = np.zeros(len(train.age)) if rests_on_limit(train) else thinned(validation_weights(train, cap), train, cap)
    study.save_usual_readings(dataset.name, Usual.fit(train, cap))
    for split, steps in _labelled_steps(dataset, weights).items():
        study.save_steps(dataset.name, split, steps)


def _train(study: Study, runs: Generator[Run, None, None], count: int, console: Console) -> None:
    columns = "Training", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "left:", TimeRemainingColumn()
    bar = Progress(*columns, console=console, speed_estimate_period=3600, refresh_per_second=2)
    with bar, closing(runs):
        task = bar.add_task("", total=count)
        for done, run in enumerate(runs, 1):
            study.save_run(run)
            bar.advance(task)
            if run.failure:
                console.print(printable(f"{run} failed: {run.failure}."))
            # A log file shows no live bar, so it gets a line for each tenth.
            if not console.is_terminal and done < count and done % max(count // 10, 1) == 0:
                left = (bar.tasks[0].elapsed or 0) * (count - done) / done
                console.print(f"{done} of {count} runs done, about {left:.0f} s left.")


def _settled(study: Study, job: PlannedRun) -> bool:
    try:
        run = study.run(job.dataset, job.predictor.name, job.seed)
    except Damaged:
        return False
    return run is not None and not run.retry


def _labelled_steps(dataset: Dataset, weights: np.ndarray) -> dict[str, Steps]:
    """The steps of each split, with their labels."""
    train, test, chosen = dataset.train, dataset.test, dataset.problem.test_steps
    splits = {"validation": _steps(train, slice(None), train.remaining, weights)}
    if test is not None:
        steps = _steps(test, chosen, dataset.test_rul, np.ones(len(chosen)))
        splits["test"] = replace(steps, weight=1 / np.bincount(steps.unit)[steps.unit], failed=np.ones(len(test), bool))
    return splits


def _steps(fleet: Fleet, chosen: np.ndarray | slice, rul: np.ndarray, weight: np.ndarray) -> Steps:
    return Steps(
        ids=[unit.id for unit in fleet.units],
        unit=fleet.owner[chosen],
        age=fleet.age[chosen],
        rul=rul,
        weight=weight,
        origin=fleet.origins,
        failed=fleet.failed,
        asset=asset_numbers(fleet),
        age_known=fleet.age_known,
    )
