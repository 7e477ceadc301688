"""Bring a study up to date: do the runs that it lacks, storing each as it finishes."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from rulfront.fleet.lifetimes import validation_weights
from rulfront.format1.predictors import released
from rulfront.predictors.contract import Predictor
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.predictors.yardsticks import AgeAlone, BoostedTrees
from rulfront.readers.dataset import Dataset
from rulfront.store.arrays import Damaged
from rulfront.store.records import Steps
from rulfront.store.study import Study
from rulfront.study.cluster import execute
from rulfront.study.job import Job


def complete(
    study: Study,
    datasets: Sequence[Dataset],
    candidates: Sequence[NetworkPredictor],
    seeds: int,
    *,
    workers: int | None,
    scheduler: str | None,
    console: Console,
) -> None:
    for dataset in datasets:
        for split, steps in _labelled_steps(dataset).items():
            study.save_steps(dataset.name, split, steps)
    planned = []
    for dataset in datasets:
        entrants: list[Predictor] = [*(released(c, dataset.train) for c in candidates), AgeAlone(), BoostedTrees()]
        planned += [Job(dataset.name, entrant, seed) for seed in range(1, seeds + 1) for entrant in entrants]
    jobs = [job for job in planned if not _settled(study, job)]
    if len(jobs) < len(planned):
        console.print(f"{len(planned) - len(jobs)} of {len(planned)} runs are already in {study.path}.")
    if not jobs:
        return
    console.print(f"{len(jobs)} runs to do, the two yardsticks included.")
    columns = "Training", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "left:", TimeRemainingColumn()
    bar = Progress(*columns, console=console, speed_estimate_period=3600, refresh_per_second=2)
    with bar, closing(execute({d.name: d.problem for d in datasets}, jobs, workers, scheduler)) as runs:
        task = bar.add_task("", total=len(jobs))
        for done, run in enumerate(runs, 1):
            study.save_run(run)
            bar.advance(task)
            # A log file shows no live bar, so it gets a line for each tenth.
            if not console.is_terminal and done < len(jobs) and done % max(len(jobs) // 10, 1) == 0:
                left = (bar.tasks[0].elapsed or 0) * (len(jobs) - done) / done
                console.print(f"{done} of {len(jobs)} runs done, about {left:.0f} s left.")


def _settled(study: Study, job: Job) -> bool:
    try:
        run = study.run(job.dataset, job.predictor.name, job.seed)
    except Damaged:
        return False
    return run is not None and not run.retry


def _labelled_steps(dataset: Dataset) -> dict[str, Steps]:
    """The steps of each split, with their labels."""
    train, test, chosen = dataset.train, dataset.test, dataset.problem.test_steps
    splits = {
        "validation": Steps(
            [unit.id for unit in train.units],
            np.repeat(np.arange(len(train)), train.lengths),
            train.stacked("age"),
            train.stacked("remaining"),
            validation_weights(train, dataset.problem.scale.cap),
            np.array([unit.origin for unit in train.units]),
            train.failed,
        )
    }
    if test is not None:
        owner = np.repeat(np.arange(len(test)), test.lengths)[chosen]
        splits["test"] = Steps(
            [unit.id for unit in test.units],
            owner,
            test.stacked("age")[chosen],
            dataset.test_rul,
            1 / np.bincount(owner)[owner],
            np.array([unit.origin for unit in test.units]),
            np.ones(len(test), bool),
        )
    return splits
