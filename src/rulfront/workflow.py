"""The two jobs that span every layer and end in a study's report: running a study, and selecting from it."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import torch
from rich.console import Console

from rulfront.analysis.analyse import analyse
from rulfront.analysis.study_tables import write_tables
from rulfront.decision.model import Model
from rulfront.decision.selection import choose
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.methods.method import DEFAULTS
from rulfront.pareto.preference import checked_weight
from rulfront.predictors.neural.backbones import Backbone, as_architecture
from rulfront.readers.audit import check
from rulfront.readers.sources import Data, load_all
from rulfront.report.page import write_report
from rulfront.store.manifest import Manifest
from rulfront.store.study import REPORT, Study, claim
from rulfront.study import plan
from rulfront.study.runner import complete


def run(
    data: Data | Sequence[Data],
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
    **options: Any,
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
    names = methods.split(",") if isinstance(methods, str) else DEFAULTS if methods is None else methods
    candidates, design = plan.candidates(names, backbone, epochs, device), as_architecture(backbone)
    declared = None if rmse_weight is None else checked_weight(rmse_weight)

    console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)
    datasets, entries = load_all(data, **options), {}
    for dataset in datasets:
        audit = check(dataset)
        audit.refuse_leaks()
        entries[dataset.name] = plan.dataset_entry(dataset, audit)
        console.print(*audit.notices, *audit.summary(), *(f"Warning: {w}" for w in audit.warnings), sep="\n")
    wanted = Manifest(
        datasets=entries,
        methods={candidate.name: plan.method_entry(candidate, seeds) for candidate in candidates},
        backbone=design.name,
        epochs=epochs,
        declared_rmse_weight=declared,
        arguments=_arguments(data, options) if all(isinstance(name, str) for name in names) else None,
        protocol=plan.protocol(datasets, design),
        versions=plan.versions(),
    )
    with claim(study, wanted) as opened:
        if declared not in (None, opened.manifest.declared_rmse_weight):
            console.print("The study already has results, so this --rmse-weight counts as chosen after them.")
        if changed := [name for name, version in wanted.versions.items() if opened.manifest.versions[name] != version]:
            console.print(f"Warning: the study was begun with other versions of {', '.join(changed)}.")
        complete(opened, datasets, candidates, seeds, workers=workers, scheduler=scheduler, console=console)
        write_tables(opened)
        try:
            analysis = analyse(opened, rmse_weight=declared)
        except InputError:
            # Where failed runs leave nothing to compare, they are the result.
            if not opened.failures():
                raise
        else:
            write_report(analysis, opened.path / REPORT)
    return opened


def select(study: PathLike, output: PathLike | None = None, **choice: Any) -> Model:
    """Choose a model from a study by its held-out units. With `output`, save it and add the choice to the report.

    `choice` takes `dataset`, `method`, `rmse_weight`, `late_cost`, `early_cost`, `failure_cost`, `replacement_cost`
    and `lead_time`, as `rulfront select` does, and `backbone` where the study used one of your own.
    """
    model = choose(study, **choice)
    if output is not None:
        model.save(output)
        opened, decision = Study.open(study), model.to_dict()
        try:
            opened.save_note("decisions", decision["dataset"], decision)
            write_report(analyse(opened), opened.path / REPORT)
        except InputError as error:
            print(f"The model is saved, but the study's report is not updated: {error}", file=sys.stderr)
    return model


def _arguments(data: Data | Sequence[Data], options: dict[str, Any]) -> list[str] | None:
    """The command-line form of the data and its options, where they have one."""
    items = list(data) if isinstance(data, list | tuple) else [data]
    given = [*items, options.get("events", ""), options.get("test", "")]
    if not all(item is None or isinstance(item, str | os.PathLike) for item in given):
        return None
    arguments = [str(item) for item in items]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "day_first" and value is False:
            arguments.append("--month-first")
        elif isinstance(value, bool):
            arguments += [flag] * value
        elif isinstance(value, list | tuple):
            arguments += [flag, ",".join(value)]
        elif value is not None:
            arguments += [flag, f"{value:g}" if isinstance(value, float) else str(value)]
    return arguments
