"""The two jobs that span every layer and end in a study's report: running a study, and selecting from it."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Unpack

from rulfront.analysis.analyse import analyse
from rulfront.analysis.results import Results
from rulfront.analysis.study_tables import write_tables
from rulfront.decision.choice import Wishes
from rulfront.decision.model import MODEL_FILE, Model
from rulfront.decision.selection import choose
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.format1.reader import ReleasedGuesses
from rulfront.pareto.preference import checked_weight
from rulfront.predictors.contract import Predictor
from rulfront.predictors.neural.backbones import Backbone, Recipe
from rulfront.readers.options import SOURCES, Guesses, TableOptions
from rulfront.readers.sources import Data, load_all
from rulfront.report.page import write_report, write_unscored_report
from rulfront.store.study import REPORT, Study, format_for
from rulfront.study import plan
from rulfront.study.entrants import MethodLike
from rulfront.study.variations import Grid
from rulfront.training import Training, keeping_environment, progress_console, trained
from rulfront.trials.robustness import note_robustness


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
    training = Training(methods, seeds, epochs, backbone, workers, scheduler, device, recipe, grid)
    declared, study_format = None if rmse_weight is None else checked_weight(rmse_weight), format_for(study)
    datasets = load_all(data, options, ReleasedGuesses() if study_format == 1 else Guesses())
    arguments = None if training.own or recipe else _arguments(data, options)
    with trained(study, datasets, training, progress_console(quiet), declared, arguments) as opened:
        if not plan.is_unscored(datasets):
            write_tables(opened)
            # Once asked for, the figures are kept up to date.
            for dataset in datasets if robustness or opened.notes("robustness") else ():
                note_robustness(opened, dataset, training.own, progress_console(quiet))
        try:
            _write_report(opened, declared)
        except InputError:
            # Where failed runs leave nothing to compare, they are the result.
            if not opened.failures():
                raise
    return Results(opened.path, opened.manifest)


def select(
    study: PathLike,
    output: PathLike | None = None,
    *,
    dataset: str | None = None,
    method: str | None = None,
    rmse_weight: float | None = None,
    late_cost: float | None = None,
    early_cost: float | None = None,
    failure_cost: float | None = None,
    replacement_cost: float | None = None,
    lead_time: float = 0.0,
    every: float = 0.0,
    backbone: Backbone | None = None,
    models: Sequence[Predictor] = (),
) -> Model:
    """Choose a model from a study by its held-out units. With `output`, save it and add the choice to the report.

    The arguments are the options of `rulfront select`, and your own `backbone` or `models` where the study used any.
    """
    if output is not None:
        MODEL_FILE.guard(output)
    wishes = Wishes(method, rmse_weight, late_cost, early_cost, failure_cost, replacement_cost, lead_time, every)
    model = choose(Study.open(study), dataset, wishes, [backbone, *models])
    if output is not None:
        model.save(output)
        opened, decision = Study.open(study), model.to_dict()
        try:
            opened.save_note("decisions", decision["dataset"], decision | {"wishes": asdict(wishes)})
            _write_report(opened, None)
        except InputError as error:
            print(f"The model is saved, but the study's report is not updated: {error}", file=sys.stderr)
    return model


def _write_report(study: Study, rmse_weight: float | None) -> None:
    with study.turn("report"):
        if study.manifest.unscored:
            write_unscored_report(study, choose(study, None, Wishes()).to_dict())
        else:
            write_report(analyse(study, rmse_weight=rmse_weight), study.path / REPORT)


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
