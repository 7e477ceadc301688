"""Remaining-useful-life models on the front of accuracy against safety.

The names in `__all__`, in `rulfront.methods` and in `rulfront.pareto` are the public interface. They load on first
use, so that analysing a table never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulfront.environment import keeping_environment

if TYPE_CHECKING:
    from rulfront.analysis.findings import Analysis
    from rulfront.analysis.placing import evaluate_and_place, place
    from rulfront.analysis.results import load_study
    from rulfront.analysis.transfer import score
    from rulfront.datasets.sources import check, load
    from rulfront.errors import InputError
    from rulfront.fleet.fleet import Fleet
    from rulfront.fleet.unit import Unit
    from rulfront.metrics import nasa_score, rmse
    from rulfront.predictors.contract import Predictor
    from rulfront.predictors.estimator import Estimator
    from rulfront.predictors.neural.backbones import Backbone, Recipe
    from rulfront.predictors.neural.own_module import TorchModel
    from rulfront.report.figures import charts, write_figures
    from rulfront.report.notebook import analyse
    from rulfront.report.page import write_report
    from rulfront.workflows.backtest import backtest
    from rulfront.workflows.life import life
    from rulfront.workflows.run import run
    from rulfront.workflows.select import select
    from rulfront.workflows.watch import watch
    from rulfront.worklist.model.public import Model, load_model

__all__ = [
    "Analysis",
    "Backbone",
    "Estimator",
    "Fleet",
    "InputError",
    "Model",
    "Predictor",
    "Recipe",
    "TorchModel",
    "Unit",
    "analyse",
    "backtest",
    "charts",
    "check",
    "evaluate_and_place",
    "life",
    "load",
    "load_model",
    "load_study",
    "nasa_score",
    "place",
    "rmse",
    "run",
    "score",
    "select",
    "watch",
    "write_figures",
    "write_report",
]

_HOMES = {
    "analysis.findings": ["Analysis"],
    "analysis.placing": ["evaluate_and_place", "place"],
    "analysis.results": ["load_study"],
    "analysis.transfer": ["score"],
    "datasets.sources": ["check", "load"],
    "errors": ["InputError"],
    "fleet.fleet": ["Fleet"],
    "fleet.unit": ["Unit"],
    "metrics": ["nasa_score", "rmse"],
    "predictors.contract": ["Predictor"],
    "predictors.estimator": ["Estimator"],
    "predictors.neural.backbones": ["Backbone", "Recipe"],
    "predictors.neural.own_module": ["TorchModel"],
    "report.figures": ["charts", "write_figures"],
    "report.notebook": ["analyse"],
    "report.page": ["write_report"],
    "workflows.backtest": ["backtest"],
    "workflows.life": ["life"],
    "workflows.run": ["run"],
    "workflows.select": ["select"],
    "workflows.watch": ["watch"],
    "worklist.model.public": ["Model", "load_model"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            with keeping_environment():
                return getattr(import_module(f"rulfront.{home}"), name)
    raise AttributeError(f"module 'rulfront' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
