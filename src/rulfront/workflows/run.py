"""`run`, from the data to a finished study and its report."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from rulfront.analysis.findings import Analysis
from rulfront.analysis.results import Results
from rulfront.analysis.study_tables import write_tables
from rulfront.datasets.sources import Data, load_all
from rulfront.environment import keeping_environment
from rulfront.errors import InputError
from rulfront.executors import executor_for
from rulfront.files import PathLike
from rulfront.ingest.options import DECLARED, SOURCES, flag_of
from rulfront.pareto.preference import checked_weight
from rulfront.predictors.neural.backbones import Backbone, Recipe
from rulfront.progress import ProgressCallback
from rulfront.report.console import console_progress
from rulfront.study import plan
from rulfront.study.methods import MethodLike
from rulfront.study.robustness import note_robustness
from rulfront.study.training import TrainingOptions, trained
from rulfront.study.variations import Grid
from rulfront.workflows.select import update_report


@keeping_environment()
def run(
    data: Data | Sequence[Data] | None,
    study: PathLike,
    *,
    methods: Sequence[MethodLike] | None = None,
    seeds: int = 5,
    epochs: int | None = None,
    backbone: str | Backbone = "life",
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    rmse_weight: float | None = None,
    quiet: bool = False,
    recipe: Recipe | None = None,
    grid: Grid | None = None,
    robustness: bool = False,
    refit: bool = False,
    **options: Any,
) -> Results:
    """Train each method with each seed into the folder `study`, resuming what is there.

    The arguments are the options of `rulfront run`, and `options` those of `load`. A method is a name, a `Method`, a
    pair (method, backbone), an `Estimator`, a `TorchModel` or any `Predictor`. `recipe` replaces the backbones' own,
    and `grid` maps settings to the values to try. `workers=0` trains in this process.
    """
    training = TrainingOptions(methods, seeds, epochs, backbone, workers, scheduler, device, recipe, grid, refit)
    with console_progress(quiet=quiet) as progress:
        return studied(data, study, training, options, progress, rmse_weight, robustness=robustness)[0]


def studied(
    data: Data | Sequence[Data] | None,
    study: PathLike,
    training: TrainingOptions,
    options: Mapping[str, Any],
    progress: ProgressCallback,
    rmse_weight: float | None = None,
    *,
    robustness: bool = False,
) -> tuple[Results, Analysis | None]:
    """The study, and the analysis that its report shows, if there is anything to compare."""
    declared = None if rmse_weight is None else checked_weight(rmse_weight)
    arguments = None if training.own or training.recipe else _arguments(data, options)
    if arguments is not None and training.refit:
        arguments.append("--refit")
    with ExitStack() as stack:
        executor = stack.enter_context(executor_for(training.scheduler, progress))
        datasets = load_all(data, options, executor)
        opened = stack.enter_context(trained(study, datasets, training, executor, progress, declared, arguments))
        if not plan.is_unscored(datasets):
            write_tables(opened)
            # Once asked for, the figures are kept up to date.
            for dataset in datasets if robustness or opened.notes("robustness") else ():
                note_robustness(opened, dataset, training.own, progress)
        try:
            analysis = update_report(opened, declared)
        except InputError:
            # Where failed runs leave nothing to compare, they are the result.
            if not opened.failures():
                raise
            analysis = None
    return Results(opened.path, opened.manifest), analysis


def _arguments(data: Data | Sequence[Data] | None, options: Mapping[str, Any]) -> list[str] | None:
    """The command-line form of the data and its options, where they have one."""
    items = list(data) if isinstance(data, list | tuple) else [data]
    if not all(item is None or isinstance(item, str | os.PathLike) for item in (*items, *map(options.get, SOURCES))):
        return None
    arguments = [str(item) for item in items if item is not None]
    for name, value in options.items():
        flag = flag_of(name)
        if value is False and name in DECLARED and DECLARED[name].off_flag:
            arguments.append(DECLARED[name].off_flag)
        elif isinstance(value, bool):
            arguments += [flag] * value
        elif isinstance(value, Mapping):
            arguments += [flag, ",".join(f"{word}={kind}" for word, kind in value.items())]
        elif isinstance(value, list | tuple):
            arguments += [flag, ",".join(map(str, value))]
        elif value is not None:
            arguments += [flag, f"{value:g}" if isinstance(value, float) else str(value)]
    return arguments
