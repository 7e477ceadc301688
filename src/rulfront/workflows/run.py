"""`run`, from the data to a finished study and its report."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from rulfront.analysis.findings import Analysis
from rulfront.analysis.results import Results
from rulfront.analysis.study_tables import write_tables
from rulfront.datasets.sources import Data, load_all
from rulfront.environment import keeping_environment
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.ingest.options import SOURCES, TableOptions
from rulfront.pareto.preference import checked_weight
from rulfront.predictors.neural.backbones import Backbone, Recipe
from rulfront.study import plan
from rulfront.study.methods import MethodLike
from rulfront.study.robustness import note_robustness
from rulfront.study.training import TrainingOptions, progress_console, trained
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
    **options: Unpack[TableOptions],
) -> Results:
    """Train each method with each seed into the folder `study`, resuming what is there.

    The arguments are the options of `rulfront run`, and `options` those of `load`. A method is a name, a `Method`, a
    pair (method, backbone), an `Estimator`, a `TorchModel` or any `Predictor`. `recipe` replaces the backbones' own,
    and `grid` maps settings to the values to try. `workers=0` trains in this process.
    """
    training = TrainingOptions(methods, seeds, epochs, backbone, workers, scheduler, device, recipe, grid)
    return studied(data, study, training, options, rmse_weight, quiet=quiet, robustness=robustness)[0]


def studied(
    data: Data | Sequence[Data] | None,
    study: PathLike,
    training: TrainingOptions,
    options: Mapping[str, Any],
    rmse_weight: float | None,
    *,
    quiet: bool,
    robustness: bool,
) -> tuple[Results, Analysis | None]:
    """The study, and the analysis that its report shows, if there is anything to compare."""
    declared = None if rmse_weight is None else checked_weight(rmse_weight)
    datasets = load_all(data, options)
    arguments = None if training.own or training.recipe else _arguments(data, options)
    with trained(study, datasets, training, progress_console(quiet), declared, arguments) as opened:
        if not plan.is_unscored(datasets):
            write_tables(opened)
            # Once asked for, the figures are kept up to date.
            for dataset in datasets if robustness or opened.notes("robustness") else ():
                note_robustness(opened, dataset, training.own, progress_console(quiet))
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
        flag = f"--{name.replace('_', '-')}"
        if name == "day_first" and value is False:
            arguments.append("--month-first")
        elif isinstance(value, bool):
            arguments += [flag] * value
        elif isinstance(value, Mapping):
            arguments += [flag, ",".join(f"{word}={kind}" for word, kind in value.items())]
        elif isinstance(value, list | tuple):
            arguments += [flag, ",".join(map(str, value))]
        elif value is not None:
            arguments += [flag, f"{value:g}" if isinstance(value, float) else str(value)]
    return arguments
