"""The two jobs that span every layer and end in a study's report: running a study, and selecting from it."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import torch
from rich.console import Console

from rulfront.analysis.analyse import analyse
from rulfront.analysis.study_tables import write_tables
from rulfront.decision.choice import Wishes
from rulfront.decision.importance import note_signals
from rulfront.decision.model import MODEL_FILE, Model
from rulfront.decision.selection import choose
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.format1.reader import ReleasedGuesses
from rulfront.pareto.preference import checked_weight
from rulfront.phrases import printable
from rulfront.predictors.neural.backbones import Backbone, as_architecture
from rulfront.readers.audit import check
from rulfront.readers.options import SOURCES, Guesses, TableOptions
from rulfront.readers.sources import Data, load_all
from rulfront.report.page import write_report, write_unscored_report
from rulfront.store.manifest import Manifest
from rulfront.store.study import REPORT, Study, claim, format_for
from rulfront.study import plan
from rulfront.study.runner import complete


def run(
    data: Data | Sequence[Data] | None,
    study: PathLike,
    *,
    methods: Sequence[plan.MethodLike] | None = None,
    seeds: int = 5,
    epochs: int | None = None,
    backbone: str | Backbone = "life",
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    rmse_weight: float | None = None,
    quiet: bool = False,
    **options: Unpack[TableOptions],
) -> Study:
    """Train each method with each seed into the folder `study`, resuming what is there.

    The arguments are the options of `rulfront run`, and `options` those of `load`. A method is a name, a `Method`, or
    a pair (method, backbone). `workers=0` trains in this process. The result can be passed wherever a study's path
    can, and its `failures()` lists the runs that failed.
    """
    if not 1 <= seeds <= plan.MAX_SEEDS or (workers or 0) < 0:
        raise InputError(f"--seeds must be from 1 to {plan.MAX_SEEDS}, and --workers 0 or more.")
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"--device is auto, cpu or cuda, not '{device}'.")
    if device == "cuda" and scheduler is None and not torch.cuda.is_available():
        raise InputError("--device cuda was given, but PyTorch finds no GPU. Use --device cpu.")
    study_format = format_for(study)
    names = methods.split(",") if isinstance(methods, str) else methods
    # Made before the data is read too, so that a mistyped name is refused at once.
    predictors = plan.predictors(
        plan.default_methods(study_format) if names is None else names, backbone, epochs, device
    )
    design, declared = as_architecture(backbone), None if rmse_weight is None else checked_weight(rmse_weight)

    console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)
    datasets, entries = load_all(data, options, ReleasedGuesses() if study_format == 1 else Guesses()), {}
    if names is None:
        predictors = plan.predictors(plan.default_methods(study_format, datasets), backbone, epochs, device)
    plan.check_entrants(datasets, predictors, study_format)
    for dataset in datasets:
        audit = check(dataset)
        audit.refuse_training()
        entries[dataset.name] = plan.dataset_entry(dataset, audit)
        lines = *audit.notices, *audit.summary(), *(f"Warning: {warning}" for warning in audit.warnings)
        console.print(*map(printable, lines), sep="\n")
    wanted = Manifest(
        format=study_format,
        datasets=entries,
        methods={predictor.name: plan.method_entry(predictor, seeds) for predictor in predictors},
        yardsticks=[] if plan.is_unscored(datasets) else [yardstick.name for yardstick in plan.YARDSTICKS],
        backbone=design.name,
        epochs=epochs,
        declared_rmse_weight=declared,
        arguments=_arguments(data, options) if all(isinstance(name, str) for name in names or ()) else None,
        protocol=plan.protocol(datasets, design),
        versions=plan.versions(),
    )
    with claim(study, wanted) as opened:
        if declared not in (None, opened.manifest.declared_rmse_weight):
            console.print("The study already has results, so this --rmse-weight counts as chosen after them.")
        if changed := [name for name, version in wanted.versions.items() if opened.manifest.versions[name] != version]:
            console.print(f"Warning: the study was begun with other versions of {', '.join(changed)}.")
        complete(opened, datasets, predictors, seeds, workers=workers, scheduler=scheduler, console=console)
        if not plan.is_unscored(datasets):
            write_tables(opened)
            for dataset in datasets:
                note_signals(opened, dataset, predictors)
        try:
            _write_report(opened, declared)
        except InputError:
            # Where failed runs leave nothing to compare, they are the result.
            if not opened.failures():
                raise
    return opened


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
    backbone: Backbone | None = None,
) -> Model:
    """Choose a model from a study by its held-out units. With `output`, save it and add the choice to the report.

    The arguments are the options of `rulfront select`, and `backbone` where the study used one of your own.
    """
    if output is not None:
        MODEL_FILE.guard(output)
    wishes = Wishes(method, rmse_weight, late_cost, early_cost, failure_cost, replacement_cost, lead_time)
    model = choose(Study.open(study), dataset, wishes, backbone)
    if output is not None:
        model.save(output)
        opened, decision = Study.open(study), model.to_dict()
        try:
            opened.save_note("decisions", decision["dataset"], decision)
            _write_report(opened, None)
        except InputError as error:
            print(f"The model is saved, but the study's report is not updated: {error}", file=sys.stderr)
    return model


def _write_report(study: Study, rmse_weight: float | None) -> None:
    with study.turn("report"):
        if study.manifest.unscored:
            write_unscored_report(study, choose(study, None, Wishes(), None).to_dict())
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
