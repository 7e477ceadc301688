"""`select`, from a study to a saved model and the study's report. It loads no torch for a built-in model."""

import sys
from collections.abc import Sequence
from dataclasses import asdict

from rulfront.analysis.analyse import analyse
from rulfront.analysis.findings import Analysis
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.policy.choice import SelectionOptions
from rulfront.predictors.contract import Predictor
from rulfront.predictors.neural.backbones import Backbone
from rulfront.report.page import write_report, write_unscored_report
from rulfront.study.folder import REPORT, Study
from rulfront.worklist.model.public import MODEL_FILE, Model
from rulfront.worklist.model.selection import choose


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
    options = SelectionOptions(
        method, rmse_weight, late_cost, early_cost, failure_cost, replacement_cost, lead_time, every
    )
    opened = Study.open(study)
    model = choose(opened, dataset, options, [backbone, *models])
    if output is not None:
        model.save(output)
        decision = model.to_dict()
        try:
            opened.save_note("decisions", decision["dataset"], decision | {"wishes": asdict(options)})
            update_report(opened, None)
        except InputError as error:
            print(f"The model is saved, but the study's report is not updated: {error}", file=sys.stderr)
    return model


def update_report(study: Study, rmse_weight: float | None) -> Analysis | None:
    """The analysis that it shows; None for a study with too few failures to score."""
    with study.turn("report"):
        if study.manifest.unscored:
            write_unscored_report(study, choose(study, None, SelectionOptions()).to_dict())
            return None
        write_report(analysis := analyse(study, rmse_weight=rmse_weight), study.path / REPORT)
        return analysis
